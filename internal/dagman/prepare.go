package dagman

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/process"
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
			if err := w.prepareSubDAG(ctx, node, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Workflow) prepareSubDAG(ctx context.Context, node *dag.Node, try int) error {
	inner, err := Load(w.optionsFor(node, try), w.base)
	if err != nil {
		return err
	}
	return inner.Prepare(ctx)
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
