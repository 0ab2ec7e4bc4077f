package run

import (
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/why"
)

const (
	toldInFull = 5  // failures; the rest get their id
	maxNamed   = 50 // and past this many, a count
	tailLines  = 5
	tailBytes  = 2048

	succeeded = "JobStatus == 4 && ExitCode =?= (JobSuccessExitCode ?: 0)"
)

type outcome struct {
	failed      []*classad.Ad // by id
	leftBehind  *classad.Ad   // a job that succeeded, but made directories that did not come back
	unstarted   int           // wait for held jobs to make room
	dropped     int           // were removed before their turn to be queued
	successCode int
	usage       *usage
	unfinished  bool
}

func (o outcome) held() bool {
	return slices.ContainsFunc(o.failed, func(ad *classad.Ad) bool { return statusOf(ad) == job.Held })
}

// outcome finds the jobs that need a word. The queue is read first, so that one on its way to history is in either.
func (b *batch) outcome(ctx context.Context, counts job.Counts) (outcome, error) {
	query := pool.Query{Selection: b.selection(), Attributes: []string{
		"ClusterId", "ProcId", "JobStatus", "ExitCode", "ExitSignal", "JobSuccessExitCode", "HoldReason", "RemoveReason", "NumJobStarts", "OutputLeftBehind",
		"Iwd", "Err", "TransferOutputRemaps", "OutputDestination", "ExceptionName", "ExceptionMessage",
		job.ExpandedPrefix + "Iwd", job.ExpandedPrefix + "Err", job.ExpandedPrefix + "TransferOutputRemaps",
		"FileSystemDomain", "MachineAttrFileSystemDomain0", "LastRemoteHost",
	}}
	query.Attributes = append(query.Attributes, usageAttributes...)
	query.Constraint = classad.MustParse("!(" + succeeded + ") || OutputLeftBehind isnt undefined || ProcId == 0 || " + measurable)
	success, seen := classad.MustParse(succeeded), map[job.ID]bool{}
	result := outcome{unstarted: counts[job.Held]}
	for _, jobs := range []iter.Seq2[*classad.Ad, error]{b.pool.Jobs(ctx, query), b.pool.History(ctx, query)} {
		for ad, err := range jobs {
			switch status := job.Status(job.Of(ad).Int("JobStatus")); {
			case err != nil:
				return result, err
			case seen[idOf(ad)]:
			case !status.Ended() && status != job.Held:
				result.unfinished = true
			case classad.Eval(success, ad).IsTrue():
				result.successCode = int(job.Of(ad).Int("ExitCode"))
				if result.usage = result.usage.with(job.Of(ad)); job.Of(ad).Text("OutputLeftBehind") != "" {
					result.leftBehind = ad
				}
			default:
				result.failed, seen[idOf(ad)] = append(result.failed, ad), true
				if result.usage = result.usage.with(job.Of(ad)); status == job.Held {
					result.unstarted = max(result.unstarted-1, 0)
				}
			}
		}
	}
	if !result.held() {
		result.unstarted = 0
	}
	slices.SortFunc(result.failed, func(a, b *classad.Ad) int { return idOf(a).Compare(idOf(b)) })
	var err error
	if !result.unfinished && slices.ContainsFunc(result.failed, func(ad *classad.Ad) bool { return statusOf(ad) == job.Removed }) {
		result.dropped, err = b.neverQueued(ctx, result.failed)
		result.dropped = max(result.dropped-result.unstarted, 0)
	}
	return result, err
}

// neverQueued counts the jobs that have no ad, as when a cluster with a limit on jobs at once is removed. They are its last.
func (b *batch) neverQueued(ctx context.Context, known []*classad.Ad) (count int, _ error) {
	made := map[int]int{}
	note := func(id job.ID) { made[id.Cluster] = max(made[id.Cluster], id.Proc+1) }
	for _, ad := range known {
		note(idOf(ad))
	}
	for _, cluster := range b.clusters {
		query := pool.Query{Attributes: []string{"ClusterId", "ProcId"}}
		query.IDs = []job.ID{{Cluster: cluster.Cluster, Proc: job.AllProcs}}
		query.Constraint = classad.MustParse(fmt.Sprint("ProcId >= ", made[cluster.Cluster]))
		for _, jobs := range []iter.Seq2[*classad.Ad, error]{b.pool.Jobs(ctx, query), b.pool.History(ctx, query)} {
			for ad, err := range jobs {
				if err != nil {
					return 0, err
				}
				note(idOf(ad))
			}
		}
		count += max(cluster.Jobs-made[cluster.Cluster], 0)
	}
	return count, nil
}

func idOf(ad *classad.Ad) job.ID { return job.Of(ad).ID() }

