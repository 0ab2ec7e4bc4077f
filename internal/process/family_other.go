//go:build !linux

package process

import (
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// AdoptOrphans does nothing here. On macOS, a process that leaves its job's group escapes.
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

// Variable knows of no process.
func Variable(int, string) string { return "" }

// Boot knows of no boot.
func Boot() string { return "" }

// Harden does nothing here.
func Harden() {}

// BusyTime returns the processor time that all programs and the kernel have used since the boot.
func BusyTime() time.Duration {
	times, err := cpu.Times(false)
	if err != nil || len(times) == 0 {
		return 0
	}
	return time.Duration((times[0].User + times[0].Nice + times[0].System) * float64(time.Second))
}
