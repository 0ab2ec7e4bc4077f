package dagman

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// OptionsOf reports whether a job is a DAGMan, and returns those of its options that say what it reads, where its
// files are, and how a later run would have to be started. The ad must have JobUniverse, Iwd, Arguments and Args.
func OptionsOf(ad *classad.Ad) (*Options, bool) {
	has := job.Of(ad)
	if has.Int("JobUniverse") != job.Scheduler {
		return nil, false
	}
	arguments, _ := words.SplitArguments(has.Text("Arguments")) // with bad quotes, it runs nothing
	if len(arguments) == 0 {
		arguments = words.SplitArgs(has.Text("Args"))
	}
	o := &Options{Dir: has.Text("Iwd"), Knobs: map[string]string{}}
	for i, flag := range arguments {
		value := ""
		if i+1 < len(arguments) {
			value = arguments[i+1]
		}
		switch strings.ToLower(flag) {
		case "-dag":
			o.Files = append(o.Files, value)
		case "-config":
			o.Config = value
		case "-outfile_dir":
			o.OutfileDir = value
		case "-usedagdir":
			o.UseDagDir = true
		case "-priority":
			o.Priority, _ = strconv.Atoi(value) // DAGMan refuses what is no number
		case "-import_env":
			o.ImportEnv = true
		case "-include_env":
			o.GetEnv = append(o.GetEnv, value)
		case "-insert_env":
			entries, _ := dag.SplitEnv(value) // and what is no environment
			o.SetEnv = append(o.SetEnv, entries...)
		}
		for _, k := range KnobFlags() {
			if strings.EqualFold(flag, "-"+k.Flag) {
				o.Knobs[k.Knob] = cmp.Or(k.Value, value)
			}
		}
	}
	return o, o.Files != nil
}

// Runs reports whether a file, named from this process's directory, is the DAG's first.
func (o *Options) Runs(file string) bool { return sameFile(o.At(""), file) }

// A Survey is a run as one who is not its DAGMan sees it.
type Survey struct {
	*engine.Engine
	Clusters map[string]int // by node, that of its latest submit
}

// Survey replays a run as a recovery would, and changes nothing. Self is its DAGMan's job, and news is all about its nodes' jobs.
func (w *Workflow) Survey(now time.Time, self *classad.Ad, journal *Journal, news *wire.News) (Survey, error) {
	if journal.Rescue != "" {
		if err := w.resume(journal.Rescue); err != nil {
			return Survey{}, err
		}
	}
	survey, past := Survey{Clusters: map[string]int{}}, journal.past()
	for _, cluster := range news.Clusters {
		step := (&run{Workflow: w}).stepOf(cluster.Key)
		past[step], survey.Clusters[step.Node] = engine.Outcome{Cluster: int(cluster.Id), Jobs: int(cluster.Jobs)}, int(cluster.Id)
	}
	updates := make([]engine.Update, len(news.Jobs))
	for i, j := range news.Jobs {
		updates[i] = updateOf(j)
	}
	settings := w.settings.Settings
	settings.Limits = limitsOf(self, settings.Limits)
	survey.Engine = engine.New(now, w.DAG, settings, past, updates)
	return survey, nil
}

// Failures returns the nodes that have failed, each once and in that order.
func (j *Journal) Failures() []Failed {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(j.Failed), func(f Failed) bool {
		again := seen[string(f.Node)]
		seen[string(f.Node)] = true
		return again
	})
}

// noteFailure takes the notes of a replay too, since a node may fail while no DAGMan runs.
func (r *run) noteFailure(note engine.Note) {
	switch name := r.Nodes[note.Node].Name; note.What {
	case engine.Aborted:
		r.journal.add(Record{Aborted: []byte(name)})
	case engine.NodeFailed:
		failure := r.engine.Node(note.Node).Failure
		record := &Failed{Node: []byte(name), Tries: note.Try + 1, Part: failure.Part, Cause: failure.Cause}
		if failure.Job.ID.Cluster != 0 {
			record.Job = failure.Job.ID.String()
		}
		r.journal.add(Record{Failed: record})
	}
}

func (r *run) noteScript(node *dag.Node, when dag.When, deferred bool) {
	if when != dag.Hold {
		r.journal.add(Record{Script: &Started{Node: []byte(node.Name), At: time.Now().Unix(), Deferred: deferred}})
	}
}
