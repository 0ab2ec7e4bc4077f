package q

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

type options struct {
	query.Selector
	analysis
	target           pool.Target
	output           report.Output
	jobAds, userLog  query.File
	limit            int
	global           bool
	kind             kind
	batch            *bool // nil if no flag says
	allUsers, totals bool
	tree             bool
	cpuTime          bool
	currentRun       bool
}

func (o *options) syntax(call *cli.Call) cli.Syntax {
	batch := func(on bool) func(cli.Use) error {
		return func(cli.Use) error { o.batch = &on; return nil }
	}
	return cli.Syntax{
		Summary:  "List the jobs in the queue. Without ids, owners or -allusers, list your own.",
		Operands: "[CLUSTER | CLUSTER.PROC | OWNER]...",
		Operand:  o.Operand,
		Flags: slices.Concat([]cli.Flag{
			o.ConstraintFlag(),
			{Name: "all|users", Help: "list everyone's jobs", Set: cli.On(&o.allUsers)},
			{Name: "r|un", Help: "list running jobs, and where they run", Set: o.only(running)},
			{Name: "ho|ld", Alias: "held", Help: "list held jobs, and why", Set: o.only(held)},
			{Name: "hold-|codes", Help: "list the first held job, and their number, for each hold code", Set: o.only(holdCodes)},
			{Name: "id|le", Help: "list idle jobs, and what they ask for", Set: o.only(idle)},
			{Name: "io", Help: "list running jobs, and the bytes that they have moved", Set: o.only(inputOutput)},
			{Name: "go|odput", Help: "show how much of each job's time did useful work", Set: o.only(goodput)},
			{Name: "gr|id", Options: "ec2", Help: "list grid jobs, and where they went", Set: o.onlyGrid},
			{Name: "autoc|luster", Help: "print a line for the jobs that ask for the same", Set: o.only(autoclusters)},
			{Name: "fa|ctory", Help: "list the clusters whose jobs enter the queue late", Set: o.only(factories)},
			{Name: "g|lobal", Help: "list the jobs of every schedd in the pool", Set: cli.On(&o.global)},
			{Name: "s|ubmitter", Args: "USER", Help: "list this user's jobs, at every schedd", Set: o.addSubmitter},
			{Name: "lim|it", Args: "N", Help: "list at most this many jobs", Set: query.Count(&o.limit, 0)},
			{Name: "ba|tch", Help: "print a line for each batch of jobs (the default)", Set: batch(true)},
			{Name: "nob|atch", Help: "print a line for each job", Set: batch(false)},
			{Name: "da|g", Help: "with -nobatch, list the nodes of a DAG under it, by name", Set: cli.On(&o.tree)},
			{Name: "tot|als", Help: "print only the number of jobs in each state", Set: cli.On(&o.totals)},
			{Name: "cp|utime", Help: "show processor time in place of run time", Set: cli.On(&o.cpuTime)},
			{Name: "cu|rrentrun", Help: "show the time of the current run (the default)", Set: cli.On(&o.currentRun)},
			{Name: "cum|ulative-time", Help: "show the time of all runs", Set: cli.On(&o.output.Cumulative)},
			o.jobAds.Flag("job|ads", "read the jobs from a file of ads"),
			o.userLog.Flag("userl|og", "read the jobs from a job event log"),
		}, o.output.Flags(), o.analysisFlags(), []cli.Flag{
			query.Harmless("st|ream-results", "output is always streamed where its format allows"),
			query.Harmless("ex|pert", "error messages are always short"),
			query.DebugFlag(), query.VersionFlag(call), query.NameFlag(&o.target), query.PoolFlag("p|ool", &o.target),
		}, query.Refused("schedd-c|onstraint", "userp|rios", "jobs|et")),
	}
}

func (o *options) only(k kind) func(cli.Use) error {
	return func(cli.Use) error {
		if o.kind != plain && o.kind != k {
			return errors.New("give only one of -run, -hold, -idle and the other flags that choose a table")
		}
		o.kind = k
		return nil
	}
}

func (o *options) onlyGrid(use cli.Use) error {
	switch strings.ToLower(use.Options) {
	case "":
		return o.only(grid)(use)
	case "ec2":
		return o.only(gridEC2)(use)
	}
	return fmt.Errorf("%q is not ec2", use.Options)
}

func (o *options) addSubmitter(use cli.Use) error {
	owner, _, _ := strings.Cut(use.Args[0], "@")
	o.Owners, o.global = append(o.Owners, owner), true
	return nil
}

// explainCodes adds to the usage for "-help Universe" and "-help State".
func explainCodes(call *cli.Call, err error) error {
	if !errors.Is(err, cli.Exit(0)) {
		return err
	}
	switch strings.ToLower(call.Args[len(call.Args)-1]) {
	case "universe":
		fmt.Fprintln(call.Stdout, "\nJobUniverse: 5 vanilla, 7 scheduler, 9 grid, 10 java, 11 parallel, 12 local, 13 vm")
	case "state", "status":
		fmt.Fprintln(call.Stdout, "\nJobStatus: 1 I idle, 2 R running, 3 X removed, 4 C completed, 5 H held, 6 > transferring output, 7 S suspended")
	}
	return err
}
