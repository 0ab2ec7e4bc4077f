package agent

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
)

// A gauge measures an engine's container from inside, since it is in none of the startd's cgroups.
type gauge struct {
	mu     sync.Mutex
	sample func(pids []int) tracking.Usage
	events string // the file that counts the kills of the container's own cgroup, or ""
}

func newGauge(limitKB int64) *gauge {
	g := &gauge{sample: tracking.Sampler(limitKB)}
	for limit, events := range map[string]string{"memory.max": "memory.events", "memory/memory.limit_in_bytes": "memory/memory.oom_control"} {
		const root = "/sys/fs/cgroup/"
		if text, _ := os.ReadFile(root + limit); strings.TrimSpace(string(text)) == strconv.FormatInt(limitKB<<10, 10) {
			g.events = root + events
		}
	}
	return g
}

func (g *gauge) read() *tracking.Usage {
	g.mu.Lock()
	defer g.mu.Unlock()
	usage := g.sample(others())
	events, _ := os.ReadFile(g.events) // with none, the limit rests on the samples
	for line := range strings.Lines(string(events)) {
		if count, ok := strings.CutPrefix(strings.TrimSpace(line), "oom_kill "); ok && count != "0" {
			usage.Killed, usage.AtLimit = true, true
		}
	}
	return &usage
}

func (k *keeper) keepMeasuring() {
	for range time.Tick(k.Polling) {
		k.report(Report{Usage: k.gauge.read()})
	}
}
