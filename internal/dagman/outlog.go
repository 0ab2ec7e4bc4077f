package dagman

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/dagman/shown"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// outLog is the dagman.out file. Other programs read its lines, so their wording is HTCondor's.
type outLog struct {
	file    *os.File
	buffer  *bufio.Writer
	name    string // of the process
	terse   bool
	counted engine.Counts // as of the last summary
}

const stamp = "01/02/06 15:04:05"

func openOutLog(path string, self job.ID) (*outLog, error) {
	file, err := osfile.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, err
	}
	l := &outLog{file: file, buffer: bufio.NewWriterSize(file, 64<<10), name: "condor_scheduniv_exec." + self.String()}
	stars := strings.Repeat("*", 54)
	l.printf("%s\n** %s (CONDOR_DAGMAN) STARTING UP\n** %s\n** %s\n** PID = %d\n%[1]s", stars, l.name, version.Condor(), version.Platform(), os.Getpid())
	return l, l.buffer.Flush()
}

// printf starts each line with the time.
func (l *outLog) printf(format string, args ...any) {
	now := time.Now().Format(stamp)
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(l.buffer, now, line)
	}
}

// flush lets the DAG go on if the disk is full, since nothing depends on this file.
func (l *outLog) flush() {
	if l.buffer.Flush() != nil {
		l.buffer.Reset(l.file)
	}
}

func (l *outLog) close(exit int, err error) {
	switch {
	case errors.Is(err, ErrInterrupted):
		l.printf("DAGMan is stopped for now. Its jobs go on, and it recovers when it starts again.")
	case err != nil:
		l.printf("ERROR: %v", err)
		fallthrough
	default:
		l.printf("**** %s (condor_DAGMAN) pid %d EXITING WITH STATUS %d", l.name, os.Getpid(), exit)
	}
	l.flush()
	l.file.Close()
}

func (l *outLog) begin(r *run, rescue string, recovers bool) {
	const normal = 3
	l.terse = r.settings.verbosity < normal
	l.printf("Workflow batch-id: <%s>\nWorkflow batch-name: <%s>\nDefault node log file is: <%s>", r.BatchID, r.BatchName, r.nodeLog)
	l.printf("DAG Lockfile will be written to %s\nDAG Input file is %s\nParsing %d dagfiles", r.Path(".lock"), r.Name(), len(r.Options.Files))
	for _, file := range r.Options.Files {
		l.printf("Parsing %s ...", file)
	}
	if rescue != "" {
		l.printf("USING RESCUE DAG %s", rescue)
	}
	done, total := 0, 0
	for i := range r.Nodes {
		if r.Nodes[i].Done {
			done++
		}
		if r.Nodes[i].Kind != dag.Service {
			total++
		}
	}
	l.printf("Dag contains %d total jobs\nBootstrapping...\nNumber of pre-completed nodes: %d", total, done)
	if recovers {
		l.printf("Running in RECOVERY mode... >>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>\n    ...done with RECOVERY mode <<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<")
	}
}

func (l *outLog) note(now time.Time, node *dag.Node, note engine.Note) {
	name, outcome := node.Name, note.Outcome
	switch note.What {
	case engine.ScriptStarted:
		l.printf("Running %v script of Node %s...", note.When, name)
	case engine.ScriptDeferred:
		l.printf("Deferring %v script of Node %s for %d seconds (exit status was %d)...", note.When, name, node.Scripts[note.When].DeferSeconds, outcome.Status)
	case engine.ScriptEnded:
		if l.scriptEnded(now, name, note); shown.Skips(node, note) {
			l.printf("PRE_SKIP return value %d indicates we are done (successfully) with node %s", outcome.Status, name)
			l.event(now, "PRESKIP", name, shown.NoJob)
		}
	case engine.Submitting:
		l.printf("Submitting HTCondor Node %s job(s)...", name)
	case engine.Submitted:
		l.printf("\tassigned HTCondor ID (%d.0.0)", outcome.Cluster)
		for proc := 0; proc < outcome.Jobs && !l.terse; proc++ {
			l.event(now, "SUBMIT", name, job.ID{Cluster: outcome.Cluster, Proc: proc}.String())
		}
	case engine.SubmitRefused:
		l.printf("ERROR: submit attempt failed for node %s, and will be made again: %s", name, outcome.Cause)
	case engine.SubmitFailed:
		l.printf("ERROR: submit attempt failed for node %s: %s\nJob submit failed for the last time.", name, outcome.Cause)
	case engine.JobChanged:
		l.jobChanged(now, name, note.Job)
	case engine.JobsEnded:
		if node.Noop && !l.terse {
			l.event(now, "SUBMIT", name, shown.NoJob)
			l.event(now, "JOB_TERMINATED", name, shown.NoJob)
			l.printf("Node %s job proc (%s.0) completed successfully.", name, shown.NoJob)
		}
		if outcome.Status == 0 {
			l.printf("Node %s job completed", name)
		}
	case engine.Retrying:
		l.printf("Retrying node %s (retry #%d of %d)...", name, note.Try, node.Retries)
	case engine.Aborted:
		l.printf("Aborting DAG because of node %s, with status %d...", name, outcome.Status)
	}
}

