package condor

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// A remoteJob is a run's job in the other pool.
type remoteJob struct {
	job.Attributes
	left bool // the queue
}

// find returns the jobs of some runs, by key.
func find(ctx context.Context, p *pool.Pool, runs []backend.Run) (map[string]remoteJob, error) {
	keys, found := map[job.ID][]string{}, map[string]remoteJob{}
	for _, run := range runs {
		if id, err := job.ParseID(run.ID); err == nil {
			keys[id] = append(keys[id], run.Key)
			continue
		}
		earlier, err := p.Look(ctx, run.Key)
		if err != nil {
			return nil, err
		}
		for _, cluster := range earlier.Clusters {
			id := job.ID{Cluster: int(cluster.Id)}
			keys[id] = append(keys[id], run.Key)
		}
	}
	// The queue comes first, so that a job on its way to the history is in either.
	for _, left := range []bool{false, true} {
		if len(keys) == 0 {
			break
		}
		list := p.Jobs
		if left {
			list = p.History
		}
		for ad, err := range list(ctx, pool.Query{Selection: pool.Selection{IDs: slices.Collect(maps.Keys(keys))}, Attributes: sighted}) {
			if err != nil {
				return nil, err
			}
			has := job.Of(ad)
			if key := has.Text(runAttribute); slices.Contains(keys[has.ID()], key) {
				found[key] = remoteJob{has, left}
			}
			delete(keys, has.ID())
		}
	}
	return found, nil
}

// A watch is what was last seen of some runs, and a listener to their events. Until it hears one, that is how they stand.
type watch struct {
	seen     map[string]backend.Sighting // by key
	ids      map[job.ID]bool             // that it listens to
	outdated atomic.Bool
	over     atomic.Bool // it listens no more
	end      context.CancelFunc
}

func (b *Backend) outdate() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watch != nil {
		b.watch.outdated.Store(true)
	}
}

// Follow asks the other schedd only about what may have changed. One call is made at a time.
func (b *Backend) Follow(ctx context.Context, runs []backend.Run) (sightings []backend.Sighting, err error) {
	if len(runs) == 0 {
		// Whoever the pool turns away is told so by a hold, which takes a submit.
		if err = b.ask(ctx, ping); turnedAway(pool.Code(err)) {
			return nil, nil
		}
		return nil, err
	}
	b.mu.Lock()
	w := b.watch
	b.mu.Unlock()
	if w == nil || w.outdated.Swap(false) || w.over.Load() || slices.ContainsFunc(runs, func(run backend.Run) bool { return w.seen[run.Key].ID == "" }) {
		if w, err = b.look(ctx, w, runs); err != nil {
			// The pool may have any of these, so they wait for their user to be let in again. Held and released, one could run twice.
			b.outdate()
			return nil, err
		}
	}
	for _, run := range runs {
		sightings = append(sightings, w.seen[run.Key])
	}
	return sightings, nil
}

// look asks how runs stand, and sees to it that there is a watch on all that have yet to end.
func (b *Backend) look(ctx context.Context, w *watch, runs []backend.Run) (*watch, error) {
	seen, open := map[string]backend.Sighting{}, map[job.ID]bool{}
	err := b.ask(ctx, func(ctx context.Context, p *pool.Pool) error {
		found, err := find(ctx, p, runs)
		for key, remote := range found {
			if seen[key] = b.sighting(remote.Attributes, remote.left); seen[key].Phase != backend.Over {
				open[remote.ID()] = true
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	ids := slices.Collect(maps.Keys(open))
	if w != nil && !w.over.Load() && !slices.ContainsFunc(ids, func(id job.ID) bool { return !w.ids[id] }) {
		w.seen = seen
		return w, nil
	} else if w != nil {
		w.end()
	}
	w = &watch{seen: seen, ids: open}
	ctx, w.end = context.WithCancel(ctx)
	go b.listen(ctx, w, ids)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.watch = w
	return w, nil
}

// listen begins with a recap, so nothing that has happened since the look is missed.
func (b *Backend) listen(ctx context.Context, w *watch, ids []job.ID) {
	defer w.end()
	if len(ids) == 0 {
		w.over.Store(true)
		return
	}
	// An error here is met again by the next look, which reports it.
	_ = b.with(func(p *pool.Pool) error {
		for event, err := range p.Events(ctx, ids) {
			if err != nil {
				return err
			}
			if kind := event.Body.Type(); kind != eventlog.TypeSubmit && kind != eventlog.TypeImageSize && !w.outdated.Swap(true) {
				b.stir()
			}
		}
		return nil
	})
	w.over.Store(true)
	if ctx.Err() == nil {
		b.stir()
	}
}
