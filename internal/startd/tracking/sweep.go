package tracking

import (
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/process"
)

func (t *Tracker) sweeper() {
	alarm := time.NewTimer(0)
	for {
		select {
		case <-t.wake:
		case <-alarm.C:
		}
		t.mu.Lock()
		due, waiting := t.scheduled, t.waiting
		if due.IsZero() || time.Until(due) > 0 {
			t.mu.Unlock()
			if !due.IsZero() {
				alarm.Reset(time.Until(due))
			}
			continue
		}
		t.scheduled, t.waiting = time.Time{}, nil
		for _, tree := range t.live {
			if !tree.service {
				t.sweepWithin(t.interval)
				break
			}
		}
		t.mu.Unlock()

		if _, err := process.KillAll(t.sweep); err != nil {
			t.logger.Error("cannot list processes", "error", err)
		}
		for _, swept := range waiting {
			close(swept)
		}
	}
}

// A view is the tracker's state as one sweep sees it, so that /proc is read without the lock.
type view struct {
	sessions map[int]*Tree
	live     map[string]*Tree
	execute  string
}

func (t *Tracker) view() view {
	t.mu.Lock()
	defer t.mu.Unlock()
	return view{maps.Clone(t.sessions), maps.Clone(t.live), t.execute}
}

// sweep returns the processes of ended jobs, and measures the others if that is due.
func (t *Tracker) sweep() (leftovers []int, _ error) {
	t.mu.Lock()
	before := maps.Clone(t.sessions)
	t.mu.Unlock()
	members, err := t.scanner.Scan(func(session int) bool { return before[session] != nil })
	if err != nil {
		return nil, err
	}
	// Taken after the listing, this has every job that was launched in time to be in it.
	now := t.view()

	occupied, found := map[int]*Tree{}, map[*Tree][]int{}
	measure := time.Since(t.measured) >= t.interval/2
	for _, member := range members {
		tree, doomed := now.judge(member)
		if tree != nil {
			occupied[member.Session] = tree
		}
		if doomed {
			leftovers = append(leftovers, member.Pid)
		} else if measure && tree != nil {
			found[tree] = append(found[tree], member.Pid)
		}
	}
	if measure {
		t.measured = time.Now()
		for _, tree := range now.live {
			if tree.group != nil { // which knows its own members, also where no scan finds any
				found[tree] = nil
			}
		}
	}
	t.remember(before, occupied, found)
	return leftovers, nil
}

// judge returns the job that a process belongs to, if that can be told, and whether the process should die.
func (v view) judge(member process.Member) (tree *Tree, doomed bool) {
	if tree = v.sessions[member.Session]; tree == nil {
		tree = v.sessions[member.Via]
	}
	if tree != nil {
		return tree, v.live[tree.scratch] != tree
	}
	status, alive := process.StatusOf(member.Pid)
	if !alive {
		return nil, false
	}
	// A job may have set the variable to anything, so it counts only as far as it could be true.
	scratch := process.Variable(member.Pid, ScratchVariable)
	if tree = v.live[scratch]; tree != nil && tree.couldHaveStarted(status) {
		return tree, false
	}
	if isScratch(v.execute, scratch) && tree == nil {
		return nil, true
	}
	for _, suspect := range v.live {
		// A service's first process is not known until its launch has returned.
		if suspect.couldHaveStarted(status) && (!suspect.service || !v.launched(suspect)) {
			return nil, false
		}
	}
	return nil, true
}

func (v view) launched(tree *Tree) bool {
	return slices.Contains(slices.Collect(maps.Values(v.sessions)), tree)
}

func (tree *Tree) couldHaveStarted(status process.Status) bool {
	const rounding = 10 * time.Millisecond
	return tree.began <= status.Started+rounding
}

func (t *Tracker) remember(scanned, occupied map[int]*Tree, found map[*Tree][]int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for session, tree := range scanned {
		// The number of an empty session may be given out again.
		if occupied[session] == nil && t.sessions[session] == tree && (tree.ended || session != tree.leader) {
			delete(t.sessions, session)
		}
	}
	for session, tree := range occupied {
		if t.sessions[session] == nil {
			t.sessions[session] = tree
		}
	}
	for tree, members := range found {
		tree.members = members
		tree.measureSoon()
	}
}
