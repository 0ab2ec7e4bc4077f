package schedd

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// obey registers the commands that a schedd takes.
func (s *schedd) obey() {
	s.env.BeforeStop(s.windDown)
	s.env.Handle(wire.VerbReschedule, access.Write, func(ctx context.Context, _ *wire.Command) (*wire.Answer, error) {
		flow.Signal(s.recount)
		return &wire.Answer{}, s.writer.do(ctx, func(t *turn) {
			if t.manager != nil {
				t.manager.Put(t.queue.Demand(false)) // any word from a schedd starts a round
			}
		})
	})
}

// windDown has a peaceful stop start no more jobs, and wait for those that run. After any other they go on without a schedd, for their leases.
func (s *schedd) windDown(ctx context.Context, manner daemon.Manner) {
	if manner != daemon.Peaceful {
		return
	}
	s.writer.waitWhile(ctx, func(t *turn) bool {
		if !t.queue.Closed() {
			t.queue.Close()
		}
		return t.queue.Working()
	})
	flow.Pause(ctx, 200*time.Millisecond) // for the last startd to hear that its result is committed
}
