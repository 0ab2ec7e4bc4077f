package manager

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
)

// A cycleRecord is what the latest round of matching did.
type cycleRecord struct {
	began, ended                                          time.Time
	slots, submitters, schedds, jobs, matches, rejections int64
}

func (c *cycleRecord) describe() *job.Changes {
	var ad job.Changes
	if c == nil {
		return &ad
	}
	note := func(name string, value int64) { ad.Int("LastNegotiationCycle"+name+"0", value) }
	note("Time", c.began.Unix())
	note("End", c.ended.Unix())
	note("Duration", int64(c.ended.Sub(c.began).Seconds()))
	note("CandidateSlots", c.slots)
	note("ActiveSubmitterCount", c.submitters)
	note("NumSchedulers", c.schedds)
	note("NumIdleJobs", c.jobs)
	note("Matches", c.matches)
	note("Rejections", c.rejections)
	return &ad
}

func recordOf(s negotiator.Snapshot, offers int, outcome negotiator.Outcome) *cycleRecord {
	c := &cycleRecord{began: s.Now, ended: time.Now(), slots: int64(offers)}
	granted, submitters, schedds := map[*negotiator.Request]int64{}, map[string]bool{}, map[string]bool{}
	for _, grant := range outcome.Grants {
		granted[grant.Request] += grant.Count
		c.matches += grant.Count
	}
	for _, placement := range outcome.Placements {
		granted[placement[0].Request]++ // it is one job
		for _, part := range placement {
			c.matches += part.Count
		}
	}
	for _, request := range s.Requests {
		submitters[request.Submitter], schedds[request.Schedd] = true, true
		if c.jobs += request.Wanted; granted[request] < request.Wanted {
			c.rejections++ // as in HTCondor, once for each kind of job
		}
	}
	c.submitters, c.schedds = int64(len(submitters)), int64(len(schedds))
	return c
}
