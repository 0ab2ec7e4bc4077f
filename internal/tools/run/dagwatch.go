package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/progress"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

const (
	// lookPace is that at which DAGMan updates its job.
	lookPace = 200 * time.Millisecond
	// thrift is how many times longer than a search of the queue the pause after it is.
	thrift, longestRest = 50, 10 * time.Second
	// soon is how far off a policy's release of a held job may be, for it to be waited for.
	soon = time.Hour
)

// A heldError ends the wait.
type heldError struct{ jobs []job.ID }

func (heldError) Error() string { return "a job of the DAG is held" }

// follow waits for DAGMan's job on a stream, and looks at the DAG's progress meanwhile.
func (w *workflow) follow(ctx context.Context) error {
	self, err := w.wait(ctx)
	if held, ok := errors.AsType[heldError](err); ok {
		return w.reportHolds(ctx, held.jobs)
	} else if err != nil {
		return err
	}
	w.readJournal(self, func() {})
	return w.report(ctx, self)
}

func (w *workflow) wait(ctx context.Context) (self *classad.Ad, err error) {
	look := &lookout{workflow: w, pool: pool.Open(w.cfg), meter: newMeter(w.call.Stdout, 0, w.began), changed: time.Now()}
	defer look.meter.close()
	defer look.pool.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel(nil)
	background.Go(func() {
		for flow.Pause(ctx, lookPace) {
			if held := look.once(ctx); held != nil {
				cancel(heldError{held})
			}
		}
	})
	for {
		// It returns at a hold too, which the lookout judges.
		if err = w.pool.Watch(ctx, []pool.Submitted{{Cluster: w.id.Cluster}}, func(job.Counts) {}); err == nil {
			self, err = w.self(ctx, w.pool)
		}
		switch {
		case err == nil && statusOf(self).Ended():
			return self, nil
		case ctx.Err() != nil || err == nil && !flow.Pause(ctx, lookPace):
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, err
		}
	}
}

// A lookout shows a DAG's progress, and notices when it needs a person.
// A look costs two calls that touch one job. The queue is searched only if the user has a held job, or nothing has happened for a while.
type lookout struct {
	*workflow
	pool  *pool.Pool
	meter *meter

	progress          string
	changed, searched time.Time
	rest              time.Duration // after the last search
	explained         string        // the job and the state of the last stall
}

// once returns the held jobs that end the wait. What it cannot find out is left to the next look.
func (l *lookout) once(ctx context.Context) (held []job.ID) {
	self, err := l.self(ctx, l.pool)
	if err != nil || statusOf(self).Ended() {
		return nil
	}
	l.readJournal(self, l.meter.close)
	l.draw(job.Of(self))
	totals, err := l.pool.Totals(ctx, l.selection())
	stalled := time.Since(l.changed) > stalledAfter && time.Since(l.searched) > stalledAfter
	if err != nil || totals.Mine[job.Held] == 0 && !stalled || time.Since(l.searched) < l.rest {
		return nil
	}
	began := time.Now()
	defer func() { l.searched, l.rest = time.Now(), min(thrift*time.Since(began), longestRest) }()
	family := l.family(ctx, self)
	if held = l.heldForGood(ctx, family); held == nil && time.Since(l.changed) > stalledAfter {
		l.explainStall(ctx, family)
	}
	return held
}

func (l *lookout) draw(has job.Attributes) {
	done, total := int(has.Int("DAG_NodesDone")), int(has.Int("DAG_NodesTotal"))
	if total == 0 {
		return
	}
	text := progress.Text(done, total, []progress.Tally{
		{Count: int(has.Int("DAG_NodesFailed")), Name: "failed"}, {Count: int(has.Int("DAG_NodesFutile")), Name: "futile"}, {Count: int(has.Int("DAG_JobsRunning")), Name: "running"},
		{Count: int(has.Int("DAG_JobsIdle")), Name: "idle"}, {Count: int(has.Int("DAG_JobsHeld")), Name: "held"}, {Count: int(has.Int("DAG_NodesPrerun") + has.Int("DAG_NodesPostrun")), Name: "at scripts"},
	})
	if text != l.progress {
		l.progress, l.changed = text, time.Now()
	}
	l.meter.total = total
	l.meter.show(done+int(has.Int("DAG_NodesFailed")+has.Int("DAG_NodesFutile")), text)
}

