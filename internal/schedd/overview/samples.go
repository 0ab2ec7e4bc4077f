package overview

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

const mostSamples = 360

// A series has the last hour finely and the last week coarsely. Only commits add to it, so it needs no timer.
type series struct {
	began int64
	rings [2]ring
}

// A ring has a sample for each step in which something happened, and one from before its reach.
type ring struct {
	step, reach int64
	samples     []sample
}

type sample struct {
	began int64
	tally // the first three at its end, and the others during it
}

func newSeries(now time.Time) series {
	return series{now.Unix(), [2]ring{{step: 1, reach: 3600}, {step: 60, reach: 7 * 24 * 3600}}}
}

func (s *sample) take(later tally) {
	later[done], later[failed], later[removed] = later[done]+s.tally[done], later[failed]+s.tally[failed], later[removed]+s.tally[removed]
	s.tally = later
}

func (s *series) add(now time.Time, counts tally) {
	for i := range s.rings {
		r := &s.rings[i]
		began := now.Unix() / r.step * r.step
		if len(r.samples) == 0 || r.samples[len(r.samples)-1].began < began {
			r.samples = append(r.samples, sample{began: began})
		}
		r.samples[len(r.samples)-1].take(counts)
		for len(r.samples) > 1 && r.samples[1].began < began-r.reach {
			r.samples = r.samples[1:]
		}
	}
}

// Samples returns the queue over the last so many seconds, or over the schedd's life if that is shorter.
func (o *Overview) Samples(now time.Time, span int64) *wire.SampleList {
	r := o.series.rings[0]
	if span = max(min(span, now.Unix()-o.series.began+1), 1); span > r.reach {
		r = o.series.rings[1]
	}
	span = min(span, r.reach)
	list := &wire.SampleList{StepSeconds: ((span-1)/(mostSamples*r.step) + 1) * r.step}
	step, rest := list.StepSeconds, r.samples
	last := now.Unix() / step * step
	var current sample
	for began := last - (span-1)/step*step; began <= last; began += step {
		current.tally[done], current.tally[failed], current.tally[removed] = 0, 0, 0
		for ; len(rest) > 0 && (rest[0].began < began+step || began == last); rest = rest[1:] {
			if rest[0].began < began {
				copy(current.tally[:done], rest[0].tally[:])
			} else {
				current.take(rest[0].tally)
			}
		}
		t := current.tally
		list.Samples = append(list.Samples, &wire.QueueSample{
			Began: began, Idle: int64(t[idle]), Running: int64(t[running]), Held: int64(t[held]), Done: int64(t[done]), Failed: int64(t[failed] + t[removed]),
		})
	}
	return list
}
