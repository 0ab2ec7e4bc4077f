// Package q is condor_q, which lists the jobs in the queue: by batch (batch.go),
// one a line (views.go), under their DAGs (dags.go), by what they have in common (groups.go), or as the user's format says.
// It also says why they do not run (analyze.go, verdicts.go).
package q

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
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

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	var o options
	if err := o.syntax(call).Parse(call); err != nil {
		return explainCodes(call, err)
	}
	cfg, err := config.Load(config.Options{})
	if err != nil {
		return err
	}
	l := listing{options: o, call: call, cfg: cfg, out: query.Buffer(call), now: time.Now()}
	if err := cmp.Or(l.checkAnalysis(), l.settle()); err != nil {
		return err
	}
	if l.analyzes() {
		return l.runAnalysis(ctx)
	}
	if l.unmatchable {
		if err := l.selectUnmatchable(ctx); err != nil {
			return err
		}
	}
	if o.jobAds.Path != "" || o.userLog.Path != "" {
		return l.fromFile()
	}
	return l.fromSchedd(ctx)
}

// A listing is one run of the command.
type listing struct {
	options
	call *cli.Call
	cfg  *config.Config
	out  *bufio.Writer
	now  time.Time // when the queue was looked at

	byBatch bool
}

// settle works out what the flags and the configuration ask for together.
func (l *listing) settle() (err error) {
	if l.currentRun && l.output.Cumulative {
		return errors.New("give only one of -currentrun and -cumulative-time")
	}
	if l.byBatch, err = l.cfg.Bool("CONDOR_Q_DASH_BATCH_IS_DEFAULT"); err != nil {
		return err
	}
	if l.byBatch = l.byBatch && l.kind == plain; l.batch != nil {
		l.byBatch = *l.batch
	}
	if l.totals && l.output.ForScripts() {
		l.output = report.Output{}
	}
	l.byBatch = l.byBatch && !l.totals && !l.output.Custom() && l.output.Appended() == nil && l.kind.batches()
	if !l.byBatch {
		if err := l.output.UseDefault(l.formatKnob(), l.cfg.Get); err != nil {
			return err
		}
	}
	l.Constraint = query.And(query.And(l.Constraint, l.kind.constraint(l.output.ForScripts())), l.output.Layout().Where)
	return nil
}

func (l *listing) formatKnob() string {
	table := string(l.kind)
	if l.totals {
		table = "TOTALS"
	}
	if table != "" {
		table += "_"
	}
	return "Q_DEFAULT_" + table + "PRINT_FORMAT_FILE"
}

func (l *listing) query(printer report.Printer) pool.Query {
	request := pool.Query{Selection: l.Selection, Attributes: printer.Needs(), Limit: l.limit, Factories: l.kind == factories}
	if l.grouped() {
		request.Limit = 0 // it counts groups
	}
	if len(l.IDs) > 0 && !l.output.ForScripts() {
		request.Attributes = report.NeedsWith(printer, "ClusterId", "ProcId")
	}
	return request
}

func (l *listing) fromFile() (err error) {
	var ads []*classad.Ad
	origin := "Jobads: " + l.jobAds.Path
	if l.userLog.Path != "" {
		origin = "Userlog: " + l.userLog.Path
		ads, err = l.userLog.Replay(l.call)
	} else {
		ads, err = l.jobAds.Read(l.call.Stdin)
	}
	if err != nil {
		return err
	}
	if len(ads) > 0 {
		if then, ok := ads[0].Eval("ServerTime").AsInt(); ok {
			l.now = time.Unix(then, 0)
		}
	}
	idOf := query.IDs()
	slices.SortStableFunc(ads, func(a, b *classad.Ad) int { return idOf(a).Compare(idOf(b)) })
	absence := l.absence()
	printer := l.printer(origin, "")
	if l.byBatch || l.tree {
		dags, err := withSubDAGs(l.IDs, query.Filter(ads, pool.Query{}))
		if err != nil {
			return err
		}
		l.Selection = withNodes(l.Selection, dags)
	}
	if err := query.Print(l.out, printer, absence.Watch(query.Filter(ads, l.query(printer)))); err != nil {
		return err
	}
	absence.Tell(l.call, "in "+cmp.Or(l.userLog.Path, l.jobAds.Path))
	return nil
}