// family returns DAGMan's job, and those in the queue of its nodes and its sub-DAGs' nodes.
func (l *lookout) family(ctx context.Context, self *classad.Ad) []*classad.Ad {
	query := pool.Query{Attributes: []string{
		"ClusterId", "ProcId", "JobStatus", "EnteredCurrentStatus", "DAGManJobId", "DAG_RunId", "DAG_JobsHeld", "DAG_NodesHoldrun",
	}}
	query.Owners, query.Constraint = []string{job.Of(self).Text("Owner")}, classad.MustParse(fmt.Sprint("DAGManJobId >= ", l.id.Cluster))
	family, clusters := []*classad.Ad{self}, map[int64]bool{int64(l.id.Cluster): true}
	// A DAGMan has a lower id than its nodes, so it comes first.
	for ad, err := range l.pool.Jobs(ctx, query) {
		if has := job.Of(ad); err == nil && clusters[has.Int("DAGManJobId")] {
			family, clusters[has.Int("ClusterId")] = append(family, ad), true
		}
	}
	return family
}

// heldForGood returns a job of each cluster that neither a policy nor a HOLD script is about to deal with.
func (l *lookout) heldForGood(ctx context.Context, family []*classad.Ad) (held []job.ID) {
	managers, last := map[int64]job.Attributes{}, 0
	for _, ad := range family {
		has := job.Of(ad)
		managers[has.Int("ClusterId")] = has
		if statusOf(ad) != job.Held || has.ID().Cluster == last || len(held) == maxNamed {
			continue
		}
		last = has.ID().Cluster
		manager := managers[has.Int("DAGManJobId")]
		// Its DAGMan gets the time to start the script. It never counts a job that was submitted on hold.
		if ad != family[0] && (manager.Int("DAG_JobsHeld") == 0 && !lingers(ad) || manager.Int("DAG_NodesHoldrun") > 0) {
			continue
		}
		lots, _, _ := l.pool.Explain(ctx, job.ID{Cluster: last, Proc: job.AllProcs}, true)
		for _, lot := range lots {
			forecast := lot.Standing.GetForecast()
			if job.Status(job.Of(job.Packed(lot.Job)).Int("JobStatus")) == job.Held && !lot.Standing.GetLatent() && (forecast == nil || time.Until(time.Unix(forecast.At, 0)) > soon) {
				held = append(held, job.FromKey(lot.Ids[0]))
				break
			}
		}
	}
	return held
}

func lingers(ad *classad.Ad) bool {
	return time.Since(time.Unix(job.Of(ad).Int("EnteredCurrentStatus"), 0)) > stalledAfter
}

// explainStall says why the DAG waits, if it has a job that has waited for a while and none that works.
func (l *lookout) explainStall(ctx context.Context, family []*classad.Ad) {
	works := func(ad *classad.Ad) bool { return statusOf(ad).Active() && job.Of(ad).Text("DAG_RunId") == "" }
	at := slices.IndexFunc(family, func(ad *classad.Ad) bool {
		return (statusOf(ad) == job.Idle || statusOf(ad) == job.Held) && lingers(ad)
	})
	if at < 0 || slices.ContainsFunc(family, works) {
		return
	}
	stall := fmt.Sprint(idOf(family[at]), statusOf(family[at]))
	if stall == l.explained {
		return
	}
	if answer, err := ask.NewAsker(l.pool).Ask(ctx, idOf(family[at])); err == nil && ctx.Err() == nil {
		l.explained = stall
		l.meter.close()
		fmt.Fprint(l.call.Stdout, answer.Groups[0].Text())
	}
}
