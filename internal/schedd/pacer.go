package schedd

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A job's calls may come in a burst, and after that are slowed to a rate. Each may cost a commit.
const (
	callInterval = 50 * time.Millisecond
	callBurst    = 200
	callsAtOnce  = 64
)

// A pacer bounds the calls that are made for each job. The zero value is ready.
type pacer struct {
	mu    sync.Mutex
	byJob map[job.ID]*pace
}

type pace struct {
	open int
	paid time.Time // when the calls so far would have been made, at the steady rate
}

func (p *pacer) enter(ctx context.Context, id job.ID) (leave func(), _ error) {
	p.mu.Lock()
	if p.byJob == nil {
		p.byJob = map[job.ID]*pace{}
	}
	own, now := cmp.Or(p.byJob[id], &pace{}), time.Now()
	if own.open == callsAtOnce {
		p.mu.Unlock()
		return nil, errors.New("the job has too many calls to its access point under way")
	}
	p.byJob[id], own.open, own.paid = own, own.open+1, now.Add(max(own.paid.Sub(now), 0)+callInterval)
	owed := own.paid.Sub(now)
	p.mu.Unlock()
	flow.Pause(ctx, owed-callBurst*callInterval)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if own.open--; own.open == 0 {
			time.AfterFunc(time.Until(own.paid), func() { p.forget(id) })
		}
	}, nil
}

func (p *pacer) forget(id job.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := p.byJob[id]; own != nil && own.open == 0 && !own.paid.After(time.Now()) {
		delete(p.byJob, id)
	}
}
