package process

// LimitDescriptors does nothing here, where there is no such limit.
func LimitDescriptors(int64) error { return nil }
