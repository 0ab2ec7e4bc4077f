package testpool

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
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

// ProcessorTime returns what the pool's live processes with one of the names have used.
func (p *Pool) ProcessorTime(names ...string) (total time.Duration) {
	p.t.Helper()
	for _, m := range p.named(names...) {
		times, err := (&process.Process{Pid: m.Pid}).Times()
		if err != nil {
			p.t.Fatal(err)
		}
		total += time.Duration((times.User + times.System) * float64(time.Second))
	}
	return total
}
