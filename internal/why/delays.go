package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
)

const (
	// longScript is the age at which a script matters more than a throttle.
	longScript = time.Minute
	// mostAsked bounds the jobs in each state that are looked into. The oldest come first, since one that is stuck stays.
	mostAsked = 16
)

// gravity orders causes by how much they need a person, the gravest lowest. Any that is not named here comes just after a hold.
func gravity(cause string) int {
	if strings.HasPrefix(cause, "held: ") {
		return 0
	}
	// A job may have ended since it was listed.
	if slices.ContainsFunc([]string{"exited", "was killed", "removed", "skipped", "DAG "}, func(end string) bool { return strings.HasPrefix(cause, end) }) {
		cause = "between nodes"
	}
	return 2 + slices.Index([]string{
		"halted", "long script", "throttled", "machines busy", "running", "starting", "transferring output", "script", "about to start", "between nodes",
	}, cause)
}

// delay explains what some nodes wait for, in a sentence with a subject.
func (w *Workflow) delay(subject string, among func(node string) bool) *Explanation {
	var found []*Explanation
	for _, j := range w.telling(among) {
		if e := w.Ask(j.ID); e.Cause != "" {
			found = append(found, retold(fmt.Sprintf("waits for node %s, whose ", j.Node), e))
		}
	}
	for _, id := range w.unsubmitted(among) {
		found = append(found, retold(fmt.Sprintf("waits for node %s, which ", w.name(id)), *w.beforeOrAfterJobs(id)))
	}
	if found == nil {
		return saying("between nodes", "%s waits for DAGMan, and for no node that is known", subject)
	}
	slices.SortStableFunc(found, func(a, b *Explanation) int { return cmp.Compare(gravity(a.Cause), gravity(b.Cause)) })
	root := retold(subject+" ", *found[0])
	told := []string{root.Cause}
	for _, e := range found {
		if !slices.Contains(told, e.Cause) && gravity(e.Cause) <= gravity("running") {
			told = append(told, e.Cause)
			root.add("%s also %s", subject, e.Summary)
		}
	}
	return root
}

// telling picks the jobs that are worth asking about: one for each state of a node, and one in all that simply runs.
func (w *Workflow) telling(among func(node string) bool) (jobs []NodeJob) {
	var asked [job.Suspended + 1]int
	var last NodeJob
	for _, j := range w.Jobs {
		kind, most := min(j.Status, job.Suspended), mostAsked
		if j.SubDAG && j.Status == job.Running {
			kind = 0
		} else if j.Status != job.Idle {
			most = 1
		}
		if !j.Status.Ended() && among(j.Node) && asked[kind] < most && (j.Node != last.Node || j.Status != last.Status) {
			asked[kind]++
			jobs, last = append(jobs, j), j
		}
	}
	return jobs
}

// unsubmitted picks the nodes with no jobs that are worth telling of: the first of each cause, and the oldest script.
func (w *Workflow) unsubmitted(among func(node string) bool) (ids []dag.ID) {
	if w.Engine == nil {
		return nil
	}
	type kind struct {
		state    engine.State
		category int32
		started  bool
	}
	at := map[kind]int{}
	for id := range dag.ID(len(w.Engine.DAG.Nodes)) {
		state := w.state(id)
		if state != engine.Ready && state != engine.Prerun && state != engine.Postrun || !among(w.name(id)) {
			continue
		}
		script, started := w.Scripts[w.name(id)]
		k := kind{state, w.Engine.DAG.Nodes[id].Category, started}
		if i, met := at[k]; !met && len(ids) < mostAsked {
			at[k], ids = len(ids), append(ids, id)
		} else if met && script.Since.Before(w.Scripts[w.name(ids[i])].Since) {
			ids[i] = id
		}
	}
	return ids
}

// beforeOrAfterJobs explains a node that is ready or at a script, in words that follow its name.
func (w *Workflow) beforeOrAfterJobs(id dag.ID) *Explanation {
	script, started := w.Scripts[w.name(id)]
	state, when := w.state(id), dag.Pre
	if state == engine.Postrun {
		when = dag.Post
	}
	switch {
	case w.HaltFile != "" && state != engine.Postrun && !started:
		return saying("halted", "cannot start while there is a halt file, %s", w.HaltFile).
			add("If the file is still there when the running nodes have ended, the DAG ends too").fix("To let the DAG go on", []string{"rm", w.HaltFile})
	case state == engine.Ready:
		return w.throttle(id)
	case !started:
		return w.scriptInLine(when)
	}
	spec, since := w.Engine.DAG.Nodes[id].Scripts[when], inquire(w.Facts).when(script.Since)
	e := saying("script", "has been running its %v script since %s", when, since)
	if script.Deferred {
		e = saying("long script", "is put off by its %v script: that exited with %d at %s, and DEFER runs it again after %s", when, spec.DeferStatus, since, span(int64(spec.DeferSeconds)))
	} else if w.Now.Sub(script.Since) >= longScript {
		e.Cause = "long script"
	}
	return e.add("The script is `%s`", brief(strings.Join(spec.Argv, " ")))
}

func (w *Workflow) scriptInLine(when dag.When) *Explanation {
	running := 0
	for node, script := range w.Scripts {
		if id, known := w.find(node); known && !script.Deferred && (w.state(id) == engine.Postrun) == (when == dag.Post) {
			running++
		}
	}
	if limit := w.Engine.Scripts[when]; limit > 0 && running >= limit {
		attribute := [...]string{dag.Pre: "DAGMan_MaxPreScripts", dag.Post: "DAGMan_MaxPostScripts"}[when]
		return w.lift(attribute, saying("throttled", "is throttled: the DAG may run %s at once", phrase.Count(limit, when.String()+" script")))
	}
	return saying("script", "is about to run its %v script, once the scripts of this machine's DAGs leave room", when)
}

func (w *Workflow) lift(attribute string, e *Explanation) *Explanation {
	return e.fix("To lift that limit", inquire(w.Facts).edit(attribute, 0))
}

func (w *Workflow) throttle(id dag.ID) *Explanation {
	d, counts, limits := w.Engine.DAG, w.Engine.Counts(), w.Engine.Limits
	category, inCategory := d.Categories[d.Nodes[id].Category], 0
	for other := range dag.ID(len(d.Nodes)) {
		if d.Nodes[other].Category == d.Nodes[id].Category && w.state(other) == engine.Queued {
			inCategory++
		}
	}
	switch {
	case category.MaxJobs > 0 && inCategory >= category.MaxJobs:
		return saying("throttled", "is throttled: MAXJOBS lets category %s have %s in the queue", category.Name, phrase.Count(category.MaxJobs, "node"))
	case limits.Jobs > 0 && counts.Nodes[engine.Queued] >= limits.Jobs:
		return w.lift("DAGMan_MaxJobs", saying("throttled", "is throttled: the DAG may have %s in the queue", phrase.Count(limits.Jobs, "node")))
	case limits.Idle > 0 && counts.Idle+counts.Held >= limits.Idle:
		return w.lift("DAGMan_MaxIdle", saying("throttled", "is throttled: the DAG has %s idle or held, and submits none while it has %d", phrase.Count(counts.Idle+counts.Held, "job"), limits.Idle))
	case w.Engine.SubmitDelay > 0:
		return saying("throttled", "is throttled: DAGMAN_SUBMIT_DELAY puts %v between two submits", w.Engine.SubmitDelay)
	}
	return saying("about to start", "is ready, and about to be submitted")
}
