package pilot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// carryOut reports whether the plan is now out of date: the manager has taken a roll, or a launch has failed.
func (c *Controller) carryOut(ctx context.Context, next plan.Plan, pilots []plan.Pilot) (acted bool, _ error) {
	// What has begun is finished, even after Ctrl-C.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), systemPatience)
	defer cancel()
	for _, name := range slices.Sorted(maps.Keys(next.Failed)) {
		c.say("%s failed: %s", name, next.Failed[name])
	}
	if c.blind == nil { // an old list lacks the pilots that were launched since, and they would seem to have gone
		c.clearAway(ctx, next.Cancel, pilots)
	}
	roll := &wire.Roll{Gone: next.Gone, Dead: next.Dead, Queued: c.dueForExtension(pilots)}
	for range next.Launch {
		roll.Fresh = append(roll.Fresh, c.NewName())
	}
	if len(roll.Gone)+len(roll.Dead)+len(roll.Queued)+len(roll.Fresh) == 0 {
		return false, nil
	}
	tokens, err := c.roster.ask(&wire.FleetReport{Roll: roll})
	if isRefusal(err) {
		c.planner.Refused(time.Now(), "the pool's manager: "+err.Error())
		return len(next.Launch) > 0, nil
	} else if err != nil {
		return false, err
	}
	if len(tokens) > 0 {
		c.launch(ctx, roll.Fresh, tokens, next.Launch)
	}
	return true, nil
}

// dueForExtension returns, every so often, the pilots whose invitations must not lapse while they wait to start.
func (c *Controller) dueForExtension(pilots []plan.Pilot) (names []string) {
	if time.Now().Before(c.nextExtension) {
		return nil
	}
	c.nextExtension = time.Now().Add(time.Duration(c.Terms.LifetimeSeconds) * time.Second / 3)
	for _, pilot := range pilots {
		if pilot.Enlisted && !pilot.Joined && pilot.Phase.Live() {
			names = append(names, pilot.Name)
		}
	}
	return names
}

func (c *Controller) launch(ctx context.Context, names, tokens []string, sizes []plan.Size) {
	orders := make([]Order, len(names))
	for i := range orders {
		orders[i] = Order{names[i], tokens[i], sizes[i]}
	}
	c.say("Starting %s.", describe(sizes))
	err := c.Backend.Launch(ctx, c.roster.latest.Tag, orders)
	c.hurry()
	c.list(ctx)
	if err == nil && c.blind == nil && !slices.ContainsFunc(c.listed, func(p plan.Pilot) bool { return p.Name == names[0] }) {
		err = fmt.Errorf("%s took %s, but does not list it; does the site change jobs' names, comments or labels?", c.Backend.System(), names[0])
	}
	if err != nil {
		c.planner.Refused(time.Now(), err.Error())
	}
}

// clearAway cancels pilots, and forgets those that have ended and are out of the pool.
func (c *Controller) clearAway(ctx context.Context, cancel []string, pilots []plan.Pilot) {
	done := map[string]plan.Phase{}
	var cancelled, forgotten []string
	for _, pilot := range pilots {
		phase, asked := c.done[pilot.Name]
		switch over := pilot.Phase == plan.Ended && !pilot.Enlisted || pilot.Phase == plan.Absent && !pilot.Online; {
		case !over && !slices.Contains(cancel, pilot.Name):
			continue
		case asked && phase == pilot.Phase:
		case over:
			forgotten = append(forgotten, pilot.Name)
		default:
			cancelled = append(cancelled, pilot.Name)
		}
		done[pilot.Name] = pilot.Phase
	}
	c.done = done
	if cancelled != nil {
		c.say("Cancelling %s that no job waits for, or that cannot join.", phrase.Count(len(cancelled), "pilot"))
		if err := c.Backend.Cancel(ctx, cancelled); err != nil {
			c.uncancelled = append(c.uncancelled, cancelled...)
			c.say("That failed, and will be tried again: %v", err)
		} else {
			c.hurry()
		}
	}
	if forgotten != nil {
		if err := c.Backend.Forget(ctx, forgotten); err != nil {
			c.say("What %s left cannot be removed: %v", phrase.List(forgotten), err)
		}
	}
}

// Remove cancels all the fleet's pilots, and returns how many there were. Those that work give their jobs back.
func (c *Controller) Remove(ctx context.Context) (count int, _ error) {
	err := c.Pool.Lead(ctx, false, func(ctx context.Context, stream pool.FleetStream) (err error) {
		if c.roster, err = openRoster(ctx, stream, c.Spec, c.Terms); err != nil {
			return err
		}
		if c.list(ctx); c.blind != nil {
			return c.blind
		}
		var alive, all []string
		roll := &wire.Roll{}
		for _, pilot := range c.roster.complete(c.listed) {
			all = append(all, pilot.Name)
			if pilot.Phase.Live() {
				alive = append(alive, pilot.Name)
			}
			if pilot.Dead {
				roll.Dead = append(roll.Dead, pilot.Name)
			} else if !pilot.Joined { // the others have yet to report their jobs
				roll.Gone = append(roll.Gone, pilot.Name)
			}
		}
		if _, err := c.roster.ask(&wire.FleetReport{Roll: roll}); err != nil {
			return fmt.Errorf("withdraw the invitations: %w", err)
		}
		if count = len(alive); count > 0 {
			err = c.Backend.Cancel(ctx, alive)
		}
		if err == nil && all != nil {
			err = c.Backend.Forget(ctx, all)
		}
		return err
	})
	return count, err
}
