package queue

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Dossier is what the queue knew, at one moment, of a job or a cluster. It is for a reader beside the queue.
type Dossier struct {
	Jobs    []*Job   // in the order of their ids
	Factory *Factory // if the cluster has one
	Size    int64    // how many jobs the cluster was submitted with, or 0 if it is not in the queue

	site        Site
	runs        map[job.ID]*wire.RunState
	stalled     *Job
	parts       []*Job // of a parallel job
	scheddAd    *classad.Ad
	crowding    *wire.Hindrance
	matchExprs  job.Packed
	significant match.Names
	memo        signatures
}

// Dossier gathers the facts about an id.
func (q *Queue) Dossier(id job.ID) *Dossier {
	d := &Dossier{site: q.site, runs: map[job.ID]*wire.RunState{}}
	cluster := q.clusters[id.Cluster]
	if cluster == nil {
		return d
	}
	d.Jobs, d.Size = q.Snapshot(Selection{IDs: []job.ID{id}}, 0), job.Of(cluster).Int("TotalSubmitProcs")
	d.scheddAd, d.significant = q.ScheddAd(), maps.Clone(q.kinds.significant)
	d.crowding, d.matchExprs = q.crowding(), q.kinds.matchExprs
	if factories := q.Factories(Selection{IDs: []job.ID{{Cluster: id.Cluster, Proc: job.AllProcs}}}); len(factories) > 0 {
		d.Factory = &factories[0]
	}
	if cluster.parallel {
		d.parts = slices.Clone(cluster.jobs)
	}
	runs := q.runs
	if r := runs[id]; id.Proc != job.AllProcs && cluster.stalled == 0 {
		runs = map[job.ID]*run{id: r}
	}
	for at, r := range runs {
		if r == nil || at.Cluster != id.Cluster {
			continue
		}
		j := q.find(at)
		d.runs[at] = r.state(j)
		if r.stalled && (d.stalled == nil || j.proc < d.stalled.proc) {
			d.stalled = j
		}
	}
	return d
}

func (r *run) state(j *Job) *wire.RunState {
	if r.onGrid() {
		return &wire.RunState{Started: r.Started, Stopping: r.Vacating}
	}
	state := &wire.RunState{Started: r.Started, Stopping: r.Vacating || !j.Status.Active(), StopDelayed: r.awaitsStop}
	if w := r.furthest(); w.machine == nil {
		state.Lost, state.LeaseEnds = w.lost.Unix(), w.lost.Add(job.Lease(j)).Unix()
	}
	return state
}

// A Likeness is equal for jobs of one cluster that have the same explanation.
type Likeness struct {
	status                  job.Status
	kind                    job.Packed
	numbers                 [2]int64
	reason                  string
	started, stopping, lost bool
	left, routed            bool
	route                   string // that has failed it
}

// Likeness sorts a job of the dossier, or of the history.
func (d *Dossier) Likeness(now time.Time, j *Job, left bool) Likeness {
	has, like := j.at(now), Likeness{status: j.Status, left: left}
	if r := d.runs[j.ID()]; r != nil {
		like.started, like.stopping, like.lost = r.Started, r.Stopping, r.Lost != 0
	}
	like.routed, like.route = has.Text(job.RoutedTo) != "", has.Text(job.LastRoute)
	if has.Int("JobUniverse") == grid.Universe && j.Status == job.Idle {
		like.reason = has.Text("GridResource") + has.Text(runResource) + has.Text("GridJobStatus") + has.Text("GridWaitReason")
	}
	later := func(attribute string) int64 { return min(max(has.Int(attribute)-now.Unix(), 0), 1) }
	switch j.Status {
	case job.Idle:
		like.kind, like.numbers = d.memo.of(j, d.significant), [2]int64{later("JobCoolDownExpiration"), has.Int("JobUniverse")}
	case job.Held:
		like.numbers = [2]int64{has.Int("HoldReasonCode"), has.Int("HoldReasonSubCode")}
	case job.Completed:
		like.numbers = [2]int64{has.Int("ExitCode"), has.Int("ExitSignal")}
	case job.Removed:
		like.reason = has.Text("RemoveReason")
	default:
		like.numbers[0], like.reason = later("DeferralTime"), has.Text("StalledReason")
	}
	return like
}

