package process

import "os"

// LimitDescriptors does nothing here, where there is no such limit.
func LimitDescriptors(int64) error { return nil }

// Replace is not possible here.
func Replace(string, []string, *os.File) error { return errNoPool }
