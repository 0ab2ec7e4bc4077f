package run

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

// nodesInFull is how many failed nodes get more than a line.
const nodesInFull = 10

func tellWarning(out io.Writer, warning string) {
	if !strings.Contains(warning, "warning: ") {
		warning = "warning: " + warning
	}
	fmt.Fprintln(out, why.Printable(warning))
}

// report reads the DAG's file again only if something went wrong.
func (w *workflow) report(ctx context.Context, self *classad.Ad) error {
	has, out, took := job.Of(self), w.call.Stderr, elapsed(w.began)
	done, total := int(has.Int("DAG_NodesDone")), int(has.Int("DAG_NodesTotal"))
	success := classad.Eval(classad.MustParse(succeeded), self).IsTrue()
	result := summary{Clusters: []int{w.id.Cluster}, Total: total, Succeeded: done, Failures: []jobResult{}, ElapsedSeconds: took.Seconds(), Usage: w.usage(ctx, has)}
	defer result.Usage.tell(w.call.Stdout, byCommand, done == total)
	if success && done == total {
		fmt.Fprintf(w.call.Stdout, "%s succeeded in %v.\n", phrase.Count(total, "node"), took)
		return w.call.Print(result)
	}
	r := &failureReport{out: out, asker: ask.NewAsker(w.pool)}
	dag, err := r.asker.Workflow(ctx, w.id)
	if err != nil {
		return err
	}
	r.tell(ctx, dag, "")
	result.Failures, result.RescueFile = cli.List(r.failures), dag.Rescue
	if err := w.call.Print(result); err != nil {
		return err
	}
	if r.told > why.MaxFailures {
		fmt.Fprintf(out, "%s failed too; %s names them.\n", phrase.Count(r.told-why.MaxFailures, "other node"), w.options.Path(".dagman.out"))
	}
	_, verdict := dag.Verdict()
	fmt.Fprintf(out, "%s %s.\n", w.file, why.Printable(strings.TrimSuffix(verdict, ".")))
	if total > 0 && statusOf(self) != job.Removed {
		fmt.Fprintf(out, "%d of %s succeeded and %d failed, in %v.\n", done, phrase.Count(total, "node"), has.Int("DAG_NodesFailed"), took)
	}
	if success {
		return nil
	} else if dag.Rescue != "" {
		fmt.Fprintf(out, "Run this command again to resume from %s.\n", dag.Rescue)
	}
	return cli.Exit(1)
}

// A failureReport names the failed nodes of a DAG and of its sub-DAGs.
type failureReport struct {
	out   io.Writer
	asker *ask.Asker
	told  int

	failures []jobResult
}

func (r *failureReport) tell(ctx context.Context, dag *why.Workflow, within string) {
	if dag.Trouble != "" && len(dag.Failures) == 0 && job.Of(dag.Job).Int("DAG_NodesFailed") > 0 {
		fmt.Fprintf(r.out, "The failed nodes of %s are not known: %s.\n", why.Printable(dag.Name), why.Printable(dag.Trouble))
	}
	for _, f := range dag.Failures {
		inner, fate := r.subDAG(ctx, f), f.Fate()
		if inner != nil {
			r.tell(ctx, inner, " of "+inner.Name)
			_, verdict := inner.Verdict()
			fate += fmt.Sprintf("; it ran %s, which %s", inner.Name, verdict)
		}
		failure := jobResult{Node: f.Node, ending: &ending{State: "failed", Reason: fate}}
		if f.Job != nil {
			failure.Job = idOf(f.Job).String()
		}
		r.failures = append(r.failures, failure)
		if r.told++; r.told > why.MaxFailures {
			continue
		}
		fmt.Fprintln(r.out, why.Printable(fmt.Sprintf("Node %s%s %s.", f.Node, within, strings.TrimSuffix(fate, "."))))
		if r.told > nodesInFull {
			continue
		}
		if f.Job != nil && inner == nil {
			tellErrorFile(r.out, f.Job)
		}
		quoteEnd(r.out, "the script's standard error", lastLines(f.Stderr))
		if stranded := dag.Stranded(f.Node); stranded != "" {
			fmt.Fprintf(r.out, "  %s\n", why.Printable(stranded))
		}
	}
}

// subDAG returns nil unless the node's job ran one, and there is room to tell of it.
func (r *failureReport) subDAG(ctx context.Context, f why.Failure) *why.Workflow {
	if _, ok := dagman.OptionsOf(f.Job); !ok || r.told >= why.MaxFailures {
		return nil
	}
	inner, _ := r.asker.Workflow(ctx, idOf(f.Job)) // without it, the node is told as any other
	return inner
}

func (w *workflow) reportHolds(ctx context.Context, held []job.ID) error {
	result := summary{Clusters: []int{w.id.Cluster}, ElapsedSeconds: elapsed(w.began).Seconds()}
	for _, id := range held {
		result.Failures = append(result.Failures, jobResult{Job: id.String(), ending: &ending{State: "held"}})
	}
	if self, err := w.self(ctx, w.pool); err == nil {
		result.Total, result.Succeeded = int(job.Of(self).Int("DAG_NodesTotal")), int(job.Of(self).Int("DAG_NodesDone"))
	}
	if err := w.call.Print(result); err != nil {
		return err
	}
	out, asker := w.call.Stderr, ask.NewAsker(w.pool)
	for _, id := range held[:min(len(held), toldInFull)] {
		answer, err := asker.Ask(ctx, id)
		if err != nil {
			return err
		}
		first, rest, _ := strings.Cut(answer.Groups[0].Text(), "\n")
		fmt.Fprintln(out, first)
		for ad, err := range w.pool.Jobs(ctx, pool.Query{Selection: pool.Selection{IDs: []job.ID{id}}}) {
			if err == nil && job.Of(ad).ExitedBadly() {
				tellErrorFile(out, ad)
			}
		}
		fmt.Fprint(out, rest)
	}
	if len(held) > toldInFull {
		fmt.Fprintln(out, "More of its nodes are held; `kuntur q -hold` lists them.")
	}
	fmt.Fprintf(out, "The DAG stays queued. Once the hold is released, run this command again to follow it; or drop it with `kuntur rm %d`.\n", w.id.Cluster)
	return cli.Exit(1)
}