func (l *outLog) event(now time.Time, event, node, id string) {
	if !l.terse {
		l.printf("Event: ULOG_%s for HTCondor Node %s (%s.0) {%s}", event, node, id, now.Format(stamp))
	}
}

func (l *outLog) scriptEnded(now time.Time, name string, note engine.Note) {
	if id := note.Job.ID.String(); note.When == dag.Post {
		if note.Job.ID.Cluster == 0 {
			id = shown.NoJob
		}
		l.event(now, "POST_SCRIPT_TERMINATED", name, id)
	}
	switch outcome := note.Outcome; {
	case outcome.Status == 0:
		l.printf("%v Script of node %s completed successfully.", note.When, name)
	case outcome.Status < 0:
		l.printf("%v Script of node %s died on signal %d", note.When, name, -outcome.Status)
	default:
		l.printf("%v Script of node %s failed with status %d", note.When, name, outcome.Status)
		if outcome.Cause != "" {
			l.printf("\tIt could not be run: %s", outcome.Cause)
		}
	}
}

func (l *outLog) jobChanged(now time.Time, name string, update engine.Update) {
	if event := update.EventName(); event != "" {
		l.event(now, event, name, update.ID.String())
	}
	switch {
	case update.Status == job.Held:
		l.printf("  Hold reason: %s", update.Reason)
	case update.Status != job.Completed:
	case update.BySignal:
		l.printf("Node %s job proc (%v.0) failed with signal %d.", name, update.ID, update.Code)
	case update.Code != 0:
		l.printf("Node %s job proc (%v.0) failed with status %d.", name, update.ID, update.Code)
	default:
		l.printf("Node %s job proc (%v.0) completed successfully.", name, update.ID)
	}
}

func (l *outLog) summary(e *engine.Engine, always bool) {
	c := e.Counts()
	if c.Nodes == l.counted.Nodes && c.Held == l.counted.Held && !always {
		return
	}
	l.counted = c
	status := [...]string{"OK", "ERROR", "NODE_FAILED", "ABORT", "RM", "CYCLE", "HALTED"}[e.Status()]
	l.printf("DAG status: %d (DAG_STATUS_%s)\nOf %d nodes total:", e.Status(), status, c.Total)
	l.printf(" Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile\n  ===     ===      ===     ===     ===        ===      ===      ===")
	n := c.Nodes
	l.printf("%5d   %5d    %5d   %5d   %5d      %5d    %5d    %5d", n[engine.Done], n[engine.Prerun], n[engine.Queued], n[engine.Postrun],
		n[engine.Ready], n[engine.Waiting], n[engine.Failed], n[engine.Futile])
	l.printf("%d job proc(s) currently held", c.Held)
}

func (l *outLog) failures(e *engine.Engine) {
	if e.Counts().Nodes[engine.Failed] == 0 {
		return
	}
	l.printf("ERROR: the following job(s) failed:")
	for id := range dag.ID(len(e.DAG.Nodes)) {
		if node, view := &e.DAG.Nodes[id], e.Node(id); view.State == engine.Failed {
			l.printf("---------------------- Job ----------------------\n      Node Name: %s\n    Node Status: STATUS_ERROR    \nNode return val: %d", node.Name, view.Failure.Status)
			l.printf("          Error: %s\nJob Submit File: %s\n          Retry: %d", view.Failure.Cause, node.Submit, view.Try)
		}
	}
	l.printf("---------------------------------------\t<END>")
}
