package schedd

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
)

const (
	// linger is how long changes that nobody waits for may wait for company, to share its commit.
	// A short job's start then shares the commit of its end.
	linger = 10 * time.Millisecond
	// longestTurn is how long commands are gathered while more keep coming.
	longestTurn = 10 * time.Millisecond
	// hurriedTurn is how much longer, once a request waits for the commit.
	hurriedTurn = time.Millisecond
	// demandDelay is how long the manager may be left with counts that are too high but do no harm.
	demandDelay = 100 * time.Millisecond
)

// A turn is the commands that share one commit.
type turn struct {
	*writer
	now     time.Time
	closes  time.Time // to further commands
	made    int       // jobs, by factories
	batch   store.Batch
	forLogs []logwriter.Entry // after the commit
	entered []*queue.Job
	after   []func()
	urgent  bool
	judged  bool
}

// await begins the turn with whatever happens first.
func (t *turn) await(ctx context.Context, alarm *time.Timer) {
	select {
	case c := <-t.requests:
		t.serve(c)
	case c := <-t.reports:
		t.apply(c)
	case <-alarm.C:
		t.apply(command{urgent: true, run: func(t *turn) { t.queue.Tick(t.now) }})
	case <-t.deliveries.due.C:
		t.apply(command{urgent: true, run: (*turn).dropDelivered})
	case <-ctx.Done():
		t.now = time.Now()
	}
}

func (t *turn) apply(c command) {
	t.now = time.Now()
	if t.closes.IsZero() {
		t.closes = t.now.Add(longestTurn)
	}
	t.urgent = t.urgent || c.urgent
	c.run(t)
}

func (t *turn) serve(request command) {
	t.apply(request)
	if soon := time.Now().Add(hurriedTurn); t.full() {
		t.closes = soon.Add(longestTurn / 2) // or one slice after another would starve the startds
	} else if request.urgent && soon.Before(t.closes) {
		t.closes = soon
	}
}

// full reports whether the commit has no room for another request, if it is to be quick.
func (t *turn) full() bool { return t.batch.Size()+t.queue.Pending()-t.made >= sliceJobs }

// gather runs whatever else is waiting, until the turn closes.
func (t *turn) gather() {
	var patience <-chan time.Time
	for requests := t.requests; t.now.Before(t.closes); {
		if t.full() {
			requests = nil
		}
		if len(requests)+len(t.reports) == 0 {
			if t.urgent || requests == nil {
				return
			} else if patience == nil {
				patience = time.After(linger)
			}
		}
		select {
		case c := <-requests:
			t.serve(c)
		case c := <-t.reports:
			t.apply(c)
		case <-patience:
			return
		}
	}
}

func (t *turn) commit(ctx context.Context) error {
	effects := t.queue.Take(t.now)
	t.batch.Factories = slices.AppendSeq(t.batch.Factories, maps.Values(effects.Factories))
	t.batch.Saved = slices.AppendSeq(make([]queue.Record, 0, len(effects.Saved)), maps.Values(effects.Saved))
	t.batch.Archived, t.batch.Runs = effects.Archived, t.queue.Runs()
	t.forLogs = append(t.forLogs, t.enqueue(t.scribe.Render(t.now, effects.Events, effects.Archived))...)
	// Nothing is made to wait for a sync that it does not need.
	if t.batch.Size() > 0 || ctx.Err() != nil {
		t.dropDelivered()
	}
	if err := t.write(ctx); err != nil {
		return err
	}

	t.count(effects.Events)
	t.publish()
	t.tidySpool()
	t.tellFollowers(effects.Events)
	t.tellListeners(effects)
	t.tellGridmanagers(effects.Grid)
	t.sendDemand()
	for id, demand := range t.queue.DemandAbroad() {
		t.hosts[id].Put(demand)
	}
	t.followUp(ctx)
	for _, f := range t.after {
		f()
	}
	// These come last, or replies would wait for a processor behind hundreds of senders.
	for name, orders := range effects.Orders {
		t.workers[name].orders.Put(orders...)
	}
	if len(t.batch.Clusters)+len(t.batch.Saved)+len(t.batch.Archived)+len(t.batch.Factories) > 0 || t.judged {
		close(t.changed)
		t.changed = make(chan struct{})
	}
	if !t.queue.Empty() || len(t.batch.Archived) > 0 {
		t.emptySince = t.now
	}
	return nil
}

// write commits the batch. Memory is already ahead of the disk, so after a failure, such as a full disk,
// there is nothing to do but hold everything back and try again.
func (t *turn) write(ctx context.Context) error {
	if t.batch.Size() == 0 {
		return nil
	}
	for failures := 0; ; failures++ {
		began := time.Now()
		err := t.store.Commit(t.now, &t.batch)
		if err == nil && failures > 0 {
			t.jam.Store(&jam{begun: make(chan struct{})})
			t.logger.Info("the queue can be written again")
		}
		if err == nil {
			metrics.Commits.Observe(time.Since(began))
			break
		}
		if jam := t.jam.Load(); failures == 0 {
			jam.cause = err
			close(jam.begun)
		}
		if failures%60 == 0 {
			t.logger.Error("the queue cannot be written, and nothing moves until it can", "error", err)
		}
		if !flow.Pause(ctx, time.Second) {
			return err
		}
	}
	if t.now.Sub(t.marksPruned) > time.Hour {
		t.marksPruned = t.now
		if err := t.store.ForgetMarks(t.now.Add(-time.Hour)); err != nil {
			t.logger.Warn("old marks of logs are kept", "error", err)
		}
	}
	return nil
}

func (t *turn) sendDemand() {
	changed, urgent := t.queue.DemandChanged()
	if !urgent && (!changed || t.now.Sub(t.demandSent) < demandDelay) {
		return
	}
	demand := t.queue.Demand(false)
	t.demandSent = t.now
	if t.manager != nil {
		t.manager.Put(demand)
	}
}

func (t *turn) nextAlarm() (time.Time, bool) {
	due, ok := t.queue.NextTick()
	if changed, _ := t.queue.DemandChanged(); changed && (!ok || t.demandSent.Add(demandDelay).Before(due)) {
		return t.demandSent.Add(demandDelay), true
	}
	return due, ok
}

// lastBusy returns when the queue last held a job.
func (t *turn) lastBusy() time.Time {
	if !t.queue.Empty() {
		return t.now
	}
	return t.emptySince
}
