package dagman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// Prepare makes way for a new run of a DAG, and writes the submit file of its DAGMan.
func (w *Workflow) Prepare(ctx context.Context) error {
	if w.Depth > dag.MaxDepth {
		return fmt.Errorf("sub-DAGs may be only %d deep; does %s name itself?", dag.MaxDepth, w.Name())
	}
	if w.Running(ctx) {
		return fmt.Errorf("%s is running already, and holds %s; remove its job with condor_rm first", w.Name(), w.Path(".lock"))
	}
	rescue, err := w.chooseRescue()
	if err != nil {
		return err
	}
	resumes := rescue != "" || w.Recover || w.has(".lock")
	if !w.Force && !w.UpdateSubmit && !resumes {
		if err := w.checkFirstRun(); err != nil {
			return err
		}
	}
	// -force sets aside only the rescue files that were not asked for.
	if rescue != "" && (!w.Force || w.RescueFile != "" || w.LoadSave != "" || w.RescueFrom > 0) {
		if err := w.resume(rescue); err != nil {
			return err
		}
	}
	text, err := w.submitFile()
	if err != nil {
		return err
	}
	if err := w.clearAway(); err != nil {
		return err
	}
	if err := os.WriteFile(w.At(".condor.sub"), []byte(text), 0o666); err != nil {
		return fmt.Errorf("cannot write the DAG's files: %w", err)
	}
	return w.prepareSubDAGs(ctx)
}

func (w *Workflow) checkFirstRun() error {
	found := slices.DeleteFunc([]string{".condor.sub", ".lib.out", ".lib.err", ".dagman.log"}, func(suffix string) bool { return !w.has(suffix) })
	switch {
	case len(found) == 0:
		return nil
	case slices.Equal(found, []string{".condor.sub"}):
		return fmt.Errorf("%s exists, as -no_submit or an interrupted submit leaves it; use -force to write it again", w.Path(found[0]))
	}
	return fmt.Errorf("%s exists, so this DAG has been submitted before; use -force to run all of it again", w.Path(found[0]))
}

// Running reports whether a DAGMan holds the DAG's lock.
func (o *Options) Running(ctx context.Context) bool {
	if !o.has(".lock") {
		return false
	}
	lock, err := process.Lock(ctx, o.At(".lock"), 20*time.Millisecond)
	if err == nil {
		lock.Close()
	}
	return errors.Is(err, process.ErrLocked)
}

