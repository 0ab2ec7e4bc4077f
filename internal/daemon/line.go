package daemon

import (
	"context"
	"errors"
	"sync"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// ErrGone says that a daemon left before it had answered.
var ErrGone = errors.New("the daemon went away before it had answered")

// A Line pairs the commands to one daemon with its answers. It is safe for concurrent use.
type Line struct {
	Commands *flow.Mailbox[*wire.Command] // for the caller to carry to the daemon
	closed   chan struct{}

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan *wire.Answer
}

// NewLine returns a line on which nothing has been said.
func NewLine() *Line {
	return &Line{Commands: flow.NewMailbox[*wire.Command](), closed: make(chan struct{}), waiting: map[uint64]chan *wire.Answer{}}
}

// Ask sends a command and waits for its answer. The daemon is told when the context ends, which it must.
func (l *Line) Ask(ctx context.Context, command *wire.Command) (*wire.Answer, error) {
	return l.Begin(ctx, command)()
}

// Begin is [Line.Ask] in two steps: the command is on its way when it returns.
func (l *Line) Begin(ctx context.Context, command *wire.Command) (wait func() (*wire.Answer, error)) {
	answered := make(chan *wire.Answer, 1)
	l.mu.Lock()
	l.last++
	id := l.last
	l.waiting[id], command.Id, command.Over = answered, id, false
	l.Commands.Put(command)
	l.mu.Unlock()
	context.AfterFunc(ctx, func() {
		l.Commands.Put(&wire.Command{Id: id, Over: true})
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiting, id)
	})
	return func() (*wire.Answer, error) {
		select {
		case answer := <-answered:
			return answer, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-l.closed:
		}
		if len(answered) == 0 {
			return nil, ErrGone
		}
		return <-answered, nil
	}
}

// Hear takes an answer from the daemon.
func (l *Line) Hear(answer *wire.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if answered := l.waiting[answer.Id]; answered != nil {
		answered <- answer
		delete(l.waiting, answer.Id)
	}
}

// Close says that no more answers will come.
func (l *Line) Close() { close(l.closed) }
