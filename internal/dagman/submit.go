package dagman

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// nodeEvents are those that the DAG's own log of its nodes gets.
const nodeEvents = "0,1,2,4,5,7,8,9,10,11,12,13,16,17,24,27,35,36"

var errNoJobs = errors.New("its description queues no jobs")

// startSubmit reads a node's description only now, since a parent may have written it.
func (r *run) startSubmit(ctx context.Context, id dag.ID) {
	node, step := &r.Nodes[id], r.engine.Step(id, engine.Jobs)
	options := r.submitOptions(id, step.Try)
	ctx = pool.OnBusy(ctx, func(notice string) { r.post(func() { r.warn(notice) }) })
	ctx = pool.WaitForRoomWhile(ctx, r.scripts)
	go func() {
		submitted, warnings, err := r.submit(ctx, node, step, options, func(jobs int) { r.post(func() { r.engine.Sized(id, jobs) }) })
		if ctx.Err() != nil {
			return
		}
		r.post(func() {
			for _, warning := range warnings {
				r.warn(warning)
			}
			if err != nil {
				r.engine.SubmitFailed(time.Now(), id, strings.ReplaceAll(err.Error(), "\n", "; "))
			} else {
				r.engine.Submitted(time.Now(), id, submitted.Cluster, submitted.Jobs)
			}
		})
	}()
}

func (r *run) submit(ctx context.Context, node *dag.Node, step engine.Step, options submit.Options, sized func(int)) (_ pool.Submitted, warnings []string, _ error) {
	description, err := r.describe(ctx, node, step.Try, options)
	if err != nil && r.liesBesideDAG(node) {
		err = fmt.Errorf("%w; it is in the DAG's directory, %s, so start from there or with --use-dag-dir (-usedagdir)", err, filepath.Dir(r.Name()))
	}
	if err != nil {
		return pool.Submitted{}, nil, placed(node, err)
	}
	var problems source.Problems
	clusters, warnings, err := r.line.Submit(ctx, r.keyOf(step), func(sink pool.Sink) (err error) {
		counter := &countingSink{Sink: sink}
		if problems, err = description.Generate(ctx, counter); err == nil {
			sized(counter.jobs)
		}
		return err
	})
	for _, problem := range ownWarnings(node, problems) {
		warnings = append(warnings, strings.Replace(problem.Error(), "warning: ", "", 1))
	}
	if err == nil && len(clusters) == 0 {
		err = errNoJobs
	}
	if err != nil {
		return pool.Submitted{}, warnings, placed(node, err)
	}
	return clusters[0], warnings, nil
}

// liesBesideDAG reports whether a node's file is missing, and would not be if paths were taken from the DAG's directory.
func (r *run) liesBesideDAG(node *dag.Node) bool {
	file := dag.Within(node.Dir, node.Submit)
	return node.Inline == nil && !r.UseDagDir && !exists(r.abs(file)) && exists(dag.Within(filepath.Dir(r.At("")), file))
}

type countingSink struct {
	pool.Sink
	jobs int
}

func (c *countingSink) Job(own *classad.Ad) error {
	c.jobs++
	return c.Sink.Job(own)
}

func (r *run) describe(ctx context.Context, node *dag.Node, try int, options submit.Options) (*submit.Description, error) {
	host := submit.HostOf(r.Config, filepath.Clean(r.abs(node.Dir)))
	if _, err := os.Stat(host.Dir + "/."); err != nil {
		return nil, fmt.Errorf("cannot enter its directory %s: %w", host.Dir, errors.Unwrap(err))
	}
	file := node.Submit
	if node.Inline != nil {
		if !hasQueue(node.Inline.Text) {
			options.Queue = "queue"
		}
		return submit.Parse(ctx, node.Inline.Pos.File, node.Inline.Text, host, options)
	}
	if node.SubDAG {
		if file += ".condor.sub"; r.settings.makeSubDAG {
			if err := r.prepareSubDAG(ctx, node, try); err != nil {
				return nil, err
			}
		}
	}
	text, err := host.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return submit.Parse(ctx, file, text, host, options)
}

// shift places what is wrong with a node's description as it is seen from the DAG's directory.
func shift(node *dag.Node, problems source.Problems) source.Problems {
	for i := range problems {
		if pos := &problems[i].Pos; node.Inline != nil && pos.File == node.Inline.Pos.File {
			pos.Line += node.Inline.Pos.Line
		} else if pos.Line > 0 {
			pos.File = dag.Within(node.Dir, pos.File)
		}
	}
	return problems
}

