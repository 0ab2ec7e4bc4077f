package process

// lendSlack does nothing, since a thread has no timer slack here.
func lendSlack(Program) (undo func()) { return func() {} }
