package pilot

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A manager has one waiting job, and no news but its answers.
type manager struct {
	pool.FleetStream
	answers  chan *wire.FleetNews
	pilots   []*wire.Enlisted
	refusals int // of the next rolls
}

func (m *manager) Send(report *wire.FleetReport) error {
	news := &wire.FleetNews{Answers: true, Kinds: []*wire.Kind{{Id: 1, Idle: 1, Ad: "Requirements = true\n"}}}
	switch {
	case report.Fleet != nil:
		return nil
	case report.Roll != nil && m.refusals > 0:
		m.refusals, news.Refusal = m.refusals-1, "the disk is full"
	default:
		for _, name := range report.Roll.GetFresh() {
			m.pilots, news.Tokens = append(m.pilots, &wire.Enlisted{Name: name}), append(news.Tokens, "token")
		}
	}
	news.Pilots = slices.Clone(m.pilots)
	m.answers <- news
	return nil
}

func (m *manager) Recv() (*wire.FleetNews, error) {
	if news, open := <-m.answers; open {
		return news, nil
	}
	return nil, context.Canceled
}

// A cluster keeps its pilots queued.
type cluster struct {
	Backend
	queued    []plan.Pilot
	forgotten []string
	failures  int // of the lists after a launch
}

func (*cluster) System() string { return "a cluster" }

func (c *cluster) List(context.Context, string) ([]plan.Pilot, error) {
	if c.queued != nil && c.failures > 0 {
		c.failures--
		return nil, errors.New("it is busy")
	}
	return c.queued, nil
}

func (c *cluster) Launch(_ context.Context, _ string, orders []Order) error {
	for _, order := range orders {
		c.queued = append(c.queued, plan.Pilot{Name: order.Name, Size: order.Size, Phase: plan.Queued})
	}
	return nil
}

func (c *cluster) Forget(_ context.Context, names []string) error {
	c.forgotten = append(c.forgotten, names...)
	return nil
}

func TestOnePilotIsKeptDespiteASetback(t *testing.T) {
	for name, setback := range map[string]struct{ refusals, failures int }{
		"the manager refuses its invitation": {refusals: 2},
		"no list follows its launch":         {failures: 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			m, system := &manager{answers: make(chan *wire.FleetNews, 1), refusals: setback.refusals}, &cluster{failures: setback.failures}
			c := &Controller{
				Spec:  Spec{Name: "test", Max: 4, Largest: plan.Size{Cpus: 1, Memory: 128}, Time: time.Hour, Idle: time.Minute},
				Terms: &wire.InviteRequest{LifetimeSeconds: 900}, Poll: time.Second, Backend: system, Say: func(string, *wire.Fleet) {},
			}
			c.planner = plan.New(c.limits())
			time.AfterFunc(time.Minute+time.Millisecond, func() { close(m.answers) })
			if err := c.lead(t.Context(), m); !errors.Is(err, context.Canceled) || len(system.queued) != 1 || system.forgotten != nil {
				t.Errorf("when %s, %v are queued and %v forgotten (%v)", name, system.queued, system.forgotten, err)
			}
		})
	}
}
