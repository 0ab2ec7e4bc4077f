package testpool

import (
	"fmt"
	"os"
	"strings"
)

// PeakMemory returns the most resident bytes that any of the pool's live processes with one of the names has had.
func (p *Pool) PeakMemory(names ...string) (peak int64) {
	p.t.Helper()
	for _, m := range p.named(names...) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.Pid))
		_, value, _ := strings.Cut(string(status), "VmHWM:")
		var kB int64
		if _, err := fmt.Sscan(value, &kB); err == nil { // or else it has just ended
			peak = max(peak, kB<<10)
		}
	}
	if peak == 0 {
		p.t.Fatalf("the pool has no process named %v", names)
	}
	return peak
}