// ownWarnings leaves out those about the lines that DAGMan adds.
func ownWarnings(node *dag.Node, warnings source.Problems) source.Problems {
	return slices.DeleteFunc(shift(node, warnings), func(p source.Problem) bool { return p.Pos.Line <= 0 })
}

func placed(node *dag.Node, err error) error {
	if problems, ok := errors.AsType[source.Problems](err); ok {
		return slices.DeleteFunc(shift(node, problems), func(p source.Problem) bool { return p.Warning })
	}
	return err
}

// submitOptions returns what DAGMan adds to a node's description: before it what the description may change, and after it the rest.
func (r *run) submitOptions(id dag.ID, try int) submit.Options {
	node, counts := &r.Nodes[id], r.engine.Counts()
	text := func(value string) string { return macro.Escape(classad.String(value).OldString()) }
	options := submit.Options{SingleCluster: true, Offered: true}
	options.Before = []string{
		"JOB = " + macro.Escape(node.Name), "NODE_NAME = " + macro.Escape(node.Name), "RETRY = " + strconv.Itoa(try), "DAGManJobId = " + strconv.Itoa(r.self.ID.Cluster),
		fmt.Sprint("DAG_STATUS = ", int(r.engine.Status())), fmt.Sprint("FAILED_COUNT = ", counts.Nodes[engine.Failed]),
	}
	add := func(to *[]string, name, value string) {
		if value != "" {
			*to = append(*to, name+" = "+value)
		}
	}
	if priority := r.settings.priority + int(node.Priority); priority != 0 {
		add(&options.Before, "priority", strconv.Itoa(priority))
	}
	add(&options.Before, "batch_name", macro.Escape(r.BatchName))
	add(&options.Before, "batch_id", macro.Escape(r.BatchID))
	add(&options.Before, "accounting_group", macro.Escape(job.Of(r.self.Ad).Text("AcctGroup")))
	add(&options.Before, "accounting_group_user", macro.Escape(job.Of(r.self.Ad).Text("AcctGroupUser")))
	if parents, fit := r.parentNames(id); fit {
		add(&options.Before, "DAG_PARENT_NAMES", macro.Escape(parents))
		add(&options.Append, "My.DAGParentNodeNames", text(parents))
	}
	for _, v := range node.Vars {
		if line := v.Name + " = " + v.Value; v.Place == dag.Append || v.Place == dag.Usual && r.settings.appendVars {
			options.Append = append(options.Append, line)
		} else {
			options.Before = append(options.Before, line)
		}
	}
	options.Append = append(options.Append,
		"My.DAGNodeName = "+text(node.Name), "My.DAGManJobId = "+strconv.Itoa(r.self.ID.Cluster), "My.DAGRunId = "+text(r.id),
		"My.DAGManNodesLog = "+text(r.nodeLog), "My.DAGManNodesMask = "+text(nodeEvents), "My.SubmitEventNotes = "+text("DAG Node: "+node.Name),
		"My.DAGManNodeRetry = "+strconv.Itoa(try))
	if node.Kind == dag.Final {
		add(&options.Append, "My.DAG_Status", strconv.Itoa(int(r.engine.Status())))
	}
	if attributes := macro.Escape(r.Config.Get("DAGMAN_RECORD_MACHINE_ATTRS")); attributes != "" {
		add(&options.Append, "job_machine_attrs", "$(job_machine_attrs),"+attributes)
		add(&options.Append, "job_ad_information_attrs", "$(job_ad_information_attrs),MachineAttr"+strings.Join(r.Config.List("DAGMAN_RECORD_MACHINE_ATTRS"), "0,MachineAttr")+"0")
	}
	if r.settings.quiet {
		add(&options.Append, "notification", "never")
	}
	if r.settings.noJobLogs && !node.SubDAG {
		options.Append = append(options.Append, "log =")
	}
	if r.settings.oneJob || node.Kind == dag.Provisioner {
		options.MaxJobs = 1
	}
	return options
}

// parentNames gives up on a long list, or a thousand children of a thousand parents would cost a million.
func (r *run) parentNames(id dag.ID) (names string, fit bool) {
	const longest = 2000
	var list []string
	size := 0
	for parent := range r.Parents(id) {
		name := r.Nodes[parent].Name
		if size += len(name) + 1; size > longest {
			return "", false
		}
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return strings.Join(list, ","), true
}
