package dagman

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// reporter keeps DAGMan's own job up to date, at a pace that costs the schedd little.
type reporter struct {
	stale      bool // something has happened since the last report
	reported   time.Time
	publishing chan struct{} // closed when the last report has arrived
	announced  bool          // the job has had its limits
	reading    bool          // its limits are being read
	again      bool          // and may have changed since that began
}

var limitNames = [...]string{"DAGMan_MaxJobs", "DAGMan_MaxIdle", "DAGMan_MaxPreScripts", "DAGMan_MaxPostScripts", "DAGMan_MaxHoldScripts"}

func limitFields(l *engine.Limits) [len(limitNames)]*int {
	return [...]*int{&l.Jobs, &l.Idle, &l.Scripts[0], &l.Scripts[1], &l.Scripts[2]}
}

// limitsOf returns the throttles as DAGMan's job has them, where condor_qedit can change them.
func limitsOf(ad classad.Scope, otherwise engine.Limits) engine.Limits {
	for i, field := range limitFields(&otherwise) {
		if value, ok := job.Of(ad).Value(limitNames[i]).AsInt(); ok {
			*field = int(max(value, 0))
		}
	}
	return otherwise
}

func (r *run) readLimits(ctx context.Context) {
	if r.reading {
		r.again = true
		return
	}
	r.reading, r.again = true, false
	go func() {
		ad, _ := r.line.Attributes(ctx, r.self.ID, limitNames[:]...) // with none, they stay as they are
		r.post(func() {
			if limits := limitsOf(ad, r.engine.Limits); limits != r.engine.Limits {
				r.engine.Limits = limits
				r.out.printf("The throttles are now -MaxJobs %d -MaxIdle %d -MaxPre %d -MaxPost %d -MaxHold %d", limits.Jobs, limits.Idle, limits.Scripts[0], limits.Scripts[1], limits.Scripts[2])
			}
			r.reading = false
			if r.again {
				r.readLimits(ctx)
			}
		})
	}()
}

// wasRemoved asks the schedd, since a signal that comes while a Go program is starting is lost.
func (r *run) wasRemoved(ctx context.Context) bool {
	if r.self.Ad == nil {
		return false
	}
	ad, err := r.line.Attributes(ctx, r.self.ID, "JobStatus")
	return err == nil && job.Status(job.Of(ad).Int("JobStatus")) == job.Removed
}

func (r *run) nextReport() time.Time {
	if !r.stale {
		return time.Time{}
	}
	return r.reported.Add(reportPace)
}

func (r *run) report(ctx context.Context, now time.Time, changed bool) {
	if r.stale = r.stale || changed; !r.stale || now.Before(r.nextReport()) {
		return
	}
	r.reported = now
	if r.publishing != nil {
		select {
		case <-r.publishing:
		default:
			return
		}
	}
	r.out.summary(r.engine, false)
	edit, arrived := r.edit(), make(chan struct{})
	r.stale, r.publishing = false, arrived
	go func() {
		defer close(arrived)
		if r.self.Ad != nil {
			_ = r.line.Act(ctx, edit) // the last one says what is wrong
		}
	}()
}

// publish makes the last report.
func (r *run) publish(ctx context.Context) error {
	if r.publishing != nil {
		<-r.publishing
	}
	if r.self.Ad == nil {
		return nil
	}
	return r.line.Act(ctx, r.edit())
}

func (r *run) edit() pool.Action {
	ad, c := classad.NewAd(), r.engine.Counts()
	set := func(name string, value int) { ad.SetValue(name, classad.Int(int64(value))) }
	for state, name := range [...]string{
		engine.Waiting: "Unready", engine.Ready: "Ready", engine.Prerun: "Prerun", engine.Queued: "Queued",
		engine.Postrun: "Postrun", engine.Done: "Done", engine.Failed: "Failed", engine.Futile: "Futile",
	} {
		set("DAG_Nodes"+name, c.Nodes[state])
	}
	set("DAG_NodesTotal", c.Total)
	set("DAG_NodesHoldrun", c.HoldScripts)
	set("DAG_JobsSubmitted", c.Submitted)
	set("DAG_JobsIdle", c.Idle)
	set("DAG_JobsRunning", c.Running)
	set("DAG_JobsHeld", c.Held)
	set("DAG_JobsCompleted", c.Succeeded)
	set("DAG_Status", int(r.engine.Status()))
	set("DAG_InRecovery", 0)
	set("DAG_AdUpdateTime", int(time.Now().Unix()))
	// Only once, or a user's edit could be overwritten.
	if !r.announced {
		r.announced = true
		ad.SetValue("DAG_RunId", classad.String(r.id))
		for i, field := range limitFields(&r.engine.Limits) {
			set(limitNames[i], *field)
		}
	}
	return pool.Action{Verb: pool.Edit, Selection: pool.Selection{IDs: []job.ID{r.self.ID}}, Set: ad}
}