func (b *batch) report(ctx context.Context, result outcome) error {
	out, took, asks, keeps := b.call.Stderr, elapsed(b.began), byCommand, "list them in transfer_output_files"
	if b.sweep != nil {
		asks, keeps = byFlag, "name them with --output"
	}
	if err := b.call.Print(b.summary(result)); err != nil {
		return err
	}
	defer result.usage.tell(b.news, asks, len(result.failed) == 0)
	b.warnOfUnmade(out, result)
	if ad := result.leftBehind; ad != nil {
		fmt.Fprintf(out, "%s made directories that were not brought back (%s); %s to keep them.\n",
			b.subject(idOf(ad)), why.Printable(job.Of(ad).Text("OutputLeftBehind")), keeps)
	}
	if len(result.failed) == 0 {
		fmt.Fprintf(b.news, "%s succeeded in %v.\n", phrase.Count(b.total, "job"), took)
		return nil
	}
	var others []string
	advised, named := b.sweep == nil, maxNamed
	if b.sweep != nil { // whose items take room
		named = 2 * toldInFull
	}
	for i, ad := range result.failed {
		if i < toldInFull {
			if b.tell(out, ad); statusOf(ad) == job.Held {
				fmt.Fprint(out, b.explainHold(ctx, ad))
			}
			advised = advised || b.sweep.adviseOnFiles(out, job.Of(ad))
		} else if i < named {
			others = append(others, strings.TrimPrefix(b.subject(idOf(ad)), "Job "))
		}
	}
	if len(result.failed) > named {
		others = append(others, fmt.Sprintf("and %d more", len(result.failed)-named))
	}
	if others != nil {
		fmt.Fprintf(out, "Also: %s. See them by cause with `kuntur why %s`.\n", strings.Join(others, " "), b.ids())
	}
	fmt.Fprintf(out, "%d of %s did not succeed, in %v.\n", len(result.failed), phrase.Count(b.total, "job"), took)
	if first := result.failed[0]; b.sweep != nil && b.sweep.Stderr == "" && b.total > toldInFull && statusOf(first) == job.Completed {
		fmt.Fprintf(out, "To see a job's errors again: kuntur logs --stderr %v\n", idOf(first))
	}
	if result.dropped > 0 {
		fmt.Fprintf(out, "%s never started, since the cluster was removed.\n", phrase.Count(result.dropped, "other job"))
	}
	if result.unstarted > 0 {
		fmt.Fprintf(out, "%s did not start, since held jobs count toward the limit on jobs at once.\n", phrase.Count(result.unstarted, "other job"))
	}
	if result.held() {
		fmt.Fprintf(out, "Held jobs stay queued: mend the cause and run `kuntur release %s`, or drop them with `kuntur rm %[1]s`.\n", b.ids())
	}
	return cli.Exit(1)
}

func (b *batch) tell(out io.Writer, ad *classad.Ad) {
	fmt.Fprintf(out, "%s %s\n", b.subject(idOf(ad)), why.Printable(fate(job.Of(ad))))
	tellErrorFile(out, ad)
}

// tellErrorFile quotes the end of a job's standard error, and says what a stack trace there leaves unsaid.
func tellErrorFile(out io.Writer, ad *classad.Ad) {
	has := job.Of(ad)
	switch stream := why.StreamOf(ad, "Err", false); {
	case has.Int("NumJobStarts") == 0, stream.Printed():
	case stream.Fate == why.Discarded:
		if job.Status(has.Int("JobStatus")) == job.Completed {
			fmt.Fprintln(out, "  Its standard error was not kept; add `error = FILE` to the submit file to see it.")
		}
	case stream.Fate == why.AtURL:
		fmt.Fprintf(out, "  Its standard error %s.\n", why.Printable(stream.String()))
	default:
		quoteEnd(out, fromHere(stream.Path), tail(stream.Path))
	}
	if advice := why.ExceptionAdvice(has); advice != "" && job.Status(has.Int("JobStatus")) == job.Completed {
		fmt.Fprintf(out, "  %s.\n", advice)
	}
}

// fromHere shortens a path that lies under the working directory.
func fromHere(path string) string {
	here, _ := os.Getwd() // without it, the path stays whole
	if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

func quoteEnd(out io.Writer, of string, lines []string) {
	if lines != nil {
		fmt.Fprintf(out, "  The end of %s:\n", why.Printable(of))
	}
	for _, line := range lines {
		fmt.Fprintf(out, "  | %s\n", why.Printable(line))
	}
}

func fate(has job.Attributes) string {
	switch status := job.Status(has.Int("JobStatus")); {
	case status == job.Held:
		return "is held: " + has.Text("HoldReason")
	case status == job.Removed:
		return "was removed: " + has.Text("RemoveReason")
	case has.Text("ExceptionName") != "":
		return "was ended by an uncaught " + strings.TrimSuffix(has.Text("ExceptionName")+": "+has.Text("ExceptionMessage"), ": ") + "."
	case has.Int("ExitSignal") != 0:
		return fmt.Sprintf("was killed by signal %d (%v).", has.Int("ExitSignal"), syscall.Signal(has.Int("ExitSignal")))
	}
	return fmt.Sprintf("exited with status %d.", has.Int("ExitCode"))
}

// tail returns the last lines of a file, or nil if it has none or cannot be read.
func tail(path string) []string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	end, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-tailBytes, 0), tailBytes))
	return lastLines(string(end))
}

func lastLines(text string) []string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return nil
	}
	return lines[max(len(lines)-tailLines, 0):]
}
