package tracking

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/cgroup"
)

// Usage is the most that a tree has been seen to use.
type Usage struct {
	CPU      time.Duration
	PeakKB   int64 // in memory or in swap, without the page cache
	MappedKB int64 // of the page cache, mapped into its processes
	// Killed is whether the kernel killed a process for lack of memory, and AtLimit whether the job's own limit was why.
	// Only a cgroup can tell.
	Killed, AtLimit bool
}

func usageOf(counted cgroup.Usage) Usage {
	return Usage{counted.CPU, counted.MemoryKB, counted.MappedKB, counted.Killed, counted.AtLimit}
}

// Usage returns what has been measured. After [Tree.End] it is final.
func (tree *Tree) Usage() Usage {
	tree.tracker.mu.Lock()
	defer tree.tracker.mu.Unlock()
	return tree.usage
}

// Note counts a measurement as the tree's, and returns the most that has been seen.
func (tree *Tree) Note(seen Usage) Usage {
	tree.tracker.mu.Lock()
	defer tree.tracker.mu.Unlock()
	u := &tree.usage
	u.CPU, u.PeakKB, u.MappedKB = max(u.CPU, seen.CPU), max(u.PeakKB, seen.PeakKB), max(u.MappedKB, seen.MappedKB)
	u.Killed, u.AtLimit = u.Killed || seen.Killed, u.AtLimit || seen.AtLimit
	return *u
}

// A watch is the measuring of one tree.
type watch struct {
	sample func(pids []int) Usage
	ctx    context.Context
	seen   func(Usage)
	busy   atomic.Bool
}

// Watch has the tree measured at the tracker's interval, and seen called each time, until the context ends.
// It takes extra care over a reading above limitKB, unless that is 0.
func (tree *Tree) Watch(ctx context.Context, limitKB int64, seen func(Usage)) {
	tree.tracker.mu.Lock()
	defer tree.tracker.mu.Unlock()
	tree.watch = &watch{sample: Sampler(limitKB), ctx: ctx, seen: seen}
	if tree.members != nil || tree.group != nil {
		tree.measureSoon()
	}
}

// measureSoon is called with the tracker's lock held. A measurement can block for as long as the job does, so each has a goroutine.
func (tree *Tree) measureSoon() {
	w, members := tree.watch, tree.members
	if w == nil || w.ctx.Err() != nil || w.busy.Swap(true) {
		return
	}
	go func() {
		defer w.busy.Store(false)
		var now Usage
		if tree.group != nil {
			now = usageOf(tree.group.Usage())
		} else {
			now = w.sample(members)
		}
		if w.ctx.Err() == nil { // or the group may be another job's by now
			w.seen(tree.Note(now))
		}
	}()
}

// resident is what one process has in memory, whether or not others have the same pages.
type resident struct{ ownKB, mappedKB int64 }

// A sampler measures processes that have no cgroup.
type sampler struct {
	limitKB int64
	read    func(pid int) resident
	share   func(pid int) (kb int64, known bool) // with each shared page divided among those that have it

	peakKB int64
	rested time.Time // when shares may be read again without need
}

// Sampler returns what measures processes that have no cgroup, or one that is out of reach. It is for one goroutine at a time.
func Sampler(limitKB int64) func(pids []int) Usage {
	return (&sampler{limitKB: limitKB, read: residentOf, share: proportionalKB}).sample
}

const (
	// Shares take a walk of the page tables, which gets at most one part in this many of the time.
	shareThrift = 50
	// Shares count twice while a process is between vfork and exec, or if one ends during the reading.
	secondLook = 50 * time.Millisecond
)

func (s *sampler) sample(pids []int) (usage Usage) {
	var totalKB, largestKB int64
	for _, pid := range pids {
		status, _ := process.StatusOf(pid)
		has := s.read(pid)
		usage.CPU, usage.MappedKB = usage.CPU+status.CPU, max(usage.MappedKB, has.mappedKB)
		totalKB, largestKB = totalKB+has.ownKB, max(largestKB, has.ownKB)
	}
	// The truth lies between the largest process and the sum, in which forked workers count their parent's pages again.
	s.peakKB = max(s.peakKB, largestKB)
	if totalKB > s.peakKB && (s.over(totalKB) || !time.Now().Before(s.rested)) {
		began := time.Now()
		kb := s.shares(pids)
		s.rested = time.Now().Add(shareThrift * time.Since(began))
		if kb > s.peakKB {
			time.Sleep(secondLook)
			s.peakKB = max(s.peakKB, min(kb, s.shares(pids)))
		}
	}
	usage.PeakKB = s.peakKB
	return usage
}

func (s *sampler) over(kb int64) bool { return s.limitKB > 0 && kb > s.limitKB }

func (s *sampler) shares(pids []int) (totalKB int64) {
	for _, pid := range pids {
		kb, known := s.share(pid)
		if !known {
			kb = s.read(pid).ownKB
		}
		totalKB += kb
	}
	return totalKB
}
