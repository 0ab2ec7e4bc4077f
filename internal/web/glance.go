package web

import (
	"context"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/version"
)

func getPool(ctx context.Context, r *request) (any, error) {
	const managerPatience = 2 * time.Second
	schedd, err := r.pool.Schedd(ctx)
	if err != nil {
		return nil, err
	}
	_, mine, all, err := r.pool.Samples(ctx, time.Second)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, managerPatience)
	defer cancel()
	var total *capacity
	if machines, err := listMachines(ctx, r.pool); err == nil { // the queue is worth showing without them
		total = capacityOf(machines)
	}
	return struct {
		User     string    `json:"user"`
		Schedd   string    `json:"schedd"`
		Version  string    `json:"version"`
		AskedAt  moment    `json:"asked_at"`
		Jobs     counts    `json:"jobs"`
		Mine     counts    `json:"mine"`
		Capacity *capacity `json:"capacity,omitempty"`
	}{schedd.Caller, schedd.Name, version.Kuntur, moment(time.Now().Unix()), countsOf(all), countsOf(mine), total}, nil
}

func getSamples(ctx context.Context, r *request) (any, error) {
	type sample struct {
		BeganAt moment `json:"began_at"`
		counts
		Done   int64 `json:"done"`
		Failed int64 `json:"failed"`
	}
	span := r.number("span_seconds", 3600, 1, 7*24*3600)
	if r.mistake != nil {
		return nil, r.mistake
	}
	list, _, _, err := r.pool.Samples(ctx, time.Duration(span)*time.Second)
	samples := []sample{}
	for _, s := range list.GetSamples() {
		samples = append(samples, sample{moment(s.Began), counts{s.Idle, s.Running, s.Held}, s.Done, s.Failed})
	}
	return map[string]any{"step_seconds": list.GetStepSeconds(), "samples": samples}, err
}

type change struct {
	Up      bool   `json:"up"`
	Message string `json:"message,omitempty"`
}

func streamChanges(_ context.Context, r *request) (any, error) {
	const pace = time.Second
	ctx, err := r.openStream()
	if err != nil {
		return nil, err
	}
	var latest flow.Latest[error]
	var follower sync.WaitGroup
	defer follower.Wait() // it has the pool
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, changed := latest.Get()
	follower.Go(func() {
		// A pool that is not running cannot say when it starts.
		for ctx.Err() == nil {
			err := r.pool.Changes(ctx, pace, func() { latest.Set(nil) })
			if before, _ := latest.Get(); before == nil || before.Error() != err.Error() {
				latest.Set(err)
			}
			flow.Pause(ctx, pace)
		}
	})
	for due := (<-chan time.Time)(nil); ctx.Err() == nil; due = time.After(heartbeat - pace) {
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
		}
		if due != nil {
			flow.Pause(ctx, r.caller.restLeft())
		}
		news := change{Up: true}
		if err, changed = latest.Get(); ctx.Err() != nil {
			break
		} else if err != nil && failureOf(err).Kind != unavailable && failureOf(err).Kind != notFound {
			return nil, err
		} else if err != nil {
			news = change{Message: err.Error()}
		}
		if err := r.stream.send("change", news); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}
