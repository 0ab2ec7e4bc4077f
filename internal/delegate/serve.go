package delegate

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Main is the life of a delegate. It returns the exit status.
func Main() int {
	process.SetName(Name)
	if err := serve(os.Stdin, os.Stdout); !errors.Is(err, io.EOF) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", Name, err)
		return 1
	}
	return 0
}

type server struct {
	mu       sync.Mutex
	cancels  map[uint64]context.CancelFunc
	replies  io.Writer
	launcher jobStarter
}

func serve(tasks io.Reader, replies io.Writer) error {
	s := &server{cancels: map[uint64]context.CancelFunc{}, replies: replies}
	for reader := bufio.NewReaderSize(tasks, 64<<10); ; {
		task := &wire.Task{}
		if err := (protodelim.UnmarshalOptions{MaxSize: maxMessage}).UnmarshalFrom(reader, task); err != nil {
			return err
		}
		switch task.Task.(type) {
		case *wire.Task_Cancel:
			s.cancel(task.GetCancel())
		case *wire.Task_Launch: // the only task under way, so it needs no goroutine
			s.answer(task.Id, s.launcher.launch(task.GetLaunch()))
		default:
			ctx, cancel := context.WithCancel(context.Background())
			s.mu.Lock()
			s.cancels[task.Id] = cancel
			s.mu.Unlock()
			go func() {
				defer s.cancel(task.Id)
				s.answer(task.Id, s.perform(ctx, task))
			}()
		}
	}
}

func (s *server) perform(ctx context.Context, task *wire.Task) *wire.TaskReply {
	switch task := task.Task.(type) {
	case *wire.Task_AppendLog:
		mark, err := appendLog(task.AppendLog)
		return &wire.TaskReply{Mark: mark, Failure: failure(0, err)}
	case *wire.Task_Stage:
		return stage(ctx, task.Stage)
	case *wire.Task_Collect:
		return collect(ctx, task.Collect)
	case *wire.Task_Empty:
		return &wire.TaskReply{Failure: failure(0, empty(task.Empty))}
	case *wire.Task_Wait:
		return s.launcher.wait(int(task.Wait))
	}
	return &wire.TaskReply{Failure: failure(0, errors.ErrUnsupported)}
}

func (s *server) cancel(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.cancels[id]; cancel != nil {
		cancel()
		delete(s.cancels, id)
	}
}

func (s *server) answer(id uint64, reply *wire.TaskReply) {
	reply.Id = id
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = writeMessage(s.replies, reply) // the daemon is gone, and the end of the tasks will say so
}

// writeMessage sends a message with its length in one write, which is one wake-up for the reader.
func writeMessage(w io.Writer, message proto.Message) error {
	var framed bytes.Buffer
	if _, err := protodelim.MarshalTo(&framed, message); err != nil {
		return err
	}
	_, err := w.Write(framed.Bytes())
	return err
}

// failure returns nil for no error. The subcode is the error's errno.
func failure(code job.HoldCode, err error) *wire.Failure {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return &wire.Failure{Code: int32(code), Subcode: int32(errno), Reason: err.Error()}
}
