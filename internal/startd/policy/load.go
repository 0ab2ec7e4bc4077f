package policy

import (
	"math"
	"time"
)

// A Meter turns a count of processor time into the cores used over about the last minute. It forgets at the pace of
// the kernel's load average, so that the two can be compared.
type Meter struct {
	at             time.Time
	used           time.Duration
	cores, settled float64
}

// NewMeter returns a meter whose count is at used.
func NewMeter(now time.Time, used time.Duration) Meter { return Meter{at: now, used: used} }

// Assume sets the average for the time before the meter began.
func (m *Meter) Assume(cores float64) { m.cores, m.settled = cores, 1 }

// Note takes a new count. One that has gone back counts as no use.
func (m *Meter) Note(now time.Time, used time.Duration) {
	passed := now.Sub(m.at)
	if passed <= 0 {
		return
	}
	weight := 1 - math.Exp(-passed.Minutes())
	m.cores += weight * (float64(max(used-m.used, 0))/float64(passed) - m.cores)
	m.settled += weight * (1 - m.settled)
	m.at, m.used = now, used
}

// Load returns the average, in which the time before the meter began counts as idle unless assumed otherwise.
func (m *Meter) Load() float64 { return m.cores }

// Cores returns the average over the meter's own time.
func (m *Meter) Cores() float64 { return m.cores / max(m.settled, math.SmallestNonzeroFloat64) }

// JobsLoad returns the part of the machine's load that is its jobs'. The load counts threads that wait for a core, so it
// is divided as the processor time was. With no figure for all that, the jobs' load is the cores that they used.
func JobsLoad(total, jobsCores, allCores float64) float64 {
	if allCores <= 0 {
		return min(jobsCores, total)
	}
	return min(max(total*jobsCores/allCores, jobsCores), total)
}

// A Bearer is a slot, as far as load goes.
type Bearer struct {
	Cpus int64   // for a partitionable slot, those that are free
	Busy bool    // it has a job
	Used float64 // by that job, in cores

	// [Spread] sets these.
	Jobs, Owners float64
}

// Spread divides the load. The jobs' goes by what each uses. The rest is the owner's: it fills the cores that have no
// job first, so that it disturbs no more jobs than it must.
func Spread(total, jobs float64, slots []Bearer) {
	var used float64
	for _, s := range slots {
		used += s.Used
	}
	left, last := max(total-jobs, 0), -1
	for _, busy := range []bool{false, true} {
		for i := range slots {
			if s := &slots[i]; s.Busy == busy && s.Cpus > 0 {
				s.Owners = min(left, float64(s.Cpus))
				if left, last = left-s.Owners, i; used > 0 {
					s.Jobs = min(jobs*s.Used/used, jobs)
				}
			}
		}
	}
	if last >= 0 {
		slots[last].Owners += left
	}
}
