// Package logwriter carries events from the outbox to users' logs. The site's logs and mail travel the same way,
// under owners that are no users.
//
// Each log gets one call at a time, with all that has gathered for it. Each user has a few couriers that
// make the calls. One that is stuck is replaced, so a log that hangs or fails delays no other, and its
// events wait in the outbox until it works again.
package logwriter

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	couriersPerUser = 4
	stuckAfter      = time.Second
	slowFor         = 2 * time.Second // more, before tools stop waiting: a busy disk can take that long to sync
	maxStuckPerDir  = 4               // further logs there wait for one of these calls to return
	maxStuckPerUser = 256             // each holds a thread of the user's delegate
	maxCallBytes    = 1 << 20
	maxCachedBytes  = 16 << 20 // past this, events are read back from the outbox when their turn comes
	giveUpAfter     = 7 * 24 * time.Hour
	// A rest between two calls for one log lets its events share a sync. It grows as the log stays busy.
	shortestRest, longestRest = 3 * time.Millisecond, 25 * time.Millisecond
	// A log counts as staying busy across a lull this short, as between the nodes of a chain.
	lull = 15 * time.Millisecond
	// A user with more than a few logs in use gives each a longer rest, or every event would have a sync of its own.
	fewLogs, restPerLog, crowdedRest = 8, 2 * time.Millisecond, 250 * time.Millisecond
	// sitePatience bounds a tool's wait for the site's logs, which are behind everyone's events.
	sitePatience = 250 * time.Millisecond
)

// The owners of what is not a user's log. Each has its own couriers.
const (
	EventLog = ":events"
	History  = ":history"
	Mail     = ":mail"
)

// A Log is a file, and the user in whose name it is written.
type Log struct{ Owner, Path string }

// An Entry is a row of the outbox: whole events for one log.
type Entry struct {
	Log
	ID      int64
	Queued  time.Time
	Cluster int    // whose submit must commit before it counts, or 0
	Events  []byte // nil when they are only in the outbox
	Size    int
}

// A Delivery says that entries can be dropped from the outbox, and where their log now ends.
type Delivery struct {
	Log
	Entries []int64
	Mark    *wire.LogMark
}

// Edges is the writer's contact with the world.
type Edges struct {
	// Append writes and syncs. A reply with a Failure has a Mark if some of the events may have been written.
	Append func(ctx context.Context, owner string, request *wire.AppendLog) (*wire.TaskReply, error)
	// CallBytes, if set, may return a lower limit on one call for an owner than the usual, or else 0.
	CallBytes func(owner string) int
	Load      func(entry int64) ([]byte, error)
	Delivered func(Delivery)
	Logger    *slog.Logger
}

// A Writer is safe for concurrent use.
type Writer struct {
	ctx   context.Context
	edges Edges

	mu       sync.Mutex
	users    map[string]*user
	troubles map[Log]string
	cached   int
	progress chan struct{} // closed, and replaced, when a call ends or is found stuck
}

type user struct {
	logs     map[string]*log // those with something to deliver
	lulled   map[string]*log // those that had, within the last lull
	ready    []*log
	couriers int // not counting the stuck
	stuck    int
	stuckIn  map[string]int    // by directory
	parked   map[string][]*log // by directory
}

type log struct {
	Log
	entries          []Entry
	added, delivered int // counts of entries
	mark             *wire.LogMark
	busySince        time.Time
	rest             *time.Timer // after a call that went well
	uncertain        bool
	slow             bool // its call is stuck, but not yet for long
}

// New returns a writer that works until the context ends.
func New(ctx context.Context, edges Edges) *Writer {
	return &Writer{ctx: ctx, edges: edges, users: map[string]*user{}, troubles: map[Log]string{}, progress: make(chan struct{})}
}

// Add takes entries that have been committed.
func (w *Writer) Add(entries []Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range entries {
		w.add(entry)
	}
}

// Recover takes all the entries that an earlier schedd left. It may have written some, after their logs' marks.
func (w *Writer) Recover(entries []Entry, marks map[Log]*wire.LogMark) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range entries {
		l := w.add(entry)
		l.uncertain, l.mark = true, marks[entry.Log]
	}
}

func (w *Writer) add(entry Entry) *log {
	u := w.users[entry.Owner]
	if u == nil {
		u = &user{logs: map[string]*log{}, lulled: map[string]*log{}, stuckIn: map[string]int{}, parked: map[string][]*log{}}
		w.users[entry.Owner] = u
	}
	l := u.logs[entry.Path]
	if l == nil {
		l = &log{Log: entry.Log, busySince: time.Now()}
		if earlier := u.lulled[entry.Path]; earlier != nil {
			l.busySince = earlier.busySince
		}
		u.logs[entry.Path] = l
		w.schedule(u, l)
	}
	if w.cached+len(entry.Events) > maxCachedBytes {
		entry.Events = nil
	}
	w.cached += len(entry.Events)
	l.entries = append(l.entries, entry)
	l.added++
	return l
}

// Troubles returns why each log that is not getting its events is not.
func (w *Writer) Troubles() map[Log]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.troubles)
}

// Backlog returns how many entries wait, and how many logs are in trouble.
func (w *Writer) Backlog() (entries, troubled int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, u := range w.users {
		for _, l := range u.logs {
			entries += l.added - l.delivered
		}
	}
	return entries, len(w.troubles)
}

// Idle reports whether every event has been delivered.
func (w *Writer) Idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, u := range w.users {
		if len(u.logs) > 0 {
			return false
		}
	}
	return true
}

// Settle waits, for as long as the context allows, until those of an owner's logs that are healthy have the
// events added so far. Paths limits it to some logs, unless it is nil. It also waits, briefly, for the site's logs.
func (w *Writer) Settle(ctx context.Context, owner string, paths map[string]bool) {
	w.settle(ctx, owner, paths, true)
	ctx, cancel := context.WithTimeout(ctx, sitePatience)
	defer cancel()
	w.settle(ctx, EventLog, nil, false)
	w.settle(ctx, History, nil, false)
}

func (w *Writer) settle(ctx context.Context, owner string, paths map[string]bool, evenIfSlow bool) {
	type goal struct {
		log   *log
		count int
	}
	var goals []goal
	w.mu.Lock()
	defer w.mu.Unlock()
	if u := w.users[owner]; u != nil {
		for path, l := range u.logs {
			if l.delivered < l.added && (paths == nil || paths[path]) {
				goals = append(goals, goal{l, l.added})
				l.busySince = time.Now() // whoever waits for this event may wait for the next
				w.wake(u, l)
			}
		}
	}
	for _, g := range goals {
		for g.log.delivered < g.count && (w.troubles[g.log.Log] == "" || g.log.slow && evenIfSlow) && ctx.Err() == nil {
			u := w.users[owner]
			w.wake(u, g.log)
			if len(goals) <= fewLogs {
				u.putFirst(g.log)
			}
			progress := w.progress
			w.mu.Unlock()
			select {
			case <-progress:
			case <-ctx.Done():
			}
			w.mu.Lock()
		}
	}
}

// wake ends a log's rest.
func (w *Writer) wake(u *user, l *log) {
	if l.rest != nil && l.rest.Stop() {
		w.schedule(u, l)
	}
}

func (u *user) putFirst(l *log) {
	if at := slices.Index(u.ready, l); at > 0 {
		copy(u.ready[1:], u.ready[:at])
		u.ready[0] = l
	}
}

func (w *Writer) announce() {
	close(w.progress)
	w.progress = make(chan struct{})
}
