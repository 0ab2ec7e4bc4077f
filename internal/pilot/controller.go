package pilot

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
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
	Say     func(line string, pilots *wire.Fleet) // with how they stood when last heard of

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
	c.planner = plan.New(c.limits())
	for said := ""; ; flow.Pause(ctx, time.Second) {
		err := c.Pool.Lead(ctx, !c.led, func(ctx context.Context, stream pool.FleetStream) error {
			err := c.lead(ctx, stream)
			if c.led { // this keeps a pool that has been stopped from being started again
				return errors.New(status.Convert(err).Message())
			}
			return err
		})
		switch {
		case ctx.Err() != nil:
			return c.lastStatus(), nil //nolint:nilerr // being stopped is how it ends well
		case !c.led:
			return nil, err
		case err.Error() != said || c.roster != nil:
			c.say("Out of touch with the pool's manager, and trying again: %v", err)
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
	c.hurry()
	if c.led {
		c.say("In touch with the pool's manager again.")
	} else {
		c.list(ctx)
		if c.blind != nil {
			return c.blind
		}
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
