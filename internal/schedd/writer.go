package schedd

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/schedd/keeper"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/scribe"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// sliceJobs is how many jobs a large request handles in one command, so that others get their turn.
	sliceJobs = 512
	// linger is how long changes that nobody waits for may wait for company, to share its commit.
	// A short job's start then shares the commit of its end.
	linger = 10 * time.Millisecond
	// longestTurn is how long commands are gathered while more keep coming.
	longestTurn = 10 * time.Millisecond
	// hurriedTurn is how much longer, once a request waits for the commit.
	hurriedTurn = time.Millisecond
	// deliveryDelay is how long delivered events may stay in the outbox. On a busy schedd they go with another commit before that.
	deliveryDelay = 50 * time.Millisecond
	// demandDelay is how long the manager may be left with counts that are too high but do no harm.
	demandDelay = 100 * time.Millisecond
)

var errStopping = status.Error(codes.Unavailable, "the schedd is stopping")

// The writer owns the queue. It runs the commands that have gathered, commits all that they decided at
// once, and only then lets replies, orders and events leave.
type writer struct {
	queue    *queue.Queue
	store    *store.Store
	logs     *logwriter.Writer
	scribe   *scribe.Scribe
	spool    *keeper.Keeper
	logger   *slog.Logger
	requests chan command // of tools, and of the schedd itself
	reports  chan command // of startds. They have a line of their own, so that no request waits behind thousands.
	register register
	stopped  chan struct{}
	jam      atomic.Pointer[jam]
	starter  chan struct{} // has a token when the starter is needed

	deliveries struct {
		sync.Mutex
		list []logwriter.Delivery
		due  *time.Timer // runs while the list is not empty
	}

	// For commands alone.
	workers     map[string]*connection
	followers   map[workflow]*follower
	listeners   map[int][]*listener                    // by cluster
	removed     func(*queue.Job)                       // is told of each removed job that has left the queue
	nextCluster func() int                             // may be called from any goroutine
	latest      map[string]int64                       // the number of each startd's last connection
	manager     *flow.Mailbox[*wire.Demand]            // nil while there is none
	hosts       map[string]*flow.Mailbox[*wire.Demand] // the same for other pools' managers, by id
	demandSent  time.Time
	lastEntry   int64
	emptySince  time.Time
	marksPruned time.Time
	changed     chan struct{} // closed, and replaced, by each commit that changes a job

	gridPosts       map[string]*gridPost // by owner
	keepGridmanager func(owner string)
}

// A jam is a time for which the queue cannot be written.
type jam struct {
	begun chan struct{} // closed when it begins
	cause error
}

type command struct {
	run    func(*turn)
	urgent bool
}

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

func newWriter(q *queue.Queue, s *store.Store, logger *slog.Logger) *writer {
	w := &writer{
		queue: q, store: s, logger: logger, requests: make(chan command, 8192), reports: make(chan command, 8192),
		stopped: make(chan struct{}), starter: make(chan struct{}, 1),
		workers: map[string]*connection{}, latest: map[string]int64{}, followers: map[workflow]*follower{}, changed: make(chan struct{}),
		listeners: map[int][]*listener{}, hosts: map[string]*flow.Mailbox[*wire.Demand]{},
	}
	w.register.load(q)
	w.jam.Store(&jam{begun: make(chan struct{})})
	w.deliveries.due = time.NewTimer(deliveryDelay)
	return w
}

// do runs a command and returns when its effects are durable. After an error they may or may not become so,
// and the command may even be running still.
func (w *writer) do(ctx context.Context, run func(*turn)) error {
	return w.carryOut(ctx, w.requests, command{urgent: true, run: run})
}

// doForRun is do for a startd's call that changes a job. It must not overtake the report that the run has started.
func (w *writer) doForRun(ctx context.Context, run func(*turn)) error {
	return w.carryOut(ctx, w.reports, command{urgent: true, run: run})
}

// carryOut is do for either line, and for a command that need not be urgent.
func (w *writer) carryOut(ctx context.Context, line chan<- command, c command) error {
	done, jam, run := make(chan struct{}), w.jam.Load(), c.run
	c.run = func(t *turn) {
		run(t)
		t.after = append(t.after, func() { close(done) })
	}
	select {
	case <-jam.begun:
		return status.Errorf(codes.ResourceExhausted, "the schedd does nothing until it can write its queue again: %v", jam.cause)
	default:
	}
	if err := w.lineUp(ctx, line, c); err != nil {
		return err
	}
	select {
	case <-done:
		return nil
	case <-jam.begun:
		return status.Errorf(codes.ResourceExhausted, "the schedd cannot write its queue, and will carry this out when it can: %v", jam.cause)
	case <-w.stopped:
		return errStopping
	}
}

// post queues a command without waiting for it.
func (w *writer) post(ctx context.Context, c command) error { return w.lineUp(ctx, w.requests, c) }

// postReport is post for what a startd says.
func (w *writer) postReport(ctx context.Context, c command) error { return w.lineUp(ctx, w.reports, c) }

func (w *writer) lineUp(ctx context.Context, line chan<- command, c command) error {
	select {
	case line <- c:
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	case <-w.stopped:
		return errStopping
	}
}

// crowded reports whether reports are piling up, as they do while the queue cannot be written.
func (w *writer) crowded() bool { return len(w.reports) > cap(w.reports)/8 }

// delivered notes entries to drop from the outbox. It never waits.
func (w *writer) delivered(delivery logwriter.Delivery) {
	w.deliveries.Lock()
	defer w.deliveries.Unlock()
	w.deliveries.list = append(w.deliveries.list, delivery)
	if len(w.deliveries.list) == 1 {
		w.deliveries.due.Reset(deliveryDelay)
	}
}

func (w *writer) run(ctx context.Context) error {
	defer close(w.stopped)
	alarm := time.NewTimer(0)
	for {
		t := &turn{writer: w}
		if busy, err := t.materialize(); err != nil {
			return err
		} else if !busy {
			t.await(ctx, alarm)
		}
		t.gather()
		if err := t.commit(ctx); err != nil || ctx.Err() != nil {
			return err
		}
		if due, ok := t.nextAlarm(); ok {
			alarm.Reset(time.Until(due))
		}
	}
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

// waitWhile returns when a condition no longer holds, or the context ends. It is tried after each change to a job,
// though not too often, and reports whether it ever held.
func (w *writer) waitWhile(ctx context.Context, holds func(*turn) bool) (held bool) {
	const pace = 200 * time.Millisecond
	for ; ctx.Err() == nil; held = true {
		var changed <-chan struct{}
		err := w.do(ctx, func(t *turn) {
			if holds(t) {
				changed = t.changed
			}
		})
		if err == nil && changed == nil {
			break
		}
		flow.Pause(ctx, pace)
		if err != nil {
			continue // the queue cannot be written at present
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return held
}
