package dagtools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

const issuesFound, checkerFailed = cli.Exit(1), cli.Exit(2)

type checker struct {
	dagman.Checks
	files                       []string
	json, statistics, useDagDir bool
	noJoins                     bool
}

// Checker is condor_dag_checker.
func Checker(ctx context.Context, call *cli.Call) error {
	err := new(checker).run(ctx, call)
	if _, said := errors.AsType[cli.Exit](err); err == nil || said {
		return err
	}
	fmt.Fprintf(call.Stderr, "%s: %v\n", call.Name, err)
	return checkerFailed
}

func (c *checker) syntax() cli.Syntax {
	return cli.Syntax{
		Summary: "Say what is wrong with DAG files, each by itself, and run nothing.", Operands: "DAG...", AnyCase: true,
		Operand: func(file string) error { c.files = append(c.files, file); return nil },
		Flags: append([]cli.Flag{
			{Name: "js|on", Help: "print the issues and the statistics as JSON", Set: cli.On(&c.json)},
			{Name: "stat|istics", Help: "print the numbers of nodes and edges, and the graph's shape", Set: cli.On(&c.statistics)},
			{Name: "jo|innodes", Help: "count a PARENT line with several nodes on each side as a node (the default)", Set: func(cli.Use) error { c.noJoins = false; return nil }},
			{Name: "noj|oinnodes", Help: "count an edge for each of its pairs", Set: cli.On(&c.noJoins)},
			{Name: "u|sedagdir", Help: "read each DAG file from its own directory", Set: cli.On(&c.useDagDir)},
			{Name: "checkj|dl", Help: "check the nodes' submit descriptions", Set: cli.On(&c.Descriptions)},
			{Name: "checksc|ripts", Help: "check that their scripts exist and can be run", Set: cli.On(&c.Scripts)},
			{Name: "checksu|bdags", Help: "check the sub-DAGs", Set: cli.On(&c.SubDAGs)},
			{Name: "checke|xternalfiles", Help: "all three", Set: func(cli.Use) error { c.Descriptions, c.Scripts, c.SubDAGs = true, true, true; return nil }},
			{Name: "str|ict", Help: "take a submit file or sub-DAG that does not exist yet for an issue", Set: cli.On(&c.Strict)},
		}, query.Refused("a|llowillegalchars")...),
	}
}

func (c *checker) run(ctx context.Context, call *cli.Call) error {
	switch err := c.syntax().Parse(call); {
	case err != nil:
		return err
	case c.files == nil:
		return errNoDAG
	case c.json && c.statistics:
		return errors.New("give only one of -json and -statistics")
	}
	cfg, err := config.Load(config.Options{Subsystem: "DAGMAN"})
	if err != nil {
		return err
	}
	o, err := NewOptions()
	if err != nil {
		return err
	}
	var reports []map[string]any
	var verdict error
	for _, file := range c.files {
		o.Files, o.UseDagDir = []string{file}, c.useDagDir
		d, issues := c.check(ctx, call, *o, cfg)
		if issues != nil {
			verdict = issuesFound
		}
		if c.json {
			reports = append(reports, c.report(file, d, issues))
			continue
		}
		if c.statistics && d != nil {
			printStatistics(call.Stdout, file, c.measure(d))
		}
		printIssues(call.Stdout, file, issues)
	}
	if c.json {
		out := json.NewEncoder(call.Stdout)
		out.SetIndent("", "  ")
		out.SetEscapeHTML(false)
		if err := out.Encode(reports); err != nil {
			return err
		}
	}
	return verdict
}

// check prints the warnings. It returns no DAG if the text makes none.
func (c *checker) check(ctx context.Context, call *cli.Call, o dagman.Options, cfg *config.Config) (d *dag.DAG, issues source.Problems) {
	w, err := dagman.Load(o, cfg)
	problems, placed := errors.AsType[source.Problems](err)
	if err == nil {
		d, problems = w.DAG, slices.Concat(w.Warnings, w.Check(ctx, c.Checks))
	} else if !placed {
		problems.Add(source.Pos{}, err.Error(), "")
	}
	for _, p := range problems {
		if p.Pos.File == "" {
			p.Pos.File = o.Files[0]
		}
		if p.Warning {
			fmt.Fprintln(call.Stderr, p)
		} else {
			issues = append(issues, p)
		}
	}
	return d, issues
}

func reasonOf(p source.Problem) string {
	return source.Problem{Cause: p.Cause, Remedy: p.Remedy}.Error()
}

func printIssues(out io.Writer, file string, issues source.Problems) {
	if issues == nil {
		return
	}
	fmt.Fprintf(out, "Detected %s in %s:\n", phrase.Count(len(issues), "issue"), file)
	for _, p := range issues {
		fmt.Fprintf(out, "\t* %s:%d %s\n", p.Pos.File, p.Pos.Line, reasonOf(p))
	}
	fmt.Fprintln(out)
}

// measure leaves out what a DAG has none of.
func (c *checker) measure(d *dag.DAG) map[string]any {
	shape := d.Shape(!c.noJoins)
	counts := map[string]int{
		"GraphHeight": len(shape.Widths), "GraphWidth": shape.Width(), "NumArcs": shape.Edges, "NumJoinNodes": shape.Joins, "NumSplices": d.Splices(),
	}
	figures := map[string]any{"TotalNodes": len(d.Nodes) + shape.Joins}
	for i := range d.Nodes {
		switch node := &d.Nodes[i]; {
		case node.SubDAG:
			counts["NumSubDAGs"]++
		case node.Kind == dag.Work:
			counts["NumNodes"]++
		case node.Kind == dag.Service:
			counts["NumServiceNodes"]++
		case node.Kind == dag.Final:
			figures["FinalNode"] = node.Name
		default:
			figures["ProvisionerNode"] = node.Name
		}
	}
	for name, count := range counts {
		if count > 0 {
			figures[name] = count
		}
	}
	if shape.Widths != nil {
		figures["WidthByDepth"] = shape.Widths
	}
	return figures
}

func printStatistics(out io.Writer, file string, figures map[string]any) {
	fmt.Fprintf(out, "=== %s statistics ===\n", file)
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		text := fmt.Sprint(figures[name])
		switch figures[name].(type) {
		case string:
			text = classad.String(text).OldString()
		case []int:
			text = strings.NewReplacer("[", "{ ", "]", " }", " ", ",").Replace(text)
		}
		fmt.Fprintf(out, "%s = %s\n", name, text)
	}
	fmt.Fprintln(out)
}

func (c *checker) report(file string, d *dag.DAG, issues source.Problems) map[string]any {
	report := map[string]any{"DagFile": file}
	if d != nil {
		maps.Copy(report, c.measure(d))
	}
	var all []map[string]any
	for _, p := range issues {
		all = append(all, map[string]any{"Reason": reasonOf(p), "SourceFile": p.Pos.File, "SourceLine": p.Pos.Line})
		if path, cyclic := strings.CutPrefix(p.Cause, dag.CycleCause); cyclic {
			report["IsCyclic"], report["DetectedCycle"] = true, path
		}
	}
	if all != nil {
		report["Errors"], report["NumErrors"] = all, len(all)
	}
	return report
}
