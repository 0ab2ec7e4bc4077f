package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
)

// MaxFailures is how many of a DAG's failed nodes are named. Only those need their [Failure.Job].
const MaxFailures = 50

// A Workflow is all that is known of one run of a DAG. Its facts are those of DAGMan's job.
type Workflow struct {
	Facts
	Name string // of its file
	// Rerun is the command that runs it again from the asker's directory, and Dir is where to be if that is another.
	Rerun []string
	Dir   string

	Jobs []NodeJob // those in the queue, by id
	// Ask explains one of them, which may be a DAG too. It is called only a few times.
	Ask func(job.ID) Explanation

	// The rest comes from the DAG's files. Without them Engine is nil, and Trouble says why.
	Engine   *engine.Engine
	Trouble  string
	Clusters map[string]int    // by node, that of its latest submit
	Scripts  map[string]Script // by node
	Failures []Failure
	Aborted  string // by this node
	HaltFile string // if it is there
	Resumed  string // the rescue file that it began with
	Rescue   string // the one that it wrote
	Refusal  string // why DAGMan ran no node
	Warnings []string
}

// A NodeJob is a job of one of a DAG's nodes.
type NodeJob struct {
	ID     job.ID
	Node   string
	Status job.Status
	SubDAG bool
}

// A Script runs, or has asked to be run again later.
type Script struct {
	Since    time.Time
	Deferred bool
}

// A Failure is the last try of a node that has used them up.
type Failure struct {
	Node        string
	Tries       int
	Part, Cause string      // as the engine gave them
	Job         *classad.Ad // the first of its jobs that failed, if one did and it is still known
	Stderr      string      // the end of a script's
}

// Fate says how the node failed, after its name.
func (f Failure) Fate() string {
	how := strings.NewReplacer("PRE Script", "its PRE script", "POST Script", "its POST script", "Job submit failed", "it could not be submitted").Replace(f.Cause)
	if f.Job != nil {
		in := inquire(Facts{Job: f.Job})
		end := in.exit()
		if in.status == job.Removed {
			end = "was removed: " + in.has.Text("RemoveReason")
		}
		if end = fmt.Sprintf("its job %v %s", in.has.ID(), end); f.Part == engine.Jobs {
			how = end
		} else {
			how += ", after " + end
		}
	}
	if f.Tries > 1 {
		return fmt.Sprintf("failed after %d tries: %s", f.Tries, how)
	}
	return "failed: " + how
}

// Stranded names the nodes that never run because one has failed, or returns "".
func (w *Workflow) Stranded(node string) string {
	id, known := w.find(node)
	if !known {
		return ""
	}
	var names []string
	for _, child := range w.walk(id, false, func(other dag.ID) bool { return w.state(other) == engine.Futile }) {
		if w.state(child) == engine.Futile {
			names = append(names, w.name(child))
		}
	}
	if names == nil {
		return ""
	} else if w.over() {
		return fmt.Sprintf("%s never ran because of it: %s.", phrase.Count(len(names), "node"), phrase.List(names))
	}
	return fmt.Sprintf("%s cannot run because of it: %s.", phrase.Count(len(names), "node"), phrase.List(names))
}

// walk returns the nodes below one, or above it, nearest first. It goes on only from those that pass.
func (w *Workflow) walk(from dag.ID, up bool, pass func(dag.ID) bool) []dag.ID {
	d := w.Engine.DAG
	met, seen, crossed := []dag.ID{from}, map[dag.ID]bool{}, map[int32]bool{}
	for i := 0; i < len(met); i++ {
		if i > 0 && !pass(met[i]) {
			continue
		}
		links := d.Outgoing(met[i])
		if up {
			links = d.Incoming(met[i])
		}
		for _, link := range links {
			// A weak link carries no failure, but it does pass on that a node never ran.
			if crossed[link] || !up && i == 0 && d.Links[link].Weak {
				continue
			}
			crossed[link] = true
			ends := d.Links[link].Children
			if up {
				ends = d.Links[link].Parents
			}
			for _, id := range ends {
				if !seen[id] {
					seen[id], met = true, append(met, id)
				}
			}
		}
	}
	return met[1:]
}

func (w *Workflow) find(node string) (dag.ID, bool) {
	if w.Engine == nil {
		return 0, false
	}
	return w.Engine.DAG.Find(node)
}

func (w *Workflow) name(id dag.ID) string        { return w.Engine.DAG.Nodes[id].Name }
func (w *Workflow) state(id dag.ID) engine.State { return w.Engine.Node(id).State }
func (w *Workflow) status() job.Status           { return inquire(w.Facts).status }
func (w *Workflow) over() bool                   { return w.status().Ended() }
func (w *Workflow) title() string                { return fmt.Sprintf("DAG %d (%s)", w.ID.Cluster, w.Name) }

// Explain gives the root cause of the DAG's state.
func (w *Workflow) Explain() Explanation {
	var e *Explanation
	switch status := w.status(); {
	case status.Ended():
		e = w.ending()
	case status != job.Running:
		e = retold(w.title()+" stands still, as DAGMan's own ", Explain(w.Facts))
	default:
		e = w.delay(w.title(), func(string) bool { return true })
	}
	w.listFailures(e)
	if counts := w.counts(); counts != "" {
		e.add("%s has %s", w.title(), counts)
	}
	w.warn(e, "")
	if w.HaltFile != "" && !w.over() && e.Cause != "halted" {
		e.add("While its halt file is there, no further node starts: %s", w.HaltFile)
	}
	if w.Resumed != "" && w.Refusal == "" {
		e.add("It resumed from %s", w.Resumed)
	}
	if w.Trouble != "" {
		e.add("No more is known of its nodes: %s", w.Trouble)
	}
	inquire(w.Facts).noteNode(e)
	return *e
}