func (l *listing) fromSchedd(ctx context.Context) error {
	queue := pool.Open(l.cfg).At(l.target)
	defer queue.Close()
	if l.global && l.target.Schedd == "" {
		return l.fromAll(ctx, queue)
	}
	absence := l.absence()
	if err := l.list(ctx, queue, absence); err != nil {
		return err
	}
	absence.Tell(l.call, "in the queue; condor_history lists those that have left it")
	return nil
}

// meet asks who the caller is to a schedd, and selects their jobs if the command line names none.
func (l *listing) meet(ctx context.Context, queue *pool.Pool) (schedd pool.Schedd, onlyMine bool, err error) {
	if onlyMine, err = l.cfg.Bool("CONDOR_Q_ONLY_MY_JOBS"); err != nil {
		return schedd, false, err
	}
	if schedd, err = queue.Schedd(ctx); err != nil {
		return schedd, false, err
	}
	// Root administers a shared pool and has no jobs there, and nor has a user of another domain.
	onlyMine = onlyMine && !l.allUsers && len(l.IDs)+len(l.Owners) == 0 && schedd.Caller != "root" && schedd.Caller != ""
	if onlyMine {
		l.Owners = []string{schedd.Caller}
	}
	return schedd, onlyMine, nil
}

// list prints one schedd's jobs. It takes the listing by value, since the selection depends on the schedd.
func (l listing) list(ctx context.Context, queue *pool.Pool, absence *query.Absence) error {
	schedd, onlyMine, err := l.meet(ctx, queue)
	if err != nil {
		return err
	}
	var wider string
	if !l.output.ForScripts() {
		totals, err := queue.Totals(ctx, l.Selection)
		if err != nil {
			return err
		}
		wider = strings.Replace(summary("all users", totals.All), " \n", "\n", 1) // only this line has no space at its end
		if onlyMine && (totals.Mine != totals.All || totals.All.Total() == 0) {
			wider = summary(schedd.Caller, totals.Mine) + wider
		}
		if l.totals && !l.output.Custom() {
			absence.Drop()
			fmt.Fprint(l.out, l.title(describe(schedd))+summary("query", totals.Selected)+wider+"\n")
			return l.out.Flush()
		}
	}
	printer := l.printer(describe(schedd), wider)
	if (l.byBatch || l.tree) && l.IDs != nil {
		dags, err := dagsAmong(ctx, queue, l.IDs)
		if err != nil {
			return err
		}
		l.Selection = withNodes(l.Selection, dags)
	}
	return query.Print(l.out, printer, absence.Watch(queue.Jobs(ctx, l.query(printer))))
}

func describe(schedd pool.Schedd) string {
	address, _, hasOptions := strings.Cut(schedd.Address, "?")
	if hasOptions {
		address += "?..."
	}
	return "Schedd: " + schedd.Name + " : " + address
}

func (l *listing) title(origin string) string {
	return "\n\n-- " + origin + " @ " + l.now.Format("01/02/06 15:04:05") + "\n"
}

func summary(whose string, c job.Counts) string {
	return fmt.Sprintf("Total for %s: %d jobs; %d completed, %d removed, %d idle, %d running, %d held, %d suspended \n",
		whose, c.Total(), c[job.Completed], c[job.Removed], c[job.Idle],
		c[job.Running]+c[job.TransferringOutput], c[job.Held], c[job.Suspended])
}

func (l *listing) absence() *query.Absence {
	absence := query.NewAbsence(l.Selection, &l.output)
	if l.limit > 0 {
		absence.Drop()
	}
	return absence
}
