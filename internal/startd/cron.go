package startd

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/startd/cron"
)

// cronPace is the least time between two changes that programs make to the machine's ads.
const cronPace = 100 * time.Millisecond

// A crontab runs the programs of STARTD_CRON. All but its channels and its group is under the startd's lock.
type crontab struct {
	cron.Settings
	schedule        cron.Schedule
	board           cron.Board
	runs            map[*cron.Program]*cronRun
	troubles        map[string][]string // by program, those logged since its last sound run
	changed, urgent bool                // the board has, and the manager should hear of that
	started         uint64
	wake            chan struct{}
	running         sync.WaitGroup
}

// A cronRun is one start of a program.
type cronRun struct {
	*cron.Program
	kill   context.CancelFunc
	hangUp chan struct{}
}

// configureCron is called with the lock held.
func (s *startd) configureCron(settings cron.Settings) {
	c := &s.cron
	c.Settings, c.troubles = settings, map[string][]string{}
	c.board.Keep(settings.Programs)
	c.obey(c.schedule.Configure(time.Now(), settings))
	flow.Signal(c.wake)
}

func (c *crontab) obey(orders cron.Orders) {
	for _, p := range orders.Kill {
		c.runs[p].kill()
	}
	for _, p := range orders.HangUp {
		flow.Signal(c.runs[p].hangUp)
	}
}

// keepCron runs the programs until the context ends, and then waits for them to be gone. It signals quiet
// whenever the ads have the output of all but those that never end.
func (s *startd) keepCron(ctx context.Context, quiet chan<- struct{}) {
	c := &s.cron
	defer c.running.Wait()
	for ctx.Err() == nil {
		s.mu.Lock()
		now, changed := time.Now(), c.changed
		if changed {
			s.review(now, c.urgent)
			c.changed, c.urgent = false, false
		}
		orders := c.schedule.Tick(now, func(p *cron.Program) bool {
			return p.Condition == nil || classad.Env{My: s.machine.Ad(), Now: now}.Eval(p.Condition).IsTrue()
		})
		c.obey(orders)
		for _, p := range orders.Start {
			s.startCron(ctx, p)
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(c.runs)), func(p *cron.Program) bool { return p.Mode != cron.WaitForExit }) {
			flow.Signal(quiet)
		}
		s.mu.Unlock()
		var due <-chan time.Time
		if !orders.Next.IsZero() {
			due = time.After(time.Until(orders.Next))
		}
		if changed {
			flow.Pause(ctx, cronPace)
		}
		select {
		case <-ctx.Done():
		case <-c.wake:
		case <-due:
		}
	}
}

func (s *startd) startCron(ctx context.Context, p *cron.Program) {
	c := &s.cron
	r := &cronRun{Program: p, hangUp: make(chan struct{}, 1)}
	killed, kill := context.WithCancel(ctx)
	r.kill, c.runs[p] = kill, r
	c.started++
	claim := math.MaxInt64/2 + c.started // one that is nobody's
	c.running.Go(func() {
		defer kill()
		err := s.runCron(killed, r, claim)
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			s.complain(p, err)
		}
		delete(c.runs, p)
		c.schedule.Ended(time.Now(), p)
		flow.Signal(c.wake)
	})
}

// complain logs what is wrong with a program, unless that is known, or enough is. It is called with the lock held.
func (s *startd) complain(p *cron.Program, trouble error) {
	const mostLogged = 16
	if known := s.cron.troubles[p.Name]; trouble == nil {
		delete(s.cron.troubles, p.Name)
	} else if len(known) < mostLogged && !slices.Contains(known, trouble.Error()) {
		s.cron.troubles[p.Name] = append(known, trouble.Error())
		s.env.Logger.Warn("a STARTD_CRON program is at fault", "name", p.Name, "error", trouble)
	}
}
