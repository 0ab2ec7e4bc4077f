// Package dagman runs a workflow: the edge around package engine, and a client of the schedd like any other.
//
//	options.go   the command line and the configuration
//	prepare.go   what condor_submit_dag does; rescue.go, the files that a run resumes from
//	ownjob.go    the submit file and the arguments of DAGMan's own job
//	dagman.go    how a run starts, or recovers, and ends
//	loop.go      the one goroutine that feeds the engine and obeys it; listen.go, what the schedd tells it
//	submit.go    a node's jobs; script.go, its scripts
//	journal.go   what is kept for recovery; survey.go, how tools see a run
//	outlog.go    the dagman.out file; jobad.go, the attributes of DAGMan's own job
//	files.go     the files that only others read, which package shown words; disk.go, the ways to write one
//	check.go     what condor_dag_checker finds in the files that a DAG names
//
// The schedd is the record of a DAG's jobs: each is submitted under a key that names its run, node and try.
// No log is ever read.
package dagman

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// ErrInterrupted says that DAGMan was asked to stop for now. Its next start recovers.
var ErrInterrupted = errors.New("DAGMan was stopped")

// A Self is the job that DAGMan runs as.
type Self struct {
	ID      job.ID      // zero if it was started by hand
	Ad      *classad.Ad // nil likewise
	Removed <-chan os.Signal
}

// A run is one process's work on a workflow.
type run struct {
	*Workflow
	self    Self
	id      string // that the keys of its submits start with
	line    *pool.Line
	out     *outLog
	journal *journalist
	engine  *engine.Engine
	began   time.Time
	nodeLog string
	loop
}

// Run runs a workflow to its end, and returns DAGMan's exit status. The context ending interrupts it.
func Run(ctx context.Context, options Options, self Self) (exit int, err error) {
	base, err := config.Load(config.Options{Subsystem: "DAGMAN"})
	if err != nil {
		return 1, err
	}
	r := &run{Workflow: &Workflow{Options: options, Config: base}, self: self, began: time.Now()}
	if r.line, err = pool.Open(base).Line(); err != nil {
		return 1, err
	}
	defer r.line.Close()
	if r.out, err = openOutLog(options.abs(cmp.Or(base.Get("DAGMAN_LOG"), options.Path(".dagman.out"))), self.ID); err != nil {
		return 1, r.holdSelf(ctx, err)
	}
	exit, err = r.locked(ctx)
	if own, ok := errors.AsType[ownFileError](err); ok {
		r.out.printf("ERROR: %v", err)
		err = r.holdSelf(ctx, own.error)
	} else if err != nil && ctx.Err() != nil {
		err = ErrInterrupted
	}
	r.out.close(exit, err)
	return exit, err
}

// An ownFileError is a failure to write a file of DAGMan's own, which a person can mend while the DAG waits.
type ownFileError struct{ error }

func ownFile(err error) error {
	if err == nil {
		return nil
	}
	return ownFileError{err}
}

func (r *run) holdSelf(ctx context.Context, cause error) error {
	if r.self.Ad == nil {
		return cause
	}
	reason := fmt.Sprintf("DAGMan cannot write its files: %v. Mend that, and then use condor_release", cause)
	if err := r.line.Act(ctx, pool.Action{Verb: pool.Hold, Selection: pool.Selection{IDs: []job.ID{r.self.ID}}, Reason: reason, Subcode: int(osfile.Errno(cause))}); err != nil && ctx.Err() == nil {
		return errors.Join(cause, err)
	}
	return ErrInterrupted
}

func (r *run) locked(ctx context.Context) (exit int, _ error) {
	abandoned := r.has(".lock")
	lock, err := process.Lock(ctx, r.At(".lock"), time.Second)
	if errors.Is(err, process.ErrLocked) {
		return 1, fmt.Errorf("another DAGMan is running %s, and holds %s", r.Name(), r.Path(".lock"))
	} else if err != nil {
		return 1, ownFile(err)
	}
	defer lock.Close()
	if paths.Local == paths.Unix { // a lock on Windows keeps out writers
		_ = os.WriteFile(r.At(".lock"), fmt.Appendln(nil, os.Getpid()), 0o666) // for people alone
	}
	earlier, err := r.ReadJournal()
	if err != nil {
		return 1, err
	}
	end, err := r.conduct(ctx, earlier, abandoned)
	if err != nil {
		return 1, err
	}
	if paths.Local == paths.Windows {
		lock.Close() // or it could not be removed
	}
	if err := osfile.Remove(r.At(".lock")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.out.printf("Warning: %v", err)
	}
	if end.Cause != "" {
		return end.Exit, errors.New(end.Cause)
	}
	return end.Exit, nil
}

