package ask

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// NamesDAG reports whether a word on a command line is a DAG's file.
func NamesDAG(word string) bool { return strings.EqualFold(filepath.Ext(word), ".dag") }

// QueuedDAG returns the caller's latest job in the queue that runs a DAG's file, or nil.
func QueuedDAG(ctx context.Context, p *pool.Pool, file string) (latest *classad.Ad, _ error) {
	schedd, err := p.Schedd(ctx)
	if err != nil {
		return nil, err
	}
	selection := pool.Selection{Owners: []string{schedd.Caller}, Constraint: classad.MustParse(fmt.Sprint("JobUniverse == ", job.Scheduler))}
	for ad, err := range p.Jobs(ctx, pool.Query{Selection: selection}) {
		if err != nil {
			return nil, err
		}
		if o, ok := dagman.OptionsOf(ad); ok && o.Runs(file) {
			latest = ad
		}
	}
	return latest, nil
}

// DAGsToIDs replaces each DAG's file with the job of its latest run.
func DAGsToIDs(ctx context.Context, p *pool.Pool, words []string) (_ []string, err error) {
	words = slices.Clone(words)
	for i := 0; i < len(words) && err == nil; i++ {
		if NamesDAG(words[i]) || hasRun(words[i]) {
			words[i], err = latestRun(ctx, p, words[i])
		}
	}
	return words, err
}

// hasRun reports whether a word that is no job's id is a file that was submitted as a DAG, whatever its name ends in.
func hasRun(word string) bool {
	if _, err := job.ParseID(word); err == nil || strings.Trim(word, "0123456789") == "" {
		return false
	}
	_, err := os.Lstat(word + ".condor.sub")
	return err == nil
}

func latestRun(ctx context.Context, p *pool.Pool, file string) (id string, _ error) {
	if _, err := os.Stat(file); err != nil {
		return "", fmt.Errorf("cannot find %s: %w", file, errors.Unwrap(err))
	}
	if ad, err := QueuedDAG(ctx, p, file); err != nil {
		return "", err
	} else if ad != nil {
		return job.Of(ad).ID().String(), nil
	}
	journal, err := (&dagman.Options{Files: []string{file}}).ReadJournal()
	if err != nil {
		return "", err
	}
	// A GlobalJobId is SCHEDD#ID#TIME. Another pool may have used the same id.
	if parts := strings.Split(journal.Job, "#"); len(parts) >= 3 {
		id, _ := job.ParseID(parts[len(parts)-2]) // then no job has it
		if ads, err := adsOf(ctx, p, id); err != nil || job.Of(ads[id]).Text("GlobalJobId") == journal.Job {
			return id.String(), err
		}
		return "", fmt.Errorf("%s last ran as job %s, which this schedd does not know; see %[1]s.dagman.out", file, journal.Job)
	}
	return "", fmt.Errorf("%s is not in the queue, and has no record of a run; start it with `kuntur run %[1]s`", file)
}

// adsOf reads the queue first, so that a job on its way to the history is in either.
func adsOf(ctx context.Context, p *pool.Pool, ids ...job.ID) (map[job.ID]*classad.Ad, error) {
	ads, query := map[job.ID]*classad.Ad{}, pool.Query{Selection: pool.Selection{IDs: ids}}
	for _, jobs := range []iter.Seq2[*classad.Ad, error]{p.Jobs(ctx, query), p.History(ctx, query)} {
		if len(ads) == len(ids) {
			break
		}
		for ad, err := range jobs {
			if err != nil {
				return nil, err
			}
			ads[job.Of(ad).ID()] = ad
		}
	}
	return ads, nil
}

// AskOf explains a job or a cluster or, given a name, that node of the DAG which the job runs.
func (a *Asker) AskOf(ctx context.Context, id job.ID, node string) (Answer, error) {
	if node == "" {
		return a.Ask(ctx, id)
	}
	w, err := a.Workflow(ctx, id)
	if err != nil {
		return Answer{}, err
	}
	explanation, err := w.ExplainNode(node)
	return Answer{Groups: []Group{{Explanation: explanation, Count: 1}}, Total: 1}, err
}

// explain takes a DAGMan's job for its DAG.
func (a *Asker) explain(ctx context.Context, facts why.Facts) why.Explanation {
	if options, ok := dagman.OptionsOf(facts.Job); ok && !a.Brief && a.depth <= dag.MaxDepth {
		return a.gather(ctx, facts, options).Explain()
	}
	if id, ok := why.RoutedCopy(facts); ok {
		if answer, err := a.Ask(ctx, id); err == nil && answer.Total > 0 {
			facts.Copy = &answer.Groups[0].Explanation
		}
	}
	return why.Explain(facts)
}

// Workflow gathers what is known of the DAG that a job runs.
func (a *Asker) Workflow(ctx context.Context, id job.ID) (*why.Workflow, error) {
	lots, closing, err := a.pool.Explain(ctx, id, true)
	if err != nil {
		return nil, err
	} else if len(lots) == 0 {
		return nil, errors.New(why.Absent(id, closing.GetLatestCluster(), closing.GetClusterSize()).Summary)
	}
	facts, err := a.facts(ctx, lots[0])
	if err != nil {
		return nil, err
	}
	options, ok := dagman.OptionsOf(facts.Job)
	if !ok {
		return nil, fmt.Errorf("job %v does not run a DAG, so it has no nodes", facts.ID)
	}
	return a.gather(ctx, facts, options), nil
}

