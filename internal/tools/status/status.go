// Package status is condor_status, which lists the pool's slots: one a line (views.go), by machine (compact.go, gpus.go),
// or as the user's format says. Its own tables end in totals (totals.go). It can also compare the slots with those
// of a file (merge.go). flags.go reads the command line.
package status

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

func (o *options) constraint() *classad.Expr {
	all := query.And(o.Constraint, o.output.Layout().Where)
	require := func(when bool, test string) {
		if when {
			all = query.And(all, classad.MustParse(test))
		}
	}
	if o.names != nil {
		all = query.And(all, query.AnyOf(o.names))
	}
	require(o.available, `State == "Unclaimed" && Cpus > 0 && Memory > 0`)
	require(o.claimed && !o.compact, `State == "Claimed"`)
	require(o.claimed && o.compact, `State == "Claimed" || NumDynamicSlots > 0`)
	require(o.view.test != "", o.view.test)
	require(o.compact, "DynamicSlot =!= true") // their parent speaks for them
	return all
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	o := options{output: report.Output{Tool: report.Status}}
	if err := o.syntax(call).Parse(call); err != nil {
		return err
	}
	cfg, err := config.Load(config.Options{})
	if err != nil {
		return err
	}
	if err := o.settle(cfg); err != nil {
		return err
	}
	target, err := o.readTarget(call)
	if err != nil {
		return err
	}
	out := query.Buffer(call)
	printer := o.printer(out, call)
	if o.merge.Path != "" {
		if printer, err = o.newMerger(out, call, printer); err != nil {
			return err
		}
	}
	request := pool.Query{Selection: pool.Selection{Constraint: o.constraint()}, Attributes: printer.Needs(), Limit: o.limit}
	if o.diagnose {
		return cmp.Or(describe(out, cmp.Or(o.view.adType, "Machine"), request), out.Flush())
	}
	manager := pool.Open(cfg).At(o.target)
	defer manager.Close()
	slots := func(request pool.Query) query.Ads { return manager.Ads(ctx, o.view.adType, request) }
	if o.file.Path != "" {
		ads, err := o.file.Read(call.Stdin)
		if err != nil {
			return err
		}
		slots = func(request pool.Query) query.Ads { return query.Filter(ads, request) }
	}
	if target != nil {
		return query.Print(out, printer, against(target, slots(pool.Query{}), request))
	}
	return query.Print(out, printer, slots(request))
}

// settle checks the flags against each other, and adds what the configuration says.
func (o *options) settle(cfg *config.Config) error {
	if o.view.flag != "" && o.view.name() != "gpus" && o.compact {
		return fmt.Errorf("give only one of -%s and -compact", o.view.name())
	}
	if o.keys == nil {
		o.keys = []report.Key{{Expr: classad.MustParse("Machine")}, {Expr: classad.MustParse("Name")}}
	}
	for i := range o.keys {
		o.keys[i].Bytewise = o.bytewise
	}
	if o.view.flag != "" || o.available || o.claimed || o.compact || o.totals {
		return nil
	}
	return o.output.UseDefault("STATUS_DEFAULT_SLOTS_PRINT_FORMAT_FILE", cfg.Get)
}

func (o *options) readTarget(call *cli.Call) (*classad.Ad, error) {
	if o.targetAd.Path == "" {
		return nil, nil
	}
	ads, err := o.targetAd.Read(call.Stdin)
	if err != nil {
		return nil, err
	}
	if len(ads) != 1 {
		return nil, fmt.Errorf("-target needs a file with one ad, and %s has %d", o.targetAd.Path, len(ads))
	}
	o.output.SetTarget(ads[0])
	return ads[0], nil
}

// against applies a query here, since the manager knows nothing of the target.
func against(target *classad.Ad, slots query.Ads, request pool.Query) query.Ads {
	return func(yield func(*classad.Ad, error) bool) {
		found := 0
		for ad, err := range slots {
			if err == nil && request.Constraint != nil && !(classad.Env{My: ad, Target: target}).Eval(request.Constraint).IsTrue() {
				continue
			}
			if found++; !yield(ad, err) || found == request.Limit {
				return
			}
		}
	}
}

// describe prints a query as an ad.
func describe(out *bufio.Writer, adType string, request pool.Query) error {
	ad := classad.NewAd()
	ad.SetValue("MyType", classad.String("Query"))
	ad.SetValue("TargetType", classad.String(adType))
	ad.Set("Requirements", cmp.Or(request.Constraint, classad.Literal(classad.Bool(true))))
	if request.Attributes != nil {
		ad.SetValue("Projection", classad.String(strings.Join(slices.Compact(slices.Sorted(slices.Values(request.Attributes))), " ")))
	}
	if request.Limit > 0 {
		ad.SetValue("LimitResults", classad.Int(int64(request.Limit)))
	}
	return classad.NewWriter(out, classad.Old).Write(ad)
}

func (o *options) printer(out *bufio.Writer, call *cli.Call) report.Printer {
	printer := o.output.Printer(out)
	switch {
	case printer == nil:
		printer = &summarised{out: out, wide: o.output.Wide || o.view.name() == "submitters", table: o.table(out, o.output.TerminalWidth(call.Stdout) > 0), totals: o.summary()}
	case o.output.Layout().Summary && !o.output.ForScripts():
		printer = &summarised{out: out, wide: o.output.Wide, table: printer, totals: o.summary()}
	}
	if o.compact && o.output.Custom() {
		printer = &firstOfMachine{Printer: printer, machine: report.AttrOf("Machine"), seen: map[string]bool{}}
	}
	if o.unsorted {
		return printer
	}
	return report.Sorted(printer, o.keys)
}
