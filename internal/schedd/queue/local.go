package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// locals is the jobs of the local and scheduler universes. They need no match and no slot: the starter, which
// is a startd that serves only this schedd, runs whichever it is sent.
type locals struct {
	kinds
	running map[int64]int64 // by universe
	due     time.Time       // of the next look at those that wait; zero for none
}

func newLocals(site Site) locals {
	significant, starts := match.JobRoots(), classad.NewAd()
	starts.Set("Local", site.Policy.StartLocal)
	starts.Set("Scheduler", site.Policy.StartScheduler)
	significant.Add(match.FollowAll(starts).Target)
	significant.Add(match.NamesOf("JobUniverse"))
	l := locals{kinds: newKinds(significant), running: map[int64]int64{}}
	l.unaccounted = true
	return l
}

func (l *locals) count(j *Job, more int64) {
	l.running[job.Of(j).Int("JobUniverse")] += more
	l.urgent = true
}

// NeedsStarter reports whether there is work for the starter, and it is not connected.
func (q *Queue) NeedsStarter() bool {
	w := q.workers[wire.Starter]
	return w == nil && len(q.locals.byID) > 0 || w != nil && w.machine == nil
}

// ScheddAd returns what MY stands for in START_LOCAL_UNIVERSE, and TARGET in a local job's requirements.
// It is nil while the starter is not connected.
func (q *Queue) ScheddAd() *classad.Ad {
	w := q.workers[wire.Starter]
	if w == nil || w.machine == nil {
		return nil
	}
	ad := q.site.ad(w.machine)
	ad.SetValue("TotalLocalJobsRunning", classad.Int(q.locals.running[job.Local]))
	ad.SetValue("TotalSchedulerJobsRunning", classad.Int(q.locals.running[job.Scheduler]))
	ad.SetValue("TotalRunningJobs", classad.Int(q.runsInSlots()))
	ad.Set("StartLocalUniverse", q.site.Policy.StartLocal)
	ad.Set("StartSchedulerUniverse", q.site.Policy.StartScheduler)
	return ad
}

func (s Site) ad(machine *classad.Ad) *classad.Ad {
	ad := machine.Child()
	ad.SetValue("MyType", classad.String("Scheduler"))
	ad.SetValue("Name", classad.String(s.Name))
	ad.SetValue("UidDomain", classad.String(s.UIDDomain))
	return ad
}

// startLocals lets users take turns, until no more may start.
func (q *Queue) startLocals(now time.Time) {
	l := &q.locals
	if !l.urgent && (l.due.IsZero() || now.Before(l.due)) {
		return
	}
	l.due = time.Time{}
	nothing, _ := job.Packed("").Lean()
	for users := slices.SortedFunc(maps.Keys(l.byParty), party.compare); len(users) > 0 && q.ScheddAd() != nil; {
		if q.Pending() > commandJobs {
			l.due = now
			break
		}
		user, schedd := users[0], q.ScheddAd()
		users = users[1:]
		if k := l.byParty[user].foremost(func(k *kind) bool { return match.StartsLocally(k.ad, schedd, now) }); k != nil {
			q.start(now, q.workers[wire.Starter], &claim{user: user.user, slot: &slot{nothing, schedd}}, k.first())
			users = append(users, user)
		}
	}
	if l.due.IsZero() && len(l.byID) > 0 {
		l.due = now.Add(q.site.Policy.Pause(0)) // what keeps them waiting may mention time
	}
	l.urgent = false
	clear(l.changed)
}
