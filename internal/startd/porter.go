package startd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/cgroup"
	"github.com/kuntur-htc/kuntur/internal/transfer/urls"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A porter does the work for URLs in one scratch directory, under its account.
type porter struct {
	*startd
	as             account.Account
	dir            string
	variables      []string
	cpus, memoryKB int64         // the memory bounds only a plug-in that the job brought
	limit          time.Duration // for one call of a plug-in
	nicer          int32
}

func (p porter) step(ctx context.Context, task *wire.URLTask, moved func()) (*wire.TaskReply, error) {
	task.Scratch = p.dir
	return p.files.Do(ctx, p.as, delegate.Call{Task: &wire.Task{Task: &wire.Task_Urls{Urls: task}}, Moved: moved})
}

// An ending is how a plug-in, or another program that is no job, ended.
type ending struct {
	fault   string // "" if it ended well
	subcode int32
}

func endingOf(exit process.Exit) ending {
	switch {
	case exit.BySignal:
		return ending{fmt.Sprintf("was killed by signal %d (%v)", exit.Code, syscall.Signal(exit.Code)), int32(exit.Code)}
	case exit.Code != 0:
		return ending{fmt.Sprintf("exited with status %d", exit.Code), int32(exit.Code)}
	}
	return ending{}
}

// timeIsUp is the HoldReasonSubCode that HTCondor gives on every system: Linux's ETIME.
const timeIsUp = 62

func outlasted(limit time.Duration) ending {
	return ending{fmt.Sprintf("was stopped at its time limit of %v", limit), timeIsUp}
}

func (e ending) explain(complaint string) string {
	if complaint == "" {
		return e.fault
	}
	return e.fault + ": " + complaint
}

// call runs a plug-in as a job's process is run, until nothing is left of it.
func (p porter) call(ctx context.Context, plugin handler, args ...string) (ending, error) {
	limited, cancel := context.WithTimeout(ctx, p.limit)
	defer cancel()
	m := &meter{}
	if p.cgroups != nil {
		shape := cgroup.Shape{UID: p.as.UID, Cpus: p.cpus}
		if plugin.brought {
			shape.MemoryKB = p.memoryKB
		}
		m.group, _ = p.cgroups.Take(shape) // without one, it is tracked by its session
	}
	m.Tree = p.tracker.Begin(p.dir, m.group)
	defer m.End(true)
	launch := &wire.Launch{
		Path: plugin.program, Argv: append([]string{plugin.program}, args...), Env: withPath(p.variables), Dir: p.dir, Nicer: p.nicer,
		Stdin: os.DevNull, Stdout: filepath.Join(p.dir, urls.StdoutName), Stderr: filepath.Join(p.dir, urls.StderrName),
	}
	launched, err := p.launchers.Launch(limited, p.as, launching(launch), m.enclosure())
	switch {
	case err != nil && limited.Err() != nil:
		return outlasted(p.limit), ctx.Err()
	case err != nil:
		return ending{}, err
	case launched.Failure != nil:
		return ending{"did not start: " + launched.Failure.Reason, launched.Failure.Subcode}, nil
	}
	m.Launched(launched.Pid)
	select {
	case <-launched.Done():
	case <-limited.Done():
		launched.Kill()
		return outlasted(p.limit), ctx.Err()
	}
	return endingOf(launched.Wait()), nil
}

// withPath lets a plug-in find its tools, though the job has no PATH.
func withPath(variables []string) []string {
	if slices.ContainsFunc(variables, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }) {
		return variables
	}
	return append(slices.Clip(variables), "PATH="+os.Getenv("PATH"))
}

// throughPlugin transfers a task's files with one call. A plug-in of the older kind must be given only one.
func (p porter) throughPlugin(ctx context.Context, plugin handler, task *wire.URLTask) (*wire.TaskReply, error) {
	if task.Step, task.Multiple = wire.URLTask_BRIEF, plugin.multiple; plugin.brought {
		task.Program = plugin.program
	}
	if reply, err := p.step(ctx, task, nil); err != nil || reply.Failure != nil {
		return reply, err
	}
	ended, err := p.call(ctx, plugin, p.arguments(task)...)
	if err != nil {
		return nil, err
	}
	task.Step = wire.URLTask_DEBRIEF
	reply, err := p.step(ctx, task, nil)
	if err != nil || ended.fault == "" {
		return reply, err
	}
	name := "the plug-in " + filepath.Base(plugin.program) + " "
	if reply.Urls.GetAdmitted() && reply.Failure != nil {
		reply.Failure.Reason += " (" + name + ended.fault + ")"
	} else {
		reply.Failure = failureOf(task, errors.New(name+ended.explain(reply.Urls.GetComplaint())))
	}
	reply.Failure.Subcode = ended.subcode
	return reply, nil
}

func (p porter) arguments(task *wire.URLTask) []string {
	args := []string{string(urls.Address(task.Files[0])), urls.Local(p.dir, task.Files[0])}
	switch {
	case task.Multiple:
		args = []string{"-infile", filepath.Join(p.dir, urls.RequestsName), "-outfile", filepath.Join(p.dir, urls.ResultsName)}
		if task.Upload {
			args = append(args, "-upload")
		}
	case task.Upload:
		slices.Reverse(args)
	}
	return args
}

// failureOf lays a failure that is not known to be one file's at the door of a task's first.
func failureOf(task *wire.URLTask, err error) *wire.Failure {
	if others := len(task.Files) - 1; others > 0 {
		err = fmt.Errorf("%w (it was one of %d files, and the cause may lie with another)", err, others+1)
	}
	return delegate.URLFailure(task.Upload, urls.Failed(task.Files[0], task.Upload, err))
}
