// Package plan decides which pilots to start and to cancel. It touches no disk, clock or network.
//
//	plan.go      what goes in and comes out; start at [Planner.Step]
//	pack.go      how waiting jobs are fitted into pilots
//	setbacks.go  pilots that fail, and jobs that pilots pass over
//	crashes.go   jobs that bring down their pilots
//
// A planner remembers only what it cannot be told again, so a new one carries on with the pilots that are there.
package plan

import (
	"cmp"
	"slices"
	"time"
)

// A Size is what a job needs or a pilot offers. Memory is in MiB.
type Size struct{ Cpus, Memory, GPUs int64 }

// Limits are what the user allows.
type Limits struct {
	Max     int
	Largest Size
	Usable  time.Duration // of a pilot's time, for jobs
	Idle    time.Duration // after which a pilot leaves
}

// Work is some waiting jobs that are alike, and that the largest pilot could run.
type Work struct {
	Key string // the same for such jobs at any time
	Size
	Runtime time.Duration // that a pilot must have left
	Count   int64
}

// A Phase is where a pilot is, as Slurm or Kubernetes sees it.
type Phase int

// The phases.
const (
	Absent Phase = iota // only the pool knows of it
	Queued
	Started
	Ended
)

// Live reports whether a pilot has a place in the system, in its queue or on a node.
func (p Phase) Live() bool { return p == Queued || p == Started }

// A Pilot is what is known of one.
type Pilot struct {
	Name string

	// From Slurm or Kubernetes:
	Size
	Phase    Phase
	Reason   string // why it is queued, or how it failed
	Dead     bool   // its processes are known to have ended
	Stranded bool   // it can never start, as when it was launched only in part

	// From the pool:
	Enlisted        bool // it has an invitation, or has used it
	Joined          bool
	Served          bool // it has been online
	Online, Claimed bool
	Free            Size      // while it is online
	Deadline        time.Time // likewise
}

// A Plan is what to do now.
type Plan struct {
	Launch []Size
	Cancel []string
	// These are put out of the pool. The processes of the dead are known to have ended.
	Gone, Dead []string
	// Failed are those among them that did not end well, with the cause.
	Failed map[string]string
	Wake   time.Time // when time alone could change the plan, or zero
}

func (p *Plan) wakeAt(moment time.Time) {
	if p.Wake.IsZero() || moment.Before(p.Wake) {
		p.Wake = moment
	}
}

// reached reports whether a moment has come, and otherwise has the plan made again then.
func (p *Plan) reached(now, moment time.Time) bool {
	if now.Before(moment) {
		p.wakeAt(moment)
	}
	return !now.Before(moment)
}

const (
	// JoinPatience is how long a pilot that has started may take to come online.
	JoinPatience = 5 * time.Minute
	// farewell lets a pilot that may still be alive report its jobs before it is put out of the pool.
	farewell = 30 * time.Second
)

// A Planner is not safe for concurrent use.
type Planner struct {
	Limits
	Backoff
	pilots  map[string]*record
	work    map[string]*history
	surplus time.Time // since when some queued pilots have not been needed

	suspicions map[string]*suspicion // by the key of the work
}

// A record is what has been seen of a pilot.
type record struct {
	seen, started, over time.Time // when it was first seen at all, and so
	vacant              time.Time // since when it has been online with no claim, or zero
	last                Pilot     // as it was then
	served, worked      bool      // it has been online; it has had a claim
	awaited             bool      // it has been seen in the system before it had joined
	cancelled, judged   bool
	took                map[string]int64 // the work that it may have started, and how much of each waited before
}

// New returns a planner that has seen nothing.
func New(limits Limits) *Planner {
	return &Planner{Limits: limits, pilots: map[string]*record{}, work: map[string]*history{}, suspicions: map[string]*suspicion{}}
}

// Step takes all the work that waits and all the pilots, the oldest first. What it plans is planned again until it has happened.
func (p *Planner) Step(now time.Time, work []Work, pilots []Pilot) Plan {
	plan := Plan{Failed: map[string]string{}}
	p.noteTaken(now, work, pilots)
	p.noteWork(now, work)
	var alive []Pilot
	records := make(map[string]*record, len(pilots))
	for _, pilot := range pilots {
		r := cmp.Or(p.pilots[pilot.Name], &record{seen: now})
		records[pilot.Name] = r
		p.observe(now, r, pilot, work)
		if p.follow(now, r, pilot, &plan) {
			alive = append(alive, pilot)
		}
	}
	p.pilots = records
	p.provide(now, work, alive, &plan)
	return plan
}

