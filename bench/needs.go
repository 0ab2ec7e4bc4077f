//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
)

// needs are what an event asks of a pool.
type needs struct {
	slots     int // free at once
	queued    int // jobs in one submit
	sameFiles bool
}

func needsOf(e event, size scale) needs {
	if e.needs == nil {
		return needs{slots: 1}
	}
	return e.needs(size.of(e))
}

// slotMB is the least memory that a job is given, whatever it asks for.
const slotMB = 128

// check returns a [lack] if the pool would never finish an event.
func (c *condor) check(n needs) error {
	for knob, want := range map[string]int{"MAX_JOBS_PER_SUBMISSION": n.queued, "MAX_JOBS_PER_OWNER": n.queued, "MAX_JOBS_RUNNING": n.slots} {
		if want <= 1 {
			continue
		}
		if limit, err := strconv.Atoi(c.knob(knob)); err == nil && limit < want {
			return lack(fmt.Sprintf("it needs a %s of %d, and the pool has %d; raise that, or lower --size", knob, want, limit))
		}
	}
	domain := ""
	if n.sameFiles {
		domain = c.knob("FILESYSTEM_DOMAIN")
	}
	// The slots of the last event may take a moment to show as free.
	for deadline := time.Now().Add(answerTime); ; flow.Pause(c.ctx, 250*time.Millisecond) {
		table, err := c.tool(c.ctx, "condor_status", "-af", "SlotType", "TotalSlotCpus", "TotalSlotMemory", "Activity", "FileSystemDomain")
		all, free := countSlots(table, domain)
		switch {
		case err != nil || free >= n.slots:
			return err
		case all == 0 && n.sameFiles:
			return lack("it needs a machine that has the submitter's files, and none is in the FILESYSTEM_DOMAIN " + domain)
		case all < n.slots || time.Now().After(deadline):
			return lack(fmt.Sprintf("it needs %d free slots, each a core and %d MB, and the pool has %d", n.slots, slotMB, free))
		}
	}
}

// knob returns a setting, or "" if there is none.
func (c *condor) knob(name string) string {
	value, err := c.tool(c.ctx, "condor_config_val", name)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(value)
}

// countSlots returns how many of the smallest jobs the machines of a file system domain, or with none all machines, can run at once:
// in all, and beside what they are running. The table has each slot's type, cores, memory, activity and domain.
func countSlots(table, domain string) (all, free int) {
	for line := range strings.Lines(table) {
		var kind, activity, its string
		var cores, memory float64
		if _, err := fmt.Sscan(line, &kind, &cores, &memory, &activity, &its); err != nil || domain != "" && !strings.EqualFold(its, domain) {
			continue
		}
		room := int(min(cores, memory/slotMB))
		switch kind {
		case "Static":
			room = 1
			fallthrough
		case "Partitionable":
			all, free = all+room, free+room
		}
		if kind != "Partitionable" && activity != "Idle" {
			free -= max(room, 1)
		}
	}
	return all, max(free, 0)
}
