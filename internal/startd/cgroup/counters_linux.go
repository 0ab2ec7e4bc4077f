package cgroup

import (
	"sync"

	"golang.org/x/sys/unix"
)

// counters reads a group's statistics. Opening those files costs more than reading them, so a group that serves one
// job after another keeps them open. It will not do for a list of processes, which v1 works out once for each opening.
type counters struct {
	mu   sync.Mutex
	kept map[string]int // descriptors by name, or nil while none are to be kept
}

func (c *counters) keepOpen() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kept == nil {
		c.kept = map[string]int{}
	}
}

func (c *counters) read(dir, name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	fd, open := c.kept[name]
	if !open && c.kept != nil {
		var err error
		if fd, err = openControl(dir, name); err != nil {
			return ""
		}
		c.kept[name], open = fd, true
	}
	if open {
		var text [4096]byte
		if n, err := unix.Pread(fd, text[:], 0); err == nil && n < len(text) {
			return string(text[:n])
		}
	}
	return read(dir, name)
}

func (c *counters) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, fd := range c.kept {
		unix.Close(fd)
	}
	c.kept = nil
}