func (p *Planner) observe(now time.Time, r *record, pilot Pilot, work []Work) {
	if pilot.Claimed && !r.worked {
		r.worked, p.Backoff = true, Backoff{}
	}
	r.awaited = r.awaited || !pilot.Joined && pilot.Phase.Live()
	r.served = r.served || pilot.Online || pilot.Served
	switch {
	case pilot.Online && !pilot.Claimed:
		r.vacant, r.last = cmp.Or(r.vacant, now), pilot
		return
	case !pilot.Online && !r.vacant.IsZero():
		p.notePassedOver(now, r, work)
	}
	r.vacant = time.Time{}
}

// follow plans the end of a pilot that has reached it, and reports whether the pilot still takes up a place.
func (p *Planner) follow(now time.Time, r *record, pilot Pilot, plan *Plan) (alive bool) {
	fail := func(cause string) {
		if !r.judged && !r.cancelled {
			plan.Failed[pilot.Name] = cause
			p.fail(now, r.seen, cause)
		}
		r.judged = true
	}
	switch {
	case pilot.Online:
		r.over = time.Time{}
		return true
	case !pilot.Phase.Live():
		if !pilot.Enlisted {
			return false // it has been dealt with
		}
		cause := r.failure(pilot)
		p.judgeTaken(now, r, cause)
		if cause != "" {
			fail(cause)
		}
		r.over = cmp.Or(r.over, now)
		if pilot.Dead {
			plan.Dead = append(plan.Dead, pilot.Name)
		} else if !pilot.Joined || plan.reached(now, r.over.Add(farewell)) {
			plan.Gone = append(plan.Gone, pilot.Name)
		}
		return false
	case !pilot.Enlisted || pilot.Stranded && !pilot.Joined:
		r.cancelled = true
	case pilot.Phase == Started && !pilot.Joined:
		if r.started = cmp.Or(r.started, now); plan.reached(now, r.started.Add(JoinPatience)) {
			fail("it started, and had not joined the pool " + JoinPatience.String() + " later")
			r.cancelled = true
		}
	}
	if r.cancelled && (!pilot.Joined || !pilot.Enlisted) {
		plan.Cancel = append(plan.Cancel, pilot.Name)
	}
	return true
}

// failure returns how a pilot that is no longer there has failed, or "".
func (r *record) failure(pilot Pilot) string {
	switch {
	case pilot.Reason != "":
		return pilot.Reason
	case !pilot.Joined && pilot.Phase == Ended:
		return "it ended without joining the pool"
	case !r.awaited || r.served:
		return ""
	case pilot.Joined:
		return "it joined the pool, but never offered its slots; see the manager's log"
	}
	return "it was removed from the cluster before it had started"
}

// provide launches pilots for the work that those that are there have no room for, and cancels queued ones that get none.
func (p *Planner) provide(now time.Time, work []Work, alive []Pilot, plan *Plan) {
	left := p.wanted(now, work, plan)
	slices.SortStableFunc(alive, func(a, b Pilot) int { return cmp.Compare(b.progress(), a.progress()) })
	var unneeded []string
	untried := 0
	for place, pilot := range alive {
		switch r := p.pilots[pilot.Name]; {
		case pilot.Online:
			left.fill(pilot.Free, pilot.Deadline.Sub(now))
		case r.cancelled || r.served:
		default:
			untried++
			if taken := left.fill(pilot.Size, p.Usable); (taken == Size{} || place >= p.Max) && pilot.progress() == 0 {
				unneeded = append(unneeded, pilot.Name)
			}
		}
	}
	// A place in a queue is worth keeping across a lull, as between two stages of a workflow.
	if unneeded == nil {
		p.surplus = time.Time{}
	} else if p.surplus = cmp.Or(p.surplus, now); plan.reached(now, p.surplus.Add(p.Idle)) {
		for _, name := range unneeded {
			p.pilots[name].cancelled = true
		}
		plan.Cancel = append(plan.Cancel, unneeded...)
	}
	left = slices.DeleteFunc(left, func(w Work) bool { return w.Count == 0 })
	switch room := p.Max - len(alive); {
	case p.Failures == 0:
		plan.Launch = left.pilots(room, p.Largest, p.Usable)
	case len(left) > 0 && room > 0 && untried == 0 && plan.reached(now, p.Retry):
		// One at a time, and for each kind of job in its turn, since the cluster may refuse only some sizes.
		turn := p.Failures % len(left)
		plan.Launch = left[turn:turn+1].pilots(1, p.Largest, p.Usable)
	}
}

func (p Pilot) progress() int {
	switch {
	case p.Online:
		return 2
	case p.Joined || p.Phase == Started:
		return 1
	}
	return 0
}
