package schedd

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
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
	// deliveryDelay is how long delivered events may stay in the outbox. On a busy schedd they go with another commit before that.
	deliveryDelay = 50 * time.Millisecond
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
