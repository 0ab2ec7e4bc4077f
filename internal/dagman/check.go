package dagman

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Checks says which of the files that a DAG names are looked at.
type Checks struct {
	Descriptions, Scripts, SubDAGs bool
	// Strict makes it an error if a submit file or a sub-DAG does not exist. Otherwise a node may yet write it.
	Strict bool
}

type checker struct {
	Checks
	problems source.Problems
	seen     map[subject]bool
}

// A subject is a file as one directory sees it. Many nodes may share one.
type subject struct {
	sort, dir, file string
	inline          *dag.Description
}

// Check returns what is wrong with the files that a DAG names. It queues nothing and writes nothing.
func (w *Workflow) Check(ctx context.Context, checks Checks) source.Problems {
	c := &checker{Checks: checks, seen: map[subject]bool{}}
	if checks.Descriptions || checks.Scripts || checks.SubDAGs {
		c.workflow(ctx, w, "")
	}
	return c.problems
}

// workflow checks a DAG that runs in a directory, which is named from the outermost DAG's.
func (c *checker) workflow(ctx context.Context, w *Workflow, dir string) {
	r := &run{Workflow: w, nodeLog: w.At(".nodes.log"), engine: engine.New(time.Now(), w.DAG, w.settings.Settings, nil, nil)}
	for id := range dag.ID(len(w.Nodes)) {
		node := &w.Nodes[id]
		if node.Done {
			continue
		}
		home := filepath.Clean(w.abs(node.Dir))
		for when, script := range node.Scripts {
			if c.Scripts && script != nil && c.first(subject{sort: "script", dir: home, file: script.Argv[0]}) {
				c.add(dir, node, scriptFault(dag.When(when), home, script.Argv[0]))
			}
		}
		switch wanted := node.SubDAG && c.SubDAGs || !node.SubDAG && c.Descriptions; {
		case !wanted || node.Noop:
		case !c.first(subject{dir: home, file: node.Submit, inline: node.Inline}) && (node.Vars == nil || node.SubDAG):
		case node.Inline == nil && !exists(dag.Within(home, node.Submit)):
			if c.Strict {
				c.add(dir, node, fmt.Errorf("there is no file %s", dag.Within(node.Dir, node.Submit)))
			}
		case node.SubDAG:
			inner, err := Load(w.optionsFor(node, 0), w.base)
			if innerDir := dag.Within(dir, node.Dir); err == nil {
				c.workflow(ctx, inner, innerDir)
			} else if problems, ok := errors.AsType[source.Problems](err); ok && problems[0].Pos.File != "" {
				c.add(innerDir, node, err)
			} else {
				c.add(dir, node, errors.New(err.Error()))
			}
		default:
			c.add(dir, node, r.rehearse(ctx, id))
		}
	}
}

func (c *checker) first(s subject) bool {
	seen := c.seen[s]
	c.seen[s] = true
	return !seen
}

// add places at its node what has no line of its own.
func (c *checker) add(dir string, node *dag.Node, err error) {
	problems, ok := errors.AsType[source.Problems](err)
	if !ok && err != nil {
		problems = source.Problems{{Cause: err.Error()}}
	}
	for _, p := range problems {
		if p.Pos.Line == 0 {
			p.Pos, p.Cause = node.Pos, fmt.Sprintf("node %s: %s", node.Name, p.Cause)
		}
		p.Pos.File = dag.Within(dir, p.Pos.File)
		c.problems.Append(p)
	}
}

func scriptFault(when dag.When, dir, program string) error {
	info, err := os.Stat(dag.Within(dir, program))
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("its %v script %s: %w", when, program, pathError.Err)
	}
	if info.IsDir() || info.Mode()&0o111 == 0 && runtime.GOOS != "windows" {
		return fmt.Errorf("its %v script %s is not executable; chmod +x it", when, program)
	}
	return nil
}

// rehearse makes a node's jobs, and throws them away. Their inputs are not looked for, since parents make those.
func (r *run) rehearse(ctx context.Context, id dag.ID) error {
	node, options := &r.Nodes[id], r.submitOptions(id, 0)
	options.SkipFileChecks, options.CheckLogs = true, true
	description, err := r.describe(ctx, node, 0, options)
	if err != nil {
		return placed(node, err)
	}
	sink := &countingSink{Sink: nowhere{}}
	warnings, err := description.Generate(ctx, sink)
	if err != nil {
		return placed(node, err)
	} else if sink.jobs == 0 {
		return errNoJobs
	}
	return ownWarnings(node, warnings)
}

type nowhere struct{}

func (nowhere) NewCluster() (int, error)       { return 1, nil }
func (nowhere) Cluster(int, *classad.Ad) error { return nil }
func (nowhere) Job(*classad.Ad) error          { return nil }
