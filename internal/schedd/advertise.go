package schedd

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

const (
	// postPace is the least time between two countings, however many jobs change.
	postPace = 200 * time.Millisecond
	// A submitter's ad stays for a while after their last job has gone, with counts of zero.
	absentSubmitterLifetime = time.Hour
	maxSubmitterAds         = 10_000
)

// A census is the queue's counts at one moment.
type census struct {
	tallies map[string]queue.Tally
	owners  int
	flocked map[string]int64
	routes  string
	changed <-chan struct{}
	grid    map[string]job.Packed
}

// keepPosted keeps the counts in the ads of the schedd and its submitters up to date.
func (s *schedd) keepPosted(ctx context.Context) {
	lastSeen := map[string]time.Time{}
	for pause := time.Duration(0); flow.Pause(ctx, pause); {
		counted := make(chan census, 1)
		err := s.writer.post(ctx, command{urgent: true, run: func(t *turn) {
			c := census{t.queue.Tallies(), t.queue.Owners(), t.queue.Flocked(), t.queue.Routes(t.now), t.changed, t.queue.GridAds()}
			t.after = append(t.after, func() { counted <- c }) // so that nothing is advertised that a crash could undo
		}})
		if err != nil {
			return // the schedd is stopping
		}
		select {
		case c := <-counted:
			began := time.Now()
			s.post(began, c, lastSeen)
			pause = max(postPace, 100*time.Since(began))
			select {
			case <-c.changed:
			case <-s.recount:
			case <-ctx.Done():
			}
			pause -= time.Since(began)
		case <-ctx.Done():
		}
	}
}

func (s *schedd) post(now time.Time, c census, lastSeen map[string]time.Time) {
	var all queue.Tally
	for name, tally := range c.tallies {
		all.Add(tally)
		lastSeen[name] = now
	}
	maps.DeleteFunc(lastSeen, func(_ string, seen time.Time) bool { return now.Sub(seen) > absentSubmitterLifetime })
	names := slices.SortedFunc(maps.Keys(lastSeen), func(a, b string) int { return cmp.Or(lastSeen[b].Compare(lastSeen[a]), cmp.Compare(a, b)) })
	for _, name := range names[min(len(names), maxSubmitterAds):] {
		delete(lastSeen, name)
	}
	submitters := map[string]job.Packed{}
	for name := range lastSeen {
		ad, cores := counts("", c.tallies[name]), c.tallies[name].Cores
		ad.Int("FlockedJobs", c.flocked[name])
		ad.Real("WeightedRunningJobs", float64(cores[job.Running]+cores[job.Suspended]))
		ad.Real("WeightedIdleJobs", float64(cores[job.Idle]))
		submitters[name] = ad.Packed()
	}
	site, ad := s.inForce().site, counts("Total", all)
	ad.Int("TotalJobAds", int64(all.Pool.Total()+all.Local.Total()+all.Scheduler.Total()+all.Grid.Total()))
	ad.Int("TotalRemovedJobs", int64(all.Pool[job.Removed]+all.Local[job.Removed]+all.Scheduler[job.Removed]+all.Grid[job.Removed]))
	ad.Int("ShadowsRunning", int64(all.Pool[job.Running]+all.Pool[job.Suspended])) // there are none, but tools count runs by this
	var flocked int64
	for _, count := range c.flocked {
		flocked += count
	}
	ad.Int("TotalFlockedJobs", flocked)
	if pools := s.flock.effective(); pools != "" {
		ad.Text("EffectiveFlockList", pools)
	}
	ad.Int("NumUsers", int64(len(submitters)))
	ad.Int("NumOwners", int64(c.owners))
	ad.Text("UidDomain", site.UIDDomain)
	ad.Int("MaxJobsRunning", int64(s.inForce().maxRunning))
	ad.Int("FullQueueJobs", int64(s.inForce().fullQueue))
	if c.routes != "" {
		ad.Raw("JobRouterRoutes", c.routes)
	}

	maps.Copy(submitters, c.grid) // they travel together, and the manager tells them apart
	s.env.Post(ad.Packed(), submitters)
}

// counts returns a tally in HTCondor's attributes, which count as idle or running only the jobs that need a slot.
func counts(prefix string, t queue.Tally) *job.Changes {
	var ad job.Changes
	running := func(c job.Counts) int64 { return int64(c[job.Running] + c[job.Suspended]) }
	ad.Int(prefix+"RunningJobs", running(t.Pool))
	ad.Int(prefix+"IdleJobs", int64(t.Pool[job.Idle]))
	ad.Int(prefix+"HeldJobs", int64(t.Pool[job.Held]+t.Local[job.Held]+t.Scheduler[job.Held]+t.Grid[job.Held]))
	ad.Int(prefix+"LocalJobsRunning", running(t.Local))
	ad.Int(prefix+"LocalJobsIdle", int64(t.Local[job.Idle]))
	ad.Int(prefix+"SchedulerJobsRunning", running(t.Scheduler))
	ad.Int(prefix+"SchedulerJobsIdle", int64(t.Scheduler[job.Idle]))
	return &ad
}