// Verdict says in a few words how a DAG that is over ended, after its name.
func (w *Workflow) Verdict() (cause, words string) {
	in := inquire(w.Facts)
	switch status := engine.Status(in.has.Int("DAG_Status")); {
	case in.status == job.Removed:
		return "DAG removed", "was removed: " + in.has.Text("RemoveReason")
	case w.Refusal != "":
		return "DAG failed", "could not begin: " + strings.ReplaceAll(w.Refusal, "\n", "; ")
	case w.Aborted != "" && status == engine.StatusAborted:
		return "DAG aborted", fmt.Sprintf("was aborted by the ABORT-DAG-ON of node %s, and %s", w.Aborted, in.exit())
	case status == engine.StatusAborted:
		return "DAG aborted", "was aborted by a node's ABORT-DAG-ON, and " + in.exit()
	case !in.has.ExitedBadly():
		return "DAG done", "has succeeded"
	case status == engine.StatusHalted:
		return "DAG halted", "was stopped by its halt file"
	case in.has.Int("DAG_NodesFailed") > 0:
		return "DAG failed", "has failed"
	}
	return "DAG failed", fmt.Sprintf("has failed: its DAGMan %s, and the standard error of that %v", in.exit(), StreamOf(w.Job, "Err", false))
}

func (w *Workflow) ending() *Explanation {
	in := inquire(w.Facts)
	cause, words := w.Verdict()
	if words == "has failed" && len(w.Failures) > 0 {
		words += ", as node " + w.Failures[0].Node + " did"
	}
	e := saying(cause, "%s %s", w.title(), words).add("That was at %s", in.when(in.time("EnteredCurrentStatus")))
	if w.Rescue != "" && w.Rerun != nil && in.has.Int("DAGManJobId") == 0 {
		lead := "To"
		if in.status != job.Removed && len(w.Failures) > 0 {
			lead = "Once the cause is mended, to"
		}
		e.fix(lead+" resume from "+w.Rescue, w.Rerun)
		if w.Dir != "" {
			e.Commands = slices.Insert(e.Commands, 0, []string{"cd", w.Dir})
		}
	}
	return e
}

func (w *Workflow) listFailures(e *Explanation) {
	const most = 10
	for _, f := range w.Failures[:min(len(w.Failures), most)] {
		e.add("Node %s %s", f.Node, f.Fate())
		w.detail(e, "  ", f)
	}
	if len(w.Failures) > most {
		e.add("%s failed too", phrase.Count(len(w.Failures)-most, "other node"))
	}
}

// detail adds where to read more of a failure, and what it has cost.
func (w *Workflow) detail(e *Explanation, indent string, f Failure) {
	if stderr := strings.TrimSpace(f.Stderr); stderr != "" {
		e.add("%sThe script's last words were %q", indent, brief(stderr[strings.LastIndexAny(stderr, "\r\n")+1:]))
	}
	switch in := inquire(Facts{Job: f.Job}); {
	case f.Job == nil:
	case in.has.Int("DAG_NodesTotal") > 0:
		inner := w.Ask(in.has.ID())
		e.add("%s%s", indent, inner.Summary)
		for _, line := range inner.Evidence {
			if strings.HasPrefix(line, "Node ") || strings.HasPrefix(line, " ") {
				e.add("%s%s", indent, line)
			}
		}
	case in.has.Int("NumJobStarts") > 0:
		e.add("%sIts standard error %v", indent, StreamOf(f.Job, "Err", false))
	}
	if stranded := w.Stranded(f.Node); stranded != "" {
		e.add("%s%s", indent, stranded)
	}
}

// counts prefers the replay, which is newer than the ad of a DAGMan that runs or is held.
func (w *Workflow) counts() string {
	has, words := job.Of(w.Job), []string(nil)
	for state, name := range [...]struct{ attribute, words string }{
		engine.Waiting: {"Unready", "waiting for parents"}, engine.Ready: {"Ready", "ready"}, engine.Prerun: {"Prerun", "at a PRE script"},
		engine.Queued: {"Queued", "in the queue"}, engine.Postrun: {"Postrun", "at a POST script"},
		engine.Done: {"Done", "done"}, engine.Failed: {"Failed", "failed"}, engine.Futile: {"Futile", "futile"},
	} {
		n := int(has.Int("DAG_Nodes" + name.attribute))
		if w.Engine != nil && !w.over() {
			n = w.Engine.Counts().Nodes[state]
		}
		if n > 0 && w.over() && engine.State(state) < engine.Done {
			name.words = "left " + name.words
		}
		if n > 0 {
			words = append(words, fmt.Sprintf("%d %s", n, name.words))
		}
	}
	if words == nil || has.Int("DAG_NodesTotal") == 0 {
		return ""
	}
	return phrase.Count(has.Int("DAG_NodesTotal"), "node") + ": " + strings.Join(words, ", ")
}

func (in *inquiry) noteNode(e *Explanation) {
	if node, manager := in.has.Text("DAGNodeName"), in.has.Int("DAGManJobId"); node != "" && manager > 0 {
		e.add("Job %v is try %d of node %s of DAG %d", in.ID, in.has.Int("DAGManNodeRetry")+1, node, manager)
	}
}

// warn adds the first few of DAGMan's warnings that start so.
func (w *Workflow) warn(e *Explanation, prefix string) {
	const most = 3
	told := 0
	for _, warning := range w.Warnings {
		if strings.HasPrefix(warning, prefix) && told < most {
			e.add("DAGMan warned: %s", strings.Replace(warning, "warning: ", "", 1))
			told++
		}
	}
}
