package startd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// One node of a parallel job may start commands in another. The call goes from the job to its startd, on to the schedd,
// which knows where the nodes of that run are, and from there to the other startd as a visit.

// Reach serves a node's kuntur_rsh. With no shell, it only waits until node 0 has ended.
func (s chirpServer) Reach(caller grpc.BidiStreamingServer[wire.Frame, wire.Frame]) error {
	ctx, cancel := context.WithCancel(caller.Context())
	defer cancel()
	r := s.caller(ctx)
	if r == nil || r.node == nil {
		return caller.Send(&wire.Frame{Outro: &wire.Outro{Error: "the caller is not a node of a parallel job that is running here"}})
	}
	defer context.AfterFunc(r.door.over, cancel)()
	first, err := caller.Recv()
	if err != nil {
		return err
	}
	if first.Visit.GetShell() == nil {
		defer context.AfterFunc(r.node.stages[wire.Cue_FIRST_GONE], cancel)()
		<-ctx.Done()
		return caller.Send(&wire.Frame{Outro: &wire.Outro{Over: true}})
	}
	schedd, err := r.call(ctx, wire.AttachClient.Reach, &wire.Frame{Visit: first.Visit, Number: first.Number})
	if err != nil {
		return caller.Send(&wire.Frame{Outro: wire.OutroOf(err)})
	}
	outro, err := wire.Join(caller, schedd, cancel)
	if err != nil {
		return errBroken // and the caller calls again
	}
	return caller.Send(&wire.Frame{Outro: outro})
}

// maxSessions bounds the commands that other nodes have running in one.
const maxSessions = 256

// sessions is the commands that other nodes have started in this one. A command outlives the connections that
// lead to it, so that a restart of the schedd breaks no MPI job, and its caller comes back under the same number.
type sessions struct {
	sync.Mutex
	byNumber map[uint64]*session
	running  int
}

type session struct {
	ends   ends
	output chan *wire.Frame // closed after the outro is set
	outro  *wire.Outro
	caller context.CancelFunc // of the latest call, under the lock of all
}

// A sessionOutput takes what a command writes, which waits while nobody calls.
type sessionOutput struct {
	wire.Frames
	*session
	over context.Context
}

func (o sessionOutput) Send(frame *wire.Frame) error {
	select {
	case o.output <- &wire.Frame{Channel: frame.Channel, Data: append([]byte(nil), frame.Data...)}:
		return nil
	case <-o.over.Done():
		return io.ErrClosedPipe
	}
}

// rsh joins another node's call to its command, which it starts unless an earlier call has.
func (r *run) rsh(ctx context.Context, v visitor, number uint64, want *wire.Shell) *wire.Outro {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := r.session(number, want, cancel)
	if err != nil {
		return wire.OutroOf(err)
	}
	go s.ends.feed(v)
	for {
		select {
		case frame, more := <-s.output:
			if !more {
				return s.outro
			}
			if v.Send(frame) != nil {
				return runOver
			}
		case <-ctx.Done():
			return runOver
		}
	}
}

func (r *run) session(number uint64, want *wire.Shell, hangUp context.CancelFunc) (*session, error) {
	_, p := r.door.behind()
	all := &r.node.sessions
	all.Lock()
	defer all.Unlock()
	switch s := all.byNumber[number]; {
	case s != nil:
		s.caller()
		s.caller = hangUp
		return s, nil
	case p == nil:
		return nil, errors.New("the node's own program has ended")
	case all.running == maxSessions:
		return nil, fmt.Errorf("the node already runs %d commands for others", maxSessions)
	case all.byNumber == nil:
		all.byNumber = map[uint64]*session{}
	}
	ends, err := openEnds(nil)
	if err != nil {
		return nil, err
	}
	command, err := r.launchShell(p, &wire.Shell{Command: want.GetCommand()}, ends.far)
	if err != nil {
		closeAll(ends.near)
		return nil, err
	}
	s := &session{ends: ends, output: make(chan *wire.Frame), caller: hangUp}
	all.byNumber[number] = s
	all.running++
	go func() {
		s.follow(p, command)
		all.Lock()
		defer all.Unlock()
		all.running--
	}()
	return s, nil
}

func (s *session) follow(p *program, command *process.Child) {
	drained := s.ends.drain(sessionOutput{session: s, over: p.running})
	select {
	case <-command.Done():
	case <-p.running.Done():
		process.KillGroup(command.Pid) // the rest go with the job
	}
	over, exit := p.running.Err() != nil, command.Wait()
	select {
	case <-drained:
	case <-p.running.Done():
	}
	closeAll(s.ends.near)
	<-drained
	s.outro = &wire.Outro{Over: over, Exit: &wire.Exit{BySignal: exit.BySignal, Code: int32(exit.Code)}}
	close(s.output)
}