// conduct begins a run, or takes up the one in the journal: its own job's, or one whose DAGMan never ended.
func (r *run) conduct(ctx context.Context, earlier *Journal, abandoned bool) (_ *End, err error) {
	begin := Begin{Format: journalFormat, Job: fmt.Sprint(os.Getpid(), r.began.UnixNano())}
	if r.self.Ad != nil {
		begin.Job = job.Of(r.self.Ad).Text("GlobalJobId")
	}
	if earlier.Job == begin.Job && earlier.End != nil {
		return earlier.End, nil
	}
	recovers := earlier.Job == begin.Job || earlier.Run != "" && earlier.End == nil && (abandoned || r.Recover)
	if recovers {
		begin.Run, begin.Rescue = earlier.Run, earlier.Rescue
	} else {
		// It follows from the job, so that the jobs are found again even if the journal is lost.
		earlier, begin.Run = &Journal{}, fmt.Sprintf("%.12x", sha256.Sum256([]byte(begin.Job)))
	}
	if r.journal, err = r.openJournal(earlier); err != nil {
		return nil, ownFile(err)
	}
	defer r.journal.file.Close()
	r.id = begin.Run
	unreadable := r.read(&begin, recovers)
	r.journal.add(Record{Begin: &begin})
	switch {
	case unreadable != nil && recovers:
		return nil, ownFile(fmt.Errorf("it cannot go on with the DAG as it now is: %w", unreadable))
	case unreadable != nil:
		return r.finish(End{Exit: 1, Cause: unreadable.Error()})
	}
	if err := r.openFiles(recovers); err != nil {
		return nil, ownFile(err)
	}
	r.out.begin(r, begin.Rescue, recovers)
	return r.follow(ctx, earlier, begin.Rescue, recovers)
}

func (r *run) read(begin *Begin, recovers bool) error {
	w, err := Load(r.Options, r.Config)
	if err != nil {
		return err
	}
	r.Workflow = w
	if r.self.Ad != nil {
		has := job.Of(r.self.Ad)
		w.BatchName, w.BatchID = cmp.Or(has.Text("JobBatchName"), w.BatchName), cmp.Or(has.Text("JobBatchId"), r.self.ID.String())
		w.BatchName = cmp.Or(w.BatchName, filepath.Base(w.Name())+"+"+strconv.Itoa(r.self.ID.Cluster))
	}
	if !recovers {
		if begin.Rescue, err = w.chooseRescue(); err == nil && w.RescueFrom > 0 {
			err = w.retireRescues(w.RescueFrom)
		}
	}
	if err == nil && begin.Rescue != "" {
		err = w.resume(begin.Rescue)
	}
	return err
}

func (r *run) openFiles(recovers bool) error {
	owner := job.Of(r.self.Ad).Text("Owner")
	r.nodeLog = r.abs(strings.NewReplacer(
		"@(DAG_DIR)", filepath.Dir(r.abs(r.Name())), "@(DAG_FILE)", filepath.Base(r.Name()), "@(CLUSTER)", strconv.Itoa(r.self.ID.Cluster),
		"@(OWNER)", owner, "@(NODE_NAME)", job.Of(r.self.Ad).Text("DAGNodeName"),
	).Replace(r.settings.nodeLog))
	flags := os.O_WRONLY | os.O_CREATE | syscall.O_NONBLOCK
	if !recovers && job.Of(r.self.Ad).Int("JobRunCount") <= 1 { // or else only the journal is lost
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(r.nodeLog, flags, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

func (r *run) finish(end End) (*End, error) {
	r.journal.add(Record{End: &end})
	return &end, ownFile(r.journal.sync())
}

// conclude clears up after the engine has ended.
func (r *run) conclude(ctx context.Context, ended engine.End) (*End, error) {
	end, now := End{Exit: ended.Exit}, time.Now()
	r.out.failures(r.engine)
	for _, removal := range ended.Remove {
		r.remove(ctx, removal)
	}
	r.removals.Wait()
	if ended.Rescue {
		var err error
		if end.Rescue, err = r.writeRescue(now); err != nil {
			return nil, ownFile(err)
		}
	}
	r.out.summary(r.engine, true)
	if err := cmp.Or(r.publish(ctx), r.line.SettleLogs(ctx)); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		r.out.printf("Warning: %v", err)
	}
	r.endFiles(ended)
	if end.Exit == 0 {
		r.out.printf("All jobs Completed!")
	}
	return r.finish(end)
}
