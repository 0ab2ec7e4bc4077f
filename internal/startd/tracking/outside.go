package tracking

// Sampler returns what measures processes that no tracker can see, for a process that can. It is for one goroutine at a time.
func Sampler(limitKB int64) func(pids []int) Usage {
	return (&sampler{limitKB: limitKB, read: residentOf, share: proportionalKB}).sample
}

// Note counts such a measurement as the tree's, and returns the most that has been seen.
func (tree *Tree) Note(seen Usage) Usage { return tree.note(seen) }
