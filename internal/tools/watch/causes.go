package watch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// stalledAfter is how long none of a batch's jobs may run before it is worth asking why.
	stalledAfter = 2 * time.Second
	// mostCases is how many batches, the latest, have their causes looked for.
	mostCases = 10
	// smallBatch is the most jobs that the schedd is asked to look through for one cause.
	smallBatch = 10_000
)

// A detective finds out, beside the watch, why jobs are held or do not start.
type detective struct {
	pool  *pool.Pool
	rows  flow.Latest[[]row]
	found chan struct{} // has a token when a cause has changed

	mu    sync.Mutex
	cases map[int]inquiry // by batch
}

type inquiry struct {
	status        job.Status // of the jobs in question
	count         int        // of those when they were last asked about, or 0
	since         time.Time
	cause, remedy string
}

func newDetective(p *pool.Pool) *detective { return &detective{pool: p, found: make(chan struct{}, 1)} }

// stuck returns which of a row's jobs need explaining, and how many they are.
func (r row) stuck() (job.Status, int) {
	switch {
	case r.Held > 0:
		return job.Held, r.Held
	case r.Idle > 0 && r.Running == 0:
		return job.Idle, r.Idle
	}
	return 0, 0
}

func (d *detective) work(ctx context.Context) {
	defer d.pool.Close()
	for ctx.Err() == nil {
		rows, changed := d.rows.Get()
		began := time.Now()
		ripening := d.inquire(ctx, rows, stalledAfter)
		flow.Pause(ctx, max(rest*time.Since(began), stalledAfter/8))
		if !ripening {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

// inquire asks about the rows whose trouble is new or has changed, and reports whether any has yet to wait out its patience.
func (d *detective) inquire(ctx context.Context, rows []row, patience time.Duration) (ripening bool) {
	asker, cases := ask.NewAsker(d.pool), map[int]inquiry{}
	asker.Brief = true
	for _, wanted := range []job.Status{job.Held, job.Idle} {
		for _, r := range slices.Backward(rows) {
			status, count := r.stuck()
			if status != wanted || len(cases) == mostCases {
				continue
			}
			c := d.cases[r.ID] // only this goroutine changes them
			if c.status != status {
				c = inquiry{status: status, since: time.Now()}
			}
			if status == job.Idle && time.Since(c.since) < patience {
				ripening = true
			} else if c.count != count {
				c.count = count
				c.cause, c.remedy = d.explain(ctx, asker, r, status)
			}
			cases[r.ID] = c
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !maps.Equal(cases, d.cases) {
		d.cases = cases
		flow.Signal(d.found)
	}
	return ripening
}

// explain says what `kuntur why` would of a batch's first job in some state, or nothing if it cannot tell.
func (d *detective) explain(ctx context.Context, asker *ask.Asker, r row, status job.Status) (cause, remedy string) {
	var first job.ID
	query := pool.Query{Attributes: []string{"ClusterId", "ProcId"}, Limit: 1, Page: &wire.Page{Batch: int64(r.ID), Status: int32(status)}}
	for ad, err := range d.pool.Jobs(ctx, query) {
		if err == nil {
			first = job.Of(ad).ID()
		}
	}
	if first.Cluster == 0 {
		return "", ""
	}
	subjects := []job.ID{first}
	if r.Total <= smallBatch { // then the remedy may be for the whole cluster
		subjects = []job.ID{{Cluster: first.Cluster, Proc: job.AllProcs}, first}
	}
	for _, subject := range subjects {
		answer, _ := asker.Ask(ctx, subject) // the counts are still worth showing
		for _, found := range answer.Groups {
			if slices.Contains(found.Examples(), first) {
				if remedy = found.Remedy; len(found.Commands) > 0 {
					remedy += ": " + found.Shell()
				}
				return found.Summary, remedy
			}
		}
	}
	return "", ""
}

// annotate returns a scene with the causes that still apply.
func (d *detective) annotate(s scene) scene {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.cases) > 0 {
		s.Rows = slices.Clone(s.Rows)
		for i, r := range s.Rows {
			if status, _ := r.stuck(); status != 0 && d.cases[r.ID].status == status {
				s.Rows[i].Cause, s.Rows[i].Remedy = d.cases[r.ID].cause, d.cases[r.ID].remedy
			}
		}
	}
	return s
}
