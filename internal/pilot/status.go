package pilot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const maxNotes = 5

func (c *Controller) say(format string, args ...any) {
	c.Say(fmt.Sprintf(format, args...), c.lastStatus())
}

func (c *Controller) greet() {
	whose := "the pool's jobs"
	if user := c.roster.latest.Serves; user != "" {
		whose = "the jobs of " + user
	}
	c.say("Keeping up to %s on %s for %s, until Ctrl-C.", phrase.Count(c.Max, "pilot"), c.Backend.System(), whose)
	if f := c.status(c.roster.complete(c.listed)); f.Queued+f.Starting+f.Working > 0 {
		c.say("Adopted %s.", phrase.Count(f.Queued+f.Starting+f.Working, "pilot"))
	}
}

// show tells the manager and the user what has changed.
func (c *Controller) show(pilots []plan.Pilot) {
	now := c.status(pilots)
	if !proto.Equal(now, c.shown) {
		c.shown = now
		c.roster.tell(&wire.FleetReport{Fleet: now})
	}
	before := cmp.Or(c.printed, &wire.Fleet{Max: now.Max})
	c.printed = now
	if why.FleetState(now) != why.FleetState(before) {
		c.say("Pilots: %s.", why.FleetState(now))
	}
	if now.Failures > 0 && (now.Failures != before.Failures || c.blind != nil && now.Failure != before.Failure) {
		c.say("%s", why.FleetFailure(now, time.Now()))
	}
	for _, note := range slices.Concat(now.Notes, now.PassedOver) {
		if !slices.Contains(before.Notes, note) && !slices.Contains(before.PassedOver, note) {
			c.say("%s", note)
		}
	}
}

// lastStatus is as late as can be known without asking anyone.
func (c *Controller) lastStatus() *wire.Fleet {
	if c.roster == nil {
		return c.printed
	}
	return c.status(c.roster.complete(c.listed))
}

func (c *Controller) status(pilots []plan.Pilot) *wire.Fleet {
	f := &wire.Fleet{System: c.Backend.System(), Max: int64(c.Max), Model: string(c.model())}
	for _, pilot := range pilots {
		switch {
		case pilot.Online:
			f.Working++
		case pilot.Phase == plan.Queued && !pilot.Joined:
			f.Queued, f.QueueReason = f.Queued+1, cmp.Or(f.QueueReason, lastWords(pilot.Reason))
		case pilot.Phase == plan.Started && pilot.Enlisted && !pilot.Joined:
			f.Starting++
		}
	}
	if b := c.planner.Backoff; c.blind != nil {
		f.Failures, f.Failure = 1, "no list of the pilots can be had: "+lastWords(c.blind.Error())
	} else if b.Failures > 0 {
		f.Failures, f.Failure, f.Retry = int64(b.Failures), fmt.Sprintf("%.1000s", b.Cause), b.Retry.Unix()+1
	}
	if cause, remedy := why.PilotMisfit(f.QueueReason); cause != "" {
		f.Notes = append(f.Notes, fmt.Sprintf("The queued pilots cannot start: %s. %s.", cause, remedy))
	}
	for _, kind := range c.roster.latest.Kinds {
		l := c.roster.lots[kind.Id]
		if strikes := c.planner.Strikes(l.Key); l.obstacle != "" && len(f.Notes) < maxNotes {
			f.Notes = append(f.Notes, fmt.Sprintf("No pilot is started for job %v or those like it: %s.", l.first, l.obstacle))
		} else if crashes := c.planner.Crashes(l.Key); crashes > plan.FreeCrashes && len(f.PassedOver) < maxNotes {
			f.PassedOver = append(f.PassedOver, broughtDown(l, crashes))
		} else if strikes > 0 && len(f.PassedOver) < maxNotes {
			f.PassedOver = append(f.PassedOver, passedOver(l, strikes))
		}
	}
	return f
}

func passedOver(l *lot, strikes int) string {
	next := "One more will be tried"
	if strikes >= plan.MaxStrikes {
		next = "No more are started for them"
	}
	return fmt.Sprintf("Pilots have come and left without taking job %v or those like it (%s). %s.", l.first, phrase.Count(strikes, "time"), next)
}

func broughtDown(l *lot, crashes int) string {
	next := "The next is put off"
	if crashes >= plan.MaxCrashes {
		next = "No more are started for them until this command is run again"
	}
	return fmt.Sprintf("%d pilots in a row have failed after taking job %v or those like it, which may use more memory than they request. %s.", crashes, l.first, next)
}

// describe says how many pilots there are of each size.
func describe(sizes []plan.Size) string {
	var parts []string
	for len(sizes) > 0 {
		size, count := sizes[0], 1
		for count < len(sizes) && sizes[count] == size {
			count++
		}
		has := []string{phrase.Count(size.Cpus, "core"), fmt.Sprintf("%d MiB", size.Memory)}
		if size.GPUs > 0 {
			has = append(has, phrase.Count(size.GPUs, "GPU"))
		}
		parts, sizes = append(parts, phrase.Count(count, "pilot")+" with "+phrase.List(has)), sizes[count:]
	}
	return strings.Join(parts, "; ")
}
