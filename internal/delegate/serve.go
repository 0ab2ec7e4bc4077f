package delegate

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// progressPace is the least time between two notices that a task is still moving.
const progressPace = 250 * time.Millisecond

// Main is the life of a delegate. It returns the exit status.
func Main() int {
	process.SetName(Name)
	if err := switchUser(os.Getenv(switchedVariable)); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", Name, err)
		return 1
	}
	in, err := openInbox(len(os.Args) > 1 && os.Args[1] == launchRole)
	if err == nil {
		err = serve(in)
	}
	if !Dismissed(err) {
		fmt.Fprintf(os.Stderr, "%s is started by Kuntur's daemons alone: %v\n", Name, err)
		return 1
	}
	return 0
}

func switchUser(credentials string) error {
	if credentials == "" {
		return nil
	}
	var as process.Credentials
	if err := json.Unmarshal([]byte(credentials), &as); err != nil {
		return err
	}
	defer process.Harden()
	setUsualMask() // the daemon's is root's business
	return as.Become()
}

type server struct {
	mu       sync.Mutex
	cancels  map[uint64]context.CancelFunc
	replies  io.Writer
	launcher jobStarter
	digests  transfer.Digests
	mask     fs.FileMode // the umask
}

func serve(in *inbox) error {
	s := &server{cancels: map[uint64]context.CancelFunc{}, replies: in, mask: currentMask()}
	for reader := bufio.NewReaderSize(in, 64<<10); ; {
		task, err := Receive[wire.Task](reader)
		if err != nil {
			return err
		}
		files, err := in.filesOf(task)
		if err != nil {
			return err
		}
		switch task.Task.(type) {
		case *wire.Task_Cancel:
			s.cancel(task.GetCancel())
		case *wire.Task_Launch: // the only task under way, so it needs no goroutine
			s.finish(task, files, s.launcher.launch(task.GetLaunch(), files))
		default:
			ctx := s.begin(task.Id)
			go func() {
				defer s.cancel(task.Id)
				s.finish(task, files, s.perform(ctx, task, files))
			}()
		}
	}
}

func (s *server) begin(id uint64) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancels[id] = cancel
	var told atomic.Int64
	told.Store(time.Now().UnixNano())
	return transfer.WithProgress(ctx, func() {
		if now := time.Now().UnixNano(); time.Duration(now-told.Load()) > progressPace {
			told.Store(now)
			s.answer(id, &wire.TaskReply{Progress: true})
		}
	})
}

func (s *server) finish(task *wire.Task, files []*os.File, reply *wire.TaskReply) {
	for _, file := range files {
		file.Close()
	}
	s.answer(task.Id, reply)
}

func (s *server) perform(ctx context.Context, task *wire.Task, files []*os.File) *wire.TaskReply {
	peer := farEnd(files).peer() // the other end of a transfer, if that is not here
	switch task := task.Task.(type) {
	case *wire.Task_AppendLog:
		mark, err := appendLog(task.AppendLog)
		return &wire.TaskReply{Mark: mark, Failure: failure(0, err)}
	case *wire.Task_Mail:
		return runMailer(ctx, task.Mail)
	case *wire.Task_Stage:
		return stage(ctx, task.Stage, peer)
	case *wire.Task_Collect:
		return collect(ctx, task.Collect, peer, s.mask)
	case *wire.Task_Serve:
		return serveTransfer(ctx, task.Serve, peer, &s.digests)
	case *wire.Task_Urls:
		return stepURLs(ctx, task.Urls)
	case *wire.Task_Spool:
		return spoolStep(ctx, task.Spool, peer)
	case *wire.Task_Empty:
		return &wire.TaskReply{Failure: failure(0, osfile.Empty(task.Empty))}
	case *wire.Task_Measure:
		return &wire.TaskReply{Usage: &wire.Usage{DiskKb: diskKB(ctx, task.Measure)}}
	case *wire.Task_Rewrite:
		return &wire.TaskReply{Failure: failure(0, rewrite(task.Rewrite))}
	case *wire.Task_Errand:
		return runErrand(ctx, task.Errand, peer)
	case *wire.Task_Knock:
		return &wire.TaskReply{Failure: failure(0, knock(task.Knock))}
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
	message, err := frame(reply)
	if err == nil {
		_, _ = s.replies.Write(message) // if the daemon is gone, the end of the tasks will say so
	}
}

// failure returns nil for no error. The subcode is the error's errno.
func failure(code job.HoldCode, err error) *wire.Failure {
	if err == nil {
		return nil
	}
	return &wire.Failure{Code: int32(code), Subcode: osfile.Errno(err), Reason: err.Error()}
}
