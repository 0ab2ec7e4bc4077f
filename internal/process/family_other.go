//go:build !linux

package process

import (
	"os"
	"time"
)

// CanHandOver is whether a process can start a child for its parent to reap.
const CanHandOver = false

// AdoptOrphans does nothing here, so a process that leaves its job's group escapes.
func AdoptOrphans() error { return nil }

// Self returns a path that runs this program.
func Self() (string, error) { return os.Executable() }

// SetName does nothing here, where ps shows argv[0].
func SetName(string) {}

// A Scanner finds nothing here: without adoption, descendants cannot be told from other processes.
type Scanner struct{}

// Scan returns no processes.
func (*Scanner) Scan(func(session int) bool) ([]Member, error) { return nil, nil }

// All returns no processes.
func All() ([]Member, error) { return nil, nil }

// A Status is what the kernel says of a process.
type Status struct {
	Started time.Duration
	CPU     time.Duration
}

// StatusOf knows of no process.
func StatusOf(int) (Status, bool) { return Status{}, false }

// Variable knows of no process.
func Variable(int, string) string { return "" }

// Boot knows of no boot.
func Boot() string { return "" }

// Uptime returns the time of day, as the one clock here that is known to count time asleep.
func Uptime() time.Duration { return time.Duration(time.Now().UnixNano()) }

// Harden does nothing here.
func Harden() {}

// BusyTime is not known here.
func BusyTime() time.Duration { return 0 }
