// Package q is condor_q, which lists the jobs in the queue: by batch (batch.go),
// one a line (views.go), under their DAGs (dags.go), by what they have in common (groups.go), or as the user's format says.
// It also says why they do not run (analyze.go, verdicts.go). flags.go reads the command line, and global.go asks every schedd.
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
	if err := l.readFile(); err != nil {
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
	filed   []*classad.Ad // the jobs of -jobads or -userlog
}

// settle works out what the flags and the configuration ask for together.
func (l *listing) settle() (err error) {
	if l.currentRun && l.output.Cumulative {
		return errors.New("give only one of -currentrun and -cumulative-time")
	}
	if l.byBatch, err = l.cfg.Bool("CONDOR_Q_DASH_BATCH_IS_DEFAULT"); err != nil {
		return err
	}
	l.byBatch = l.byBatch && l.kind == plain
	if l.batch != nil {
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

// readFile is called once, since the file may be standard input.
func (l *listing) readFile() (err error) {
	switch {
	case l.userLog.Path != "":
		l.filed, err = l.userLog.Replay(l.call)
	case l.jobAds.Path != "":
		l.filed, err = l.jobAds.Read(l.call.Stdin)
	}
	return err
}

func (l *listing) fromFile() error {
	ads, origin := l.filed, "Jobads: "+l.jobAds.Path
	if l.userLog.Path != "" {
		origin = "Userlog: " + l.userLog.Path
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
