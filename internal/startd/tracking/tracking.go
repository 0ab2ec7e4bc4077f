// Package tracking knows which processes belong to which job, and leaves none behind.
//
// Where the startd can make cgroups, a job's processes are those in its cgroup, or on Windows its Job Object. On Unix,
// with or without, each job starts a session, and the startd adopts orphans, so whatever a job starts stays among the
// startd's descendants. A process that starts a session of its own is traced through its ancestors, or else
// by the scratch directory in its environment. One that has hidden both dies when every job that could
// have started it has ended.
package tracking

import (
	"log/slog"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/cgroup"
)

// ScratchVariable is the variable that holds a job's scratch directory.
const ScratchVariable = "_CONDOR_SCRATCH_DIR"

const (
	// A sweep costs a fair part of what the shortest jobs do. So those have their process group killed at
	// once, and share a sweep for anything else. Longer jobs wait for theirs.
	shortJob   = 100 * time.Millisecond
	sweepDelay = 100 * time.Millisecond
)

// A Tracker is safe for concurrent use.
type Tracker struct {
	logger   *slog.Logger
	ledger   *ledger
	execute  string
	interval time.Duration // between measurements
	wake     chan struct{}

	mu        sync.Mutex
	live      map[string]*Tree // by scratch directory; from before the launch until the end
	sessions  map[int]*Tree    // also those of ended trees, until they are seen empty
	waiting   []chan struct{}  // for the end of the next sweep
	scheduled time.Time        // when that is, or zero

	// For the sweeper alone.
	scanner  process.Scanner
	measured time.Time
}

// A Tree is the processes of one run.
type Tree struct {
	tracker *Tracker
	scratch string
	began   time.Duration // after the boot
	record  int           // in the ledger
	group   *cgroup.Group // or nil
	service bool          // it is the machine's own program, and no job

	// Under the tracker's lock.
	leader  int
	ended   bool
	members []int // as of the last sweep
	usage   Usage
	watch   *watch // or nil
}

// New kills whatever an earlier startd left running, and returns a tracker. The ledger is the file by which
// the next one will do the same, and execute is the directory of the scratch directories.
func New(ledgerPath, execute string, interval time.Duration, logger *slog.Logger) (*Tracker, error) {
	if err := process.AdoptOrphans(); err != nil {
		return nil, err
	}
	ledger, killed, err := openLedger(ledgerPath, execute)
	if err != nil {
		return nil, err
	}
	if killed > 0 {
		logger.Warn("killed what an earlier startd left running", "processes", killed)
	}
	t := &Tracker{
		logger: logger, ledger: ledger, execute: execute, interval: interval, wake: make(chan struct{}, 1),
		live: map[string]*Tree{}, sessions: map[int]*Tree{},
	}
	go t.sweeper()
	return t, nil
}

// Begin is called before a job is launched. Its group, if it has one, is released by [Tree.End].
func (t *Tracker) Begin(scratch string, group *cgroup.Group) *Tree {
	tree := &Tree{tracker: t, scratch: scratch, began: process.Uptime(), group: group}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live[scratch] = tree
	t.sweepWithin(t.interval)
	return tree
}

// Shelter is [Tracker.Begin] for a program of the machine's own, under a name that no other has. It may run for ever, so
// it is not measured, and it gives no cover to what a job has left behind.
func (t *Tracker) Shelter(name string) *Tree {
	tree := &Tree{tracker: t, scratch: name, began: process.Uptime(), service: true}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live[name] = tree
	return tree
}

// Launched names the job's first process, which leads its session.
func (tree *Tree) Launched(leader int) {
	t := tree.tracker
	var err error
	if tree.record, err = t.ledger.note(leader); err != nil {
		t.logger.Warn("a run is not on record, and could outlive a crash", "error", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	tree.leader, t.sessions[leader] = leader, tree
}

// Join counts another session, such as a visitor's shell, among the tree's processes. It is called before [Tree.End].
func (tree *Tree) Join(leader int) {
	t := tree.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions[leader] = tree
}

// End kills all that is left of the tree. With sure set, it returns only when none of that can run again.
func (tree *Tree) End(sure bool) {
	t := tree.tracker
	if tree.leader != 0 {
		process.KillGroup(tree.leader)
		defer t.ledger.erase(tree.record)
	}
	t.mu.Lock()
	tree.ended = true
	delete(t.live, tree.scratch)
	if tree.group != nil {
		// The cgroup has them all. The next routine sweep finds one that had the right to move out.
		if t.sessions[tree.leader] == tree {
			delete(t.sessions, tree.leader)
		}
		t.mu.Unlock()
		tree.Note(usageOf(tree.group.Release()))
		return
	}
	if !sure && process.Uptime()-tree.began < shortJob {
		t.sweepWithin(sweepDelay)
		t.mu.Unlock()
		return
	}
	t.mu.Unlock()
	t.Sweep()
}

// Sweep returns when everything that belongs to no live job has been killed.
func (t *Tracker) Sweep() {
	swept := make(chan struct{})
	t.mu.Lock()
	t.waiting = append(t.waiting, swept)
	t.sweepWithin(0)
	t.mu.Unlock()
	<-swept
}

func (t *Tracker) sweepWithin(delay time.Duration) {
	if due := time.Now().Add(delay); t.scheduled.IsZero() || due.Before(t.scheduled) {
		t.scheduled = due
		flow.Signal(t.wake)
	}
}