// AsMatched returns an idle job as machines see it.
func (d *Dossier) AsMatched(j *Job) *Job {
	if j.Status == job.Idle && job.Of(j).Int("JobUniverse") == grid.Universe {
		return d.asThrottled(j)
	}
	if j.Status != job.Idle || d.matchExprs == "" {
		return j
	}
	return j.with(d.matchExprs)
}

// Standing returns what a job's ad does not say, for a job of the dossier or one that has left the queue.
func (d *Dossier) Standing(now time.Time, j *Job, left bool) *wire.Standing {
	standing := &wire.Standing{InHistory: left}
	if j.Status == job.Removed {
		standing.SiteRules = conditions(d.site.Policy.Remove)
	}
	if left {
		return standing
	}
	standing.Run, standing.Immutable, standing.Protected = d.runs[j.ID()], d.site.Policy.Immutable, d.site.Policy.Protected
	standing.Forecast = d.forecast(now, j, standing.Run)
	switch j.Status {
	case job.Held:
		standing.SiteRules, standing.SiteReleases = conditions(d.site.Policy.Hold), conditions(d.site.Policy.Release)
		standing.ReleasedTooOften = d.site.Policy.ReleasedTooOften(j.at(now))
		released := j.edit(now)
		released.status = job.Idle
		released.forgetHold()
		if next := d.forecast(now, released.done(), nil); next != nil && next.At <= now.Unix() {
			standing.Relapse = next.Reason
		}
	case job.Idle:
		standing.Parts = d.describeParts()
		if d.stalled != nil {
			standing.StalledJob, standing.StalledReason = d.stalled.ID().Key(), job.Of(d.stalled).Text("StalledReason")
		}
		if !job.Of(j).SeeksSlots() {
			standing.ScheddAd = string(job.Pack(d.scheddAd.All()))
		} else {
			standing.Hindrance = d.crowding
		}
	}
	return standing
}

func conditions(rules []policy.Rule) map[string]string {
	byKnob := map[string]string{}
	for _, rule := range rules {
		byKnob[rule.Name] = rule.When.String()
	}
	return byKnob
}

// forecast judges a job at ever later times, for a year, and returns the first thing that would be done to it.
func (d *Dossier) forecast(now time.Time, j *Job, run *wire.RunState) *wire.Forecast {
	const horizon = 1 << 25
	c := policy.Case{Ad: j, Status: j.Status, Traits: j.findTraits(), Executes: run.GetStarted(), Stopping: run.GetStopping()}
	if j.Status == job.Idle {
		c.Traits &^= policy.Deferred // it is expected to start, and not to miss its time
	}
	after := func(seconds int) *wire.Forecast {
		at := now.Add(time.Duration(seconds) * time.Second)
		verdict := d.site.Policy.Judge(at, c)
		action := [policy.Edit + 1]string{policy.Hold: "hold", policy.Release: "release", policy.Remove: "remove", policy.Vacate: "vacate"}[verdict.Action]
		if action == "" {
			return nil
		}
		return &wire.Forecast{Action: action, At: at.Unix(), Reason: verdict.Reason}
	}
	for seconds := 0; seconds <= horizon; seconds = max(2*seconds, 1) {
		if after(seconds) != nil {
			from := seconds / 2
			return after(from + sort.Search(seconds-from, func(more int) bool { return after(from+more) != nil }))
		}
	}
	return nil
}

// Rivals returns the kinds of a user's jobs that are ahead of one in line, the foremost first.
func (q *Queue) Rivals(id job.ID, most int) (rivals []*wire.Rival) {
	j := q.find(id)
	if j == nil || j.kind == nil || j.kind.among != &q.kinds {
		return nil
	}
	kinds := slices.DeleteFunc(slices.Clone(q.kinds.byParty[j.kind.party].kinds), func(k *kind) bool { return !ahead(k.first(), j) })
	sort.Slice(kinds, func(a, b int) bool { return ahead(kinds[a].first(), kinds[b].first()) })
	for _, k := range kinds[:min(len(kinds), most)] {
		rival := &wire.Rival{Ad: string(k.signature), First: k.first().ID().Key(), TopPriority: k.first().priority}
		for _, other := range k.line {
			if other.kind != nil && ahead(other, j) {
				if rival.Count++; other.priority > j.priority {
					rival.ByPriority++
				}
			}
		}
		rivals = append(rivals, rival)
	}
	return rivals
}
