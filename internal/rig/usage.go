package rig

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// PeakMemory returns the most resident bytes that the process has had.
func (m Member) PeakMemory() (int64, error) { return m.kilobytes("status", "VmHWM") }

// ResidentMemory returns the bytes that it has resident now.
func (m Member) ResidentMemory() (int64, error) { return m.kilobytes("status", "VmRSS") }

// ProportionalMemory returns its resident bytes, with each page divided among the processes that share it.
// So these can be added up.
func (m Member) ProportionalMemory() (int64, error) { return m.kilobytes("smaps_rollup", "Pss") }

func (m Member) kilobytes(file, field string) (int64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", m.Pid, file))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(text), "\n"+field+":")
	var kB int64
	if _, err := fmt.Sscan(value, &kB); err != nil {
		return 0, fmt.Errorf("%s has just ended: %w", m.Name, os.ErrProcessDone)
	}
	return kB << 10, nil
}

// ProcessorTime returns what the process has used, without its children.
func (m Member) ProcessorTime() (time.Duration, error) {
	times, err := m.Times()
	if err != nil {
		return 0, err
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), nil
}
