package pilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// The system is asked so soon after a pilot was launched or has left, and then half as often each time.
	firstPoll = 500 * time.Millisecond
	// systemPatience bounds one call of the backend.
	systemPatience = 5 * time.Minute
)

// A Controller leads one fleet.
type Controller struct {
	Spec
	Terms   *wire.InviteRequest // of each pilot's invitation
	Poll    time.Duration       // the longest pause between two lists, while there are pilots
	Backend Backend
	Pool    *pool.Pool
	Say     func(format string, args ...any)

	planner *plan.Planner
	roster  *roster
	led     bool // a list of the pilots has been had

	listed         []plan.Pilot
	blind          error // why the latest try at a list failed
	pause          time.Duration
	nextList       time.Time
	nextExtension  time.Time
	online         map[string]bool
	done           map[string]plan.Phase // the phase in which each pilot was last cancelled or forgotten
	uncancelled    []string              // those for which that failed, to be tried again after the next list
	shown, printed *wire.Fleet
}

// Run keeps pilots for the waiting jobs until the context ends. It leaves them as they are, and returns how that is.
func (c *Controller) Run(ctx context.Context) (*wire.Fleet, error) {
	c.planner = plan.New(plan.Limits{Max: c.Max, Largest: c.Largest, Usable: c.usable(), Idle: c.Idle})
	for said := ""; ; flow.Pause(ctx, time.Second) {
		err := c.Pool.Lead(ctx, !c.led, func(ctx context.Context, stream pool.FleetStream) error {
			err := c.lead(ctx, stream)
			if c.led { // this keeps a pool that has been stopped from being started again
				return errors.New(status.Convert(err).Message())
			}
			return err
		})
		select {
		case <-ctx.Done():
			return c.lastStatus(), nil
		default:
		}
		switch {
		case !c.led:
			return nil, err
		case err.Error() != said || c.roster != nil:
			c.Say("Out of touch with the pool's manager, and trying again: %v", err)
		}
		said, c.roster = err.Error(), nil
	}
}

func (c *Controller) lead(ctx context.Context, stream pool.FleetStream) error {
	r, err := openRoster(ctx, stream, c.Spec, c.Terms)
	if err != nil {
		return err
	}
	c.roster, c.shown, c.nextExtension = r, nil, time.Time{}
	if c.hurry(); c.led {
		c.Say("In touch with the pool's manager again.")
	} else if c.list(ctx); c.blind != nil {
		return c.blind
	} else {
		c.led = true
		c.greet()
	}
	for ctx.Err() == nil {
		wake, err := c.turn(ctx)
		if err == nil {
			err = r.await(wake)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// hurry has the system asked soon.
func (c *Controller) hurry() {
	c.pause = min(firstPoll, c.Poll)
	c.nextList = time.Now().Add(c.pause)
}

func (c *Controller) list(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, systemPatience)
	defer cancel()
	listed, err := c.Backend.List(ctx, c.roster.latest.Tag)
	if c.blind = err; err == nil {
		c.listed = listed
		maps.DeleteFunc(c.done, func(name string, _ plan.Phase) bool { return slices.Contains(c.uncancelled, name) })
		c.uncancelled = nil
	}
	c.nextList, c.pause = time.Now().Add(c.pause), min(2*c.pause, c.Poll)
}

// turn does what is due, and returns when more will be, or zero if only news can tell.
func (c *Controller) turn(ctx context.Context) (wake time.Time, _ error) {
	if c.watching() && !time.Now().Before(c.nextList) {
		c.list(ctx)
	}
	c.roster.catchUp() // after the list, so that no pilot is seen to have ended before it is seen to have joined
	pilots := c.roster.complete(c.listed)
	c.noteComings(pilots)
	var next plan.Plan
	if c.blind == nil { // with no list, pilots could be doubled
		next = c.planner.Step(time.Now(), c.roster.work(), pilots)
	}
	acted, err := c.carryOut(ctx, next, pilots)
	if err != nil {
		return wake, err
	} else if acted {
		return time.Now(), nil
	}
	c.show(pilots)
	if !c.watching() {
		return next.Wake, nil
	}
	return slices.MinFunc([]time.Time{c.nextList, c.nextExtension, cmp.Or(next.Wake, c.nextList)}, time.Time.Compare), nil
}

// watching reports whether the system has anything to be asked about.
func (c *Controller) watching() bool {
	return c.blind != nil || len(c.roster.latest.Pilots) > 0 || slices.ContainsFunc(c.listed, func(p plan.Pilot) bool { return p.Phase != plan.Ended })
}

func (c *Controller) noteComings(pilots []plan.Pilot) {
	online := map[string]bool{}
	for _, pilot := range pilots {
		if pilot.Online {
			online[pilot.Name] = true
		} else if c.online[pilot.Name] {
			c.hurry()
		}
	}
	c.online = online
}

// carryOut reports whether it has launched anything, or tried to. The plan is then out of date.
func (c *Controller) carryOut(ctx context.Context, next plan.Plan, pilots []plan.Pilot) (acted bool, _ error) {
	// What has begun is finished, even after Ctrl-C.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), systemPatience)
	defer cancel()
	for _, name := range slices.Sorted(maps.Keys(next.Failed)) {
		c.Say("%s failed: %s", name, next.Failed[name])
	}
	c.clearAway(ctx, next.Cancel, pilots)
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
		return false, nil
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
		if pilot.Enlisted && !pilot.Joined && (pilot.Phase == plan.Queued || pilot.Phase == plan.Started) {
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
	c.Say("Starting %s.", describe(sizes))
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
	if c.done = done; cancelled != nil {
		c.Say("Cancelling %s that no job waits for, or that cannot join.", phrase.Count(len(cancelled), "pilot"))
		if err := c.Backend.Cancel(ctx, cancelled); err != nil {
			c.uncancelled = append(c.uncancelled, cancelled...)
			c.Say("That failed, and will be tried again: %v", err)
		} else {
			c.hurry()
		}
	}
	if forgotten != nil {
		if err := c.Backend.Forget(ctx, forgotten); err != nil {
			c.Say("What %s left cannot be removed: %v", phrase.List(forgotten), err)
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
			if all = append(all, pilot.Name); pilot.Phase == plan.Queued || pilot.Phase == plan.Started {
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
