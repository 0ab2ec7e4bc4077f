package tracking

import "github.com/kuntur-htc/kuntur/internal/process"

// Freeze stops or continues every process of the tree, and returns how many there were.
func (tree *Tree) Freeze(frozen bool) int {
	const mostPasses = 100
	reached := map[int]bool{}
	// A process may start another before it is stopped, so the passes go on until one finds nothing new.
	for pass, before := 0, -1; len(reached) > before && pass < mostPasses && (frozen || pass == 0); pass++ {
		before = len(reached)
		for _, pid := range tree.processes() {
			if !reached[pid] && process.Freeze(pid, frozen) {
				reached[pid] = true
			}
		}
	}
	return len(reached)
}

func (tree *Tree) processes() (pids []int) {
	if tree.group != nil {
		return tree.group.Members()
	}
	now := tree.tracker.view()
	members, _ := new(process.Scanner).Scan(func(session int) bool { return now.sessions[session] != nil }) // the sweeper reports a failure
	for _, member := range members {
		if owner, _ := now.judge(member); owner == tree {
			pids = append(pids, member.Pid)
		}
	}
	return pids
}
