package daemon

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Handler carries out a command. Its answer may be nil, and its error goes to the sender as it is. The context ends
// when the sender no longer waits: after the answer has reached them, or before.
type Handler func(context.Context, *wire.Command) (*wire.Answer, error)

type verbs struct{ byName sync.Map }

type verb struct {
	level  access.Level
	handle Handler
}

// Handle has the daemon obey a verb from senders who have a level. Tools send it with [pool.Pool.Send]. Each command has
// a goroutine of its own.
func (e Env) Handle(name string, level access.Level, handle Handler) {
	e.verbs.byName.Store(name, verb{level, handle})
}

// Obey answers a tool's command.
func (e Env) Obey(ctx context.Context, command *wire.Command) *wire.Answer {
	answer, err := e.obey(ctx, command)
	if answer = cmp.Or(answer, &wire.Answer{}); err != nil {
		answer.Failure = err.Error()
	}
	answer.Name, answer.Machine = e.Name(), e.Host
	return answer
}

func (e Env) obey(ctx context.Context, command *wire.Command) (*wire.Answer, error) {
	found, known := e.verbs.byName.Load(command.Verb)
	if !known {
		return nil, fmt.Errorf("%s does not know the command %.40q", e.name, command.Verb)
	}
	v := found.(verb)
	if err := e.Guard.Heed(ctx, command.Sender, v.level); err != nil {
		return nil, fmt.Errorf("permission denied: %w", err)
	}
	if v.level == access.Administrator && command.Verb != wire.VerbFetchLog {
		e.Logger.Info("a command came", "verb", command.Verb, "arguments", command.Arguments, "from", command.Sender.User)
	}
	return v.handle(ctx, command)
}

func failed(err error) *wire.Answer { return &wire.Answer{Failure: err.Error()} }

// serveCommands is the other end of a [Line]. It returns the error that ends receive.
func serveCommands(ctx context.Context, receive func() (*wire.Command, error), send func(*wire.Answer), obey func(context.Context, *wire.Command) *wire.Answer) error {
	open := map[uint64]context.CancelFunc{}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		command, err := receive()
		if err != nil {
			return err
		}
		if command.Over {
			if over := open[command.Id]; over != nil {
				over()
			}
			delete(open, command.Id)
			continue
		}
		ctx, over := context.WithCancel(ctx)
		open[command.Id] = over
		go func() {
			answer := obey(ctx, command)
			answer.Id = command.Id
			send(answer)
		}()
	}
}
