package policy

import (
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A Drain empties a machine, and keeps it empty.
type Drain struct {
	ID, Reason string
	Haste      Haste
	// Start, if there is one, picks the jobs that may use idle slots until the last of the others is evicted.
	Start *classad.Expr
}

// An Occupant is what a drain needs to know of a job.
type Occupant struct {
	Cpus               int64
	Ran                time.Duration
	Retirement, Vacate time.Duration // that it has left, and would get
	Latecomer          bool          // it started during the drain
	Leaving            bool          // it has been asked to end
}

// A Progress is how far a drain has come.
type Progress struct {
	// Retirement is the longest that any job has left. They all get it, since their slots would only stand idle.
	Retirement time.Duration
	Open       bool  // to the jobs that the drain's START picks
	Phase      Phase // of the slots that are empty
}

// Progress takes all the jobs on the machine.
func (d *Drain) Progress(jobs []Occupant) Progress {
	p := Progress{Phase: Drained}
	for _, o := range jobs {
		if p.Phase = Draining; !o.Latecomer && !o.Leaving {
			p.Retirement, p.Open = max(p.Retirement, o.Retirement), d.Start != nil && d.Haste == Graceful
		}
	}
	return p
}

// Notice returns what a job is told, or false if it is left alone for now.
func (d *Drain) Notice(p Progress, latecomer bool) (Notice, bool) {
	return Notice{Code: job.VacateDraining, Haste: d.Haste, Why: "The machine is being drained: " + d.Reason}, !latecomer || !p.Open
}

// Drains is a machine's present drain, and what it has lost to all so far.
type Drains struct {
	Current        *Drain // or nil
	began, ended   time.Time
	badput, unused float64 // in core-seconds
	idle           int64   // cores, since counted
	counted        time.Time
}

// Begin starts a drain.
func (d *Drains) Begin(now time.Time, drain *Drain) { d.Current, d.began = drain, now }

// End ends it.
func (d *Drains) End(now time.Time) {
	d.Idle(now, 0)
	d.Current, d.ended = nil, now
}

// Idle notes how many cores the drain keeps unused from now on.
func (d *Drains) Idle(now time.Time, cores int64) {
	d.unused += float64(d.idle) * now.Sub(d.counted).Seconds()
	d.idle, d.counted = cores, now
}

// Evicted counts a job's work as lost.
func (d *Drains) Evicted(cpus int64, ran time.Duration) { d.badput += float64(cpus) * ran.Seconds() }

// Describe sets the machine's attributes about drains, among them what one would cost now.
func (d *Drains) Describe(now time.Time, jobs []Occupant, ad *job.Changes) {
	if d.Current != nil {
		ad.Bool("Draining", true)
		ad.Text("DrainReason", d.Current.Reason)
		ad.Text("DrainingRequestId", d.Current.ID)
	}
	if !d.began.IsZero() {
		d.Idle(now, d.idle)
		ad.Int("LastDrainStartTime", d.began.Unix())
		ad.Int("TotalMachineDrainingBadput", int64(d.badput))
		ad.Int("TotalMachineDrainingUnclaimedTime", int64(d.unused))
	}
	if !d.ended.IsZero() {
		ad.Int("LastDrainStopTime", d.ended.Unix())
	}
	var retirement time.Duration
	for _, o := range jobs {
		retirement = max(retirement, o.Retirement)
	}
	estimate := func(kind string, retirement time.Duration) {
		var longest time.Duration
		var badput int64
		for _, o := range jobs {
			left := max(retirement, o.Vacate)
			longest, badput = max(longest, left), badput+o.Cpus*seconds(o.Ran+left)
		}
		ad.Int("ExpectedMachine"+kind+"DrainingCompletion", now.Add(longest).Unix())
		ad.Int("ExpectedMachine"+kind+"DrainingBadput", badput)
	}
	estimate("Graceful", retirement)
	estimate("Quick", 0)
}