func (w *Workflow) clearAway() error {
	stale := []string{".halt"}
	if w.Force {
		stale = append(stale, ".lib.out", ".lib.err", ".dagman.log", ".nodes.log", ".lock", ".metrics", journalSuffix)
		if err := w.retireRescues(w.RescueFrom); err != nil {
			return err
		}
	}
	for _, suffix := range stale {
		if err := osfile.Remove(w.At(suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (w *Workflow) prepareSubDAGs(ctx context.Context) error {
	for id := range w.Nodes {
		if node := &w.Nodes[id]; w.Recurse && node.SubDAG && !node.Noop && !node.Done {
			inner, err := Load(w.optionsFor(node, 0), w.base)
			if err == nil {
				err = inner.Prepare(ctx)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// optionsFor returns what a sub-DAG inherits. A retry resumes from its rescue file, even under -force.
func (w *Workflow) optionsFor(node *dag.Node, try int) Options {
	inner := Options{
		Dir: filepath.Clean(w.abs(node.Dir)), Files: []string{node.Submit}, Knobs: map[string]string{}, Depth: w.Depth + 1,
		Priority: w.settings.priority + int(node.Priority), Force: w.Force && try == 0, UpdateSubmit: true, Recurse: w.Recurse, UseDagDir: w.UseDagDir,
		Program: w.Program, BatchName: w.BatchName, BatchID: w.BatchID, GetEnv: w.Options.GetEnv, SetEnv: w.Options.SetEnv, ImportEnv: w.ImportEnv,
	}
	if w.OutfileDir != "" {
		inner.OutfileDir = w.abs(w.OutfileDir)
	}
	for _, knob := range []string{"DAGMAN_AUTO_RESCUE", "DAGMAN_SUPPRESS_NOTIFICATION"} {
		if value, set := w.Knobs[knob]; set {
			inner.Knobs[knob] = value
		}
	}
	return inner
}

// usualEnvironment is what DAGMan, and so its scripts, get of the submitter's.
const usualEnvironment = "CONDOR_CONFIG,_CONDOR_*,PATH,PYTHONPATH,PERL*,PEGASUS_*,TZ,HOME,USER,LANG,LC_ALL,XDG_STATE_HOME,XDG_RUNTIME_DIR"

func (w *Workflow) submitFile() (string, error) {
	program, arguments, err := w.program()
	if err != nil {
		return "", err
	}
	w.keepThrottles()
	getenv := strings.Join(slices.Concat([]string{usualEnvironment}, w.Config.List("DAGMAN_MANAGER_JOB_APPEND_GETENV"), w.Options.GetEnv, w.DAG.GetEnv), ",")
	if w.ImportEnv || strings.EqualFold(w.Config.Get("DAGMAN_MANAGER_JOB_APPEND_GETENV"), "true") {
		getenv = "true"
	}
	environment := slices.Concat([]string{"_CONDOR_DAGMAN_LOG=" + w.Path(".dagman.out")}, w.DAG.SetEnv, w.Options.SetEnv)
	lines := []string{
		"# Filename: " + w.Path(".condor.sub"), "# Generated by condor_submit_dag " + strings.Join(w.Options.Files, " "),
		"universe    = scheduler", "executable  = " + macro.Escape(program), "getenv      = " + getenv,
		"output      = " + macro.Escape(w.Path(".lib.out")), "error       = " + macro.Escape(w.Path(".lib.err")), "log         = " + macro.Escape(w.Path(".dagman.log")),
		"batch_name  = " + cmp.Or(macro.Escape(w.BatchName), macro.Escape(filepath.Base(w.Name()))+"+$(Cluster)"),
		"batch_id    = " + cmp.Or(macro.Escape(w.BatchID), "$(Cluster).$(Process)"),
		"remove_kill_sig = SIGUSR1", `My.OtherJobRemoveRequirements = "DAGManJobId =?= $(Cluster)"`,
		"# A DAGMan that is killed starts again, and recovers.", "on_exit_remove = (ExitSignal =?= 11 || ExitCode =!= UNDEFINED)",
		"arguments = " + macro.Escape(words.Enclose(words.JoinArguments(append(arguments, w.arguments()...)))),
		"environment = " + macro.Escape(words.Enclose(words.JoinEnvironment(environment))),
	}
	if w.Priority != 0 {
		lines = append(lines, "priority = "+strconv.Itoa(w.Priority))
	}
	if w.Notification != "" {
		lines = append(lines, "notification = "+w.Notification)
	}
	for _, attribute := range w.Attributes {
		lines = append(lines, "My."+attribute[0]+" = "+attribute[1])
	}
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.ContainsAny(line, "\r\n") }); at >= 0 {
		return "", fmt.Errorf("a submit file cannot hold the line break in %q", lines[at])
	}
	for i, line := range lines {
		lines[i] = macro.Uncontinued(line)
	}
	if file := cmp.Or(w.InsertFile, w.Config.Get("DAGMAN_INSERT_SUB_FILE")); file != "" {
		text, err := source.ReadFile(w.abs(file))
		if err != nil {
			return "", err
		}
		lines = append(lines, strings.TrimSpace(text))
	}
	for _, line := range w.Append {
		lines = append(lines, macro.Uncontinued(line))
	}
	if added := strings.Join(lines, "\n"); !hasQueue(added) {
		return added + "\nqueue\n", nil
	}
	return "", errors.New("-append and -insert_sub_file cannot add a queue statement")
}

func hasQueue(text string) bool {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 0 && strings.EqualFold(fields[0], "queue") {
			return true
		}
	}
	return false
}

// keepThrottles carries over those of an earlier submit file, as -update_submit promises.
func (w *Workflow) keepThrottles() {
	earlier, err := source.ReadFile(w.At(".condor.sub"))
	if err != nil || !w.UpdateSubmit || w.Force {
		return
	}
	fields := strings.Fields(strings.ReplaceAll(earlier, `"`, " "))
	for _, flag := range KnobFlags() {
		_, set := w.Knobs[flag.Knob]
		if at := slices.Index(fields, "-"+flag.Flag); strings.HasPrefix(flag.Flag, "Max") && !set && at >= 0 && at+1 < len(fields) {
			w.Knobs[flag.Knob] = fields[at+1]
		}
	}
}

// program returns a path that runs DAGMan for as long as the DAG may last, and the arguments that make it do so.
func (w *Workflow) program() (path string, arguments []string, _ error) {
	if w.Program != "" {
		return w.abs(w.Program), nil, nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	if link, err := exec.LookPath(layout.DAGMan); err == nil && filepath.IsAbs(link) && sameFile(link, self) {
		return link, nil, nil
	}
	// This binary may be one that `go run` is about to delete.
	if own := layout.Of(w.Config).Binary(); w.Config.File() == "" && exists(own) {
		self = own
	}
	return self, []string{"dagman"}, nil
}

func exists(path string) bool { return sameFile(path, path) }

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

// arguments returns the command line that gives condor_dagman these options.
func (o *Options) arguments() []string {
	arguments := []string{"-f", "-l", ".", "-Lockfile", o.Path(".lock")}
	add := func(flag, value string) {
		if value != "" && value != "0" {
			arguments = append(arguments, flag, value)
		}
	}
	for _, file := range o.Files {
		arguments = append(arguments, "-Dag", file)
	}
	for _, flag := range KnobFlags() {
		if value, set := o.Knobs[flag.Knob]; set && flag.Value == "" {
			arguments = append(arguments, "-"+flag.Flag, value)
		} else if set && value == flag.Value {
			arguments = append(arguments, "-"+flag.Flag)
		}
	}
	add("-DoRescueFrom", strconv.Itoa(o.RescueFrom))
	add("-RescueFile", o.RescueFile)
	add("-load_save", o.LoadSave)
	add("-Config", o.Config)
	add("-Outfile_dir", o.OutfileDir)
	add("-Priority", strconv.Itoa(o.Priority))
	add("-Depth", strconv.Itoa(o.Depth))
	add("-Dagman", o.Program)
	add("-include_env", strings.Join(o.GetEnv, ","))
	for _, entry := range o.SetEnv {
		add("-insert_env", words.Enclose(words.JoinEnvironment([]string{entry})))
	}
	for _, flag := range []struct {
		name string
		set  bool
	}{{"-Force", o.Force}, {"-DoRecovery", o.Recover}, {"-UseDagDir", o.UseDagDir}, {"-import_env", o.ImportEnv}} {
		if flag.set {
			arguments = append(arguments, flag.name)
		}
	}
	return append(arguments, "-CsdVersion", version.Condor())
}
