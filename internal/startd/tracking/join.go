package tracking

// Join counts another session, such as a visitor's shell, among the tree's processes. It is called before [Tree.End].
func (tree *Tree) Join(leader int) {
	t := tree.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions[leader] = tree
}