func (a *Asker) gather(ctx context.Context, facts why.Facts, options *dagman.Options) *why.Workflow {
	w := &why.Workflow{Facts: facts, Name: options.Files[0], Ask: func(id job.ID) why.Explanation {
		a.depth++
		defer func() { a.depth-- }()
		answer, err := a.Ask(ctx, id)
		if err != nil {
			return why.Explanation{}
		}
		return answer.Groups[0].Explanation
	}}
	w.Rerun = rerun(options)
	if here, _ := os.Getwd(); here != options.Dir {
		w.Dir = options.Dir
	}
	if err := errors.Join(a.listJobs(ctx, w), a.readFiles(ctx, w, options)); err != nil {
		w.Trouble = strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	return w
}

func (a *Asker) listJobs(ctx context.Context, w *why.Workflow) error {
	query := pool.Query{Attributes: []string{"ClusterId", "ProcId", "JobStatus", "JobUniverse", "DAGNodeName"}}
	query.Owners, query.Constraint = []string{job.Of(w.Job).Text("Owner")}, classad.MustParse(fmt.Sprint("DAGManJobId == ", w.ID.Cluster))
	if !w.Standing.GetInHistory() { // then its nodes are in its batch, and the rest of the queue need not be looked at
		query.Page = &wire.Page{Batch: int64(w.ID.Cluster)}
	}
	for ad, err := range a.pool.Jobs(ctx, query) {
		if err != nil {
			return err
		}
		has := job.Of(ad)
		w.Jobs = append(w.Jobs, why.NodeJob{ID: has.ID(), Node: has.Text("DAGNodeName"), Status: job.Status(has.Int("JobStatus")), SubDAG: has.Int("JobUniverse") == job.Scheduler})
	}
	return nil
}

// readFiles opens no path that another user has chosen.
func (a *Asker) readFiles(ctx context.Context, w *why.Workflow, options *dagman.Options) error {
	has := job.Of(w.Job)
	if schedd, err := a.pool.Schedd(ctx); err != nil {
		return err
	} else if a.pool.Remote() || schedd.Caller != has.Text("Owner") {
		return errors.New("its files are read only for its owner, on its access point")
	}
	journal, err := options.ReadJournal()
	switch {
	case err != nil:
		return err
	case journal.Job != has.Text("GlobalJobId") && has.Text("DAG_RunId") == "" && has.Bool("IsDaemonCore", false) && has.Int("NumJobStarts") > 0:
		return fmt.Errorf("one of HTCondor's own clients queued it, and its DAGMan has kept no journal; see %s", options.At(".dagman.out"))
	case journal.Job != has.Text("GlobalJobId") && has.Text("DAG_RunId") == "":
		return errors.New("its DAGMan has not begun on them")
	case journal.Job != has.Text("GlobalJobId"):
		return fmt.Errorf("%s is gone, or is a later run's", options.Path(".journal"))
	}
	if err := a.takeJournal(ctx, w, journal); err != nil || w.Refusal != "" {
		return err
	}
	if _, err := os.Lstat(options.At(".halt")); err == nil {
		w.HaltFile = options.At(".halt")
	}
	return a.survey(ctx, w, options, journal)
}

func (a *Asker) takeJournal(ctx context.Context, w *why.Workflow, journal *dagman.Journal) error {
	w.Warnings, w.Resumed, w.Aborted, w.Scripts = journal.Warnings, journal.Rescue, journal.Aborted, map[string]why.Script{}
	if journal.End != nil {
		w.Rescue, w.Refusal = journal.End.Rescue, journal.End.Cause
	}
	for node, script := range journal.Scripts {
		w.Scripts[node] = why.Script{Since: time.Unix(script.At, 0), Deferred: script.Deferred}
	}
	stderr := map[engine.Step]string{}
	for _, step := range journal.Steps {
		if step.Stderr != "" {
			stderr[engine.Step{Node: string(step.Node), Try: step.Try, Part: step.Part}] = step.Stderr
		}
	}
	var ids []job.ID
	at := map[job.ID]int{}
	for i, f := range journal.Failures() {
		node := string(f.Node)
		w.Failures = append(w.Failures, why.Failure{Node: node, Tries: f.Tries, Part: f.Part, Cause: f.Cause, Stderr: stderr[engine.Step{Node: node, Try: f.Tries - 1, Part: f.Part}]})
		if id, err := job.ParseID(f.Job); err == nil && i < why.MaxFailures {
			ids, at[id] = append(ids, id), i
		}
	}
	ads, err := adsOf(ctx, a.pool, ids...)
	for id, ad := range ads {
		w.Failures[at[id]].Job = ad
	}
	return err
}

func (a *Asker) survey(ctx context.Context, w *why.Workflow, options *dagman.Options, journal *dagman.Journal) error {
	base, err := config.Load(config.Options{Subsystem: "DAGMAN"})
	if err != nil {
		return err
	}
	workflow, err := dagman.Load(*options, base)
	if err != nil {
		return err
	}
	news, err := a.pool.Look(ctx, journal.Run)
	if err != nil {
		return err
	}
	survey, err := workflow.Survey(w.Now, w.Job, journal, news)
	if err != nil {
		return err
	}
	has, counts := job.Of(w.Job), survey.Counts()
	if total := has.Int("DAG_NodesTotal"); total > 0 && total != int64(counts.Total) || int64(counts.Nodes[engine.Done]) < has.Int("DAG_NodesDone") {
		return fmt.Errorf("%s has changed since this run began, or its jobs have left the history", w.Name)
	}
	w.Engine, w.Clusters = survey.Engine, survey.Clusters
	return nil
}
