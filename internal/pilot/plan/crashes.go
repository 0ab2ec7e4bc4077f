package plan

import (
	"cmp"
	"maps"
	"strings"
	"time"
)

const (
	// FreeCrashes is how many pilots may fail under some jobs before the next is put off.
	FreeCrashes = 2
	// MaxCrashes is how many may before none is started for them.
	MaxCrashes = 5
)

// A suspicion is of work that may bring down the pilots that run it. It outlasts the work's history, which ends when the last job starts.
type suspicion struct {
	crashes         int
	fewest          int64 // jobs that waited before any of those pilots took one
	crashed, waited time.Time
}

// noteTaken credits the jobs that have stopped waiting to every pilot that could have them. It comes before [Planner.noteWork].
func (p *Planner) noteTaken(now time.Time, work []Work, pilots []Pilot) {
	waiting := make(map[string]int64, len(work))
	for _, w := range work {
		waiting[w.Key] = w.Count
		if s := p.suspicions[w.Key]; s != nil {
			s.waited = now
		}
	}
	for key, h := range p.work {
		if waiting[key] >= h.count {
			continue
		}
		for _, pilot := range pilots {
			// The system is asked only now and then, so a pilot may be at work while it still counts as queued.
			if r := p.pilots[pilot.Name]; r != nil && pilot.Joined && pilot.Phase.Live() {
				if r.took == nil {
					r.took = map[string]int64{}
				}
				r.took[key] = cmp.Or(r.took[key], h.count)
			}
		}
	}
	// Jobs that have not waited for longer than a pilot lasts have ended.
	maps.DeleteFunc(p.suspicions, func(_ string, s *suspicion) bool { return now.Sub(s.waited) > p.Usable+JoinPatience })
}

// judgeTaken takes the end of a pilot, with its failure if it had one, as evidence on the work that it took.
func (p *Planner) judgeTaken(now time.Time, r *record, failure string) {
	for key, waited := range r.took {
		switch s := p.suspicions[key]; {
		case failure == "":
			delete(p.suspicions, key)
		case strings.Contains(strings.ToLower(failure), "preempt"): // which is no job's doing
		case s == nil || waited < s.fewest: // the work gets done all the same
			p.suspicions[key] = &suspicion{crashes: 1, fewest: waited, crashed: now, waited: now}
		case r.seen.After(s.crashed): // pilots that were there together count once
			s.crashes, s.crashed, s.waited = s.crashes+1, now, now
		}
	}
	r.took = nil
}

// Crashes returns how many pilots in a row have failed after taking some work, with no less of it left each time.
func (p *Planner) Crashes(key string) int { return cmp.Or(p.suspicions[key], &suspicion{}).crashes }

func (p *Planner) shuns(now time.Time, key string, plan *Plan) bool {
	crashes := p.Crashes(key)
	return crashes >= MaxCrashes || crashes > FreeCrashes && !plan.reached(now, p.suspicions[key].crashed.Add(p.Idle<<(2*(crashes-FreeCrashes-1))))
}
