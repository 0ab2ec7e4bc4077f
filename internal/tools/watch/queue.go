package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// rest is how many times as long as some work took passes before it is done again, so that watchers of a huge queue
// never take much of the schedd.
const rest = 10

// A source gives show a scene at once, and another after each change, until the context ends.
type source func(ctx context.Context, show func(scene)) error

// A queueSource reads the counts that the schedd keeps, whenever that says that they have changed.
type queueSource struct {
	open    func() *pool.Pool // a pool serves one goroutine
	tracker *tracker
	pace    time.Duration
	once    bool // the first scene is the only one, so it waits for its causes
}

func list(ctx context.Context, p *pool.Pool, s selection, members bool) (batches []listed, _ error) {
	const page = 2000 // the schedd's commits wait while it makes one
	for _, query := range s.queries() {
		query.Limit, query.Members = page, members
		for more := true; more; {
			answer, err := p.Batches(ctx, query)
			if err != nil {
				return nil, err
			}
			for _, b := range answer.Batches {
				batches, query.Before = append(batches, listed{b, query.Clusters != nil}), b.Id
			}
			more = answer.More
		}
	}
	return batches, nil
}

func (q queueSource) follow(ctx context.Context, show func(scene)) error {
	p, detective := q.open(), newDetective(q.open())
	defer p.Close()
	look := func() (scene, error) {
		batches, err := list(ctx, p, q.tracker.selection, false)
		if err != nil {
			return scene{}, err
		}
		now := time.Now()
		return scene{At: now, Rows: q.tracker.take(now, batches)}, nil
	}
	latest, err := look()
	if err != nil {
		return err
	}
	if q.once {
		defer detective.pool.Close()
		detective.inquire(ctx, latest.Rows, 0)
		show(detective.annotate(latest))
		return nil
	}
	show(latest)
	changed, lost := make(chan struct{}, 1), make(chan error)
	go q.listen(ctx, changed, lost)
	go detective.work(ctx)
	for {
		detective.rows.Set(latest.Rows)
		began := time.Now()
		select {
		case <-changed:
			began = time.Now()
			var fresh scene
			if fresh, err = look(); err == nil {
				latest = fresh
			}
		case err = <-lost:
		case <-detective.found:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			latest.Trouble = fmt.Sprintf("Waiting for the schedd: %v", err)
		}
		show(detective.annotate(latest))
		if took := time.Since(began); took > q.pace/rest && len(latest.Rows) > 1000 {
			flow.Pause(ctx, min(rest*took, 30*time.Second))
		}
	}
}

// listen outlasts the pool itself, which may be started again.
func (q queueSource) listen(ctx context.Context, changed chan<- struct{}, lost chan<- error) {
	p := q.open()
	defer p.Close()
	flow.Redial(ctx, func(ctx context.Context) error {
		return p.Changes(ctx, q.pace, func() { flow.Signal(changed) })
	}, func(err error) {
		select {
		case lost <- err:
		case <-ctx.Done():
		}
	})
}

// ownName returns the Owner that the schedd takes this user for.
func ownName(ctx context.Context, p *pool.Pool) ([]string, error) {
	schedd, err := p.Schedd(ctx)
	if err == nil && schedd.Caller == "" {
		err = errors.New("you are of another UID domain, and so have no jobs in this queue; name a user or a cluster")
	}
	return []string{schedd.Caller}, err
}

// check fails for a cluster or a name that no batch has.
func (s selection) check(ctx context.Context, p *pool.Pool) error {
	for _, id := range s.clusters {
		if found, err := p.Batches(ctx, &wire.BatchQuery{Clusters: []int64{id}}); err != nil {
			return err
		} else if len(found.Batches) == 0 {
			return fmt.Errorf("cluster %d is not in the queue, and has not left it lately; see `kuntur why %[1]d`", id)
		}
	}
	batches, err := list(ctx, p, selection{names: s.names, namers: s.namers}, false)
	for _, name := range s.names {
		if err == nil && !slices.ContainsFunc(batches, func(b listed) bool { return answersTo(b.JobBatch, name) }) {
			return fmt.Errorf("no batch is named %q; `condor_q` lists yours, and --all looks among everyone's", name)
		}
	}
	return err
}
