package dagman

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/process"
)

const (
	// cannotRun is the status of a script that never started, as in a shell.
	cannotRun   = 127
	interrupted = -int(syscall.SIGKILL)
	// keptOutput is how much of the end of a script's output is kept, for its DEBUG file and for the report of its failure.
	keptOutput, keptForReport = 1 << 20, 1024
)

func (r *run) startScript(script engine.Script) {
	ctx, node := r.scripts, &r.Nodes[script.Node]
	r.running.Go(func() {
		outcome := engine.Outcome{Status: interrupted}
		var err error
		if script.Cluster != 0 {
			err = r.line.SettleLogs(ctx)
		}
		if err == nil {
			err = r.line.InTurn(ctx, func() { outcome = r.runScript(ctx, node, script) })
		}
		if err != nil && ctx.Err() == nil {
			outcome = engine.Outcome{Status: cannotRun, Cause: err.Error()}
		}
		r.post(func() { r.engine.ScriptEnded(time.Now(), script, outcome) })
	})
}

// runScript puts the outcome in the journal, unless the script is to run again.
func (r *run) runScript(ctx context.Context, node *dag.Node, script engine.Script) engine.Outcome {
	spec, dir := node.Scripts[script.When], filepath.Clean(r.abs(node.Dir))
	command := exec.CommandContext(ctx, dag.Within(dir, script.Argv[0]), script.Argv[1:]...)
	stderr, debug := &source.Tail{Most: keptForReport}, &source.Tail{Most: keptOutput}
	command.Dir, command.Stderr, command.SysProcAttr = dir, stderr, process.Detached()
	if spec.DebugOut {
		command.Stdout = debug
	}
	if spec.DebugErr {
		command.Stderr = io.MultiWriter(stderr, debug)
	}
	command.Cancel = func() error { process.KillGroup(command.Process.Pid); return nil }
	command.WaitDelay = 100 * time.Millisecond // for what it leaves running with its output open
	cmdline.Adapt(command, r.Config.ScriptRules())
	r.noteScript(node, script.When, false)
	outcome := outcomeOf(command, process.RunGroup(command))
	if ctx.Err() != nil && (command.ProcessState == nil || outcome.Status < 0) {
		return engine.Outcome{Status: interrupted}
	}
	if outcome.Defers(spec) {
		r.noteScript(node, script.When, true)
	} else {
		record := &Stepped{Node: []byte(node.Name), Try: script.Step.Try, Part: script.Step.Part, Status: outcome.Status, Cause: outcome.Cause}
		if outcome.Status != 0 {
			record.Stderr = string(stderr.Bytes())
		}
		r.journal.add(Record{Step: record})
	}
	if spec.DebugFile != "" {
		banner := fmt.Sprintf("*** Node=%s Type=%v Status=%d Completion=%d Cmd='%s'\n", node.Name, script.When, outcome.Status, time.Now().Unix(), strings.Join(script.Argv, " "))
		if err := appendTo(dag.Within(dir, spec.DebugFile), append([]byte(banner), debug.Bytes()...)); err != nil {
			r.post(func() { r.warn("a script's DEBUG file is not written: " + err.Error()) })
		}
	}
	return outcome
}

func outcomeOf(command *exec.Cmd, err error) engine.Outcome {
	if command.ProcessState != nil {
		if signal, signalled := process.EndingSignal(command.ProcessState); signalled {
			return engine.Outcome{Status: -int(signal)}
		}
		return engine.Outcome{Status: command.ProcessState.ExitCode()}
	}
	cause := err.Error()
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		cause = fmt.Sprintf("%s: %v", pathError.Path, pathError.Err)
	}
	switch {
	case !exists(command.Dir):
		cause = "there is no directory " + command.Dir
	case runtime.GOOS == "windows": // where the remedies below are none
	case errors.Is(err, fs.ErrNotExist) && exists(command.Path):
		cause = command.Path + ": its #! line names no program, or ends in a carriage return"
	case errors.Is(err, fs.ErrPermission):
		cause += "; chmod +x it"
	case errors.Is(err, syscall.ENOEXEC):
		cause += "; start it with a line such as #!/bin/sh"
	}
	return engine.Outcome{Status: cannotRun, Cause: cause}
}

// logPost adds the one event that is DAGMan's own to the log of its nodes.
func (r *run) logPost(now time.Time, node *dag.Node, note engine.Note) {
	if note.When != dag.Post {
		return
	}
	status := note.Outcome.Status
	event := eventlog.Event{
		Cluster: note.Job.ID.Cluster, Proc: note.Job.ID.Proc, Time: now,
		Body: eventlog.PostScript{Node: node.Name, BySignal: status < 0, Code: max(status, -status)},
	}
	if err := appendTo(r.nodeLog, event.Append(nil)); err != nil {
		r.warn("an event is not in the log of the nodes: " + err.Error())
	}
}
