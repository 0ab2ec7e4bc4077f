// Package routes is the job router's tools: condor_job_router_info and condor_router_q.
package routes

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/usermap"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/router"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type info struct {
	config, match, afresh bool
	routed                string // the file for the ads that routes make
	jobs                  query.File
	target                pool.Target
}

// Info is condor_job_router_info.
func Info(ctx context.Context, call *cli.Call) error {
	var in info
	err := cli.Syntax{
		Summary: "Show the job router's routes, with their jobs and throttles, or try this machine's on a file of jobs.",
		Flags: []cli.Flag{
			{Name: "c|onfig", Help: "print the routes of this machine's configuration", Set: cli.On(&in.config)},
			{Name: "m|atch-jobs", Help: "say which route each job of -jobads would take", Set: cli.On(&in.match)},
			{Name: "r|oute-jobs", Args: "FILE", Help: "write what its route would make of each; - is standard output", Set: cli.Text(&in.routed)},
			in.jobs.Flag("j|obads", "the jobs, as condor_q -long prints them; - is standard input"),
			{Name: "i|gnore-prior-routing", Help: "take each for an idle job that has never been routed", Set: cli.On(&in.afresh)},
			query.NameFlag(&in.target), query.PoolFlag("p|ool", &in.target), query.DebugFlag(), query.VersionFlag(call),
			{Name: "l|og-steps"}, {Name: "diag|nostic"},
		},
	}.Parse(call)
	tries, out := in.match || in.routed != "", query.Buffer(call)
	switch {
	case err != nil:
		return err
	case tries != (in.jobs.Path != ""):
		return errors.New("give -jobads together with -match-jobs or -route-jobs")
	case !tries && !in.config:
		return cmp.Or(in.traffic(ctx, out), out.Flush())
	case in.target != pool.Target{}:
		return errors.New("-name and -pool show another schedd's traffic, and go with no other flag")
	}
	r, cfg, err := load()
	if err != nil {
		return err
	}
	if in.config {
		describe(out, r, cfg)
	}
	if tries {
		err = in.try(call, out, r)
	}
	return cmp.Or(err, out.Flush())
}

const howTo = "list JOB_ROUTER in DAEMON_LIST, and a route in JOB_ROUTER_ROUTE_NAMES"

func load() (*router.Router, *config.Config, error) {
	cfg, err := config.Load(config.Options{Subsystem: "SCHEDD"})
	if err != nil {
		return nil, nil, err
	}
	maps, err := usermap.Load(cfg, "SCHEDD")
	if err != nil {
		return nil, nil, err
	}
	r, err := router.Load(cfg, maps.Lookup)
	if r == nil && err == nil {
		err = errors.New("this machine has no routes; " + howTo)
	}
	return r, cfg, err
}

func describe(out *bufio.Writer, r *router.Router, cfg *config.Config) {
	for i, route := range r.Routes {
		var requirements *classad.Expr
		for _, more := range route.Requirements() {
			requirements = query.And(requirements, more)
		}
		fmt.Fprintf(out, "Route %d\nName         : %q\nSource       : %s\nUniverse     : %d\nMaxJobs      : %d\nMaxIdleJobs  : %d\nGridResource : %s\nRequirements : %s\n",
			i+1, route.Name, route.Knob(), route.Universe, route.MaxJobs, route.MaxIdleJobs, route.GridResource, cmp.Or(requirements, classad.MustParse("true")).OldString())
		definition, _ := cfg.Definition(route.Knob())
		for line := range strings.SplitSeq(strings.TrimSpace(definition.Raw()), "\n") {
			fmt.Fprintf(out, "\t%s\n", strings.TrimSpace(line))
		}
		fmt.Fprintln(out)
	}
}

// whole makes an ad from a file a [router.Job].
type whole struct{ *classad.Ad }

func (w whole) Whole() *classad.Ad { return w.Ad }

func (in *info) try(call *cli.Call, out *bufio.Writer, r *router.Router) error {
	jobs, err := in.jobs.Read(call.Stdin)
	if err != nil {
		return err
	}
	var made strings.Builder
	var failures []error
	for _, ad := range jobs {
		id := job.Of(ad).ID()
		verdict, result, err := in.route(r, ad)
		if err != nil {
			failures = append(failures, fmt.Errorf("job %v %s, which cannot be applied: %w", id, verdict, err))
		} else if in.match {
			fmt.Fprintf(out, "Job %v %s.\n", id, verdict)
		}
		if result != nil {
			for name, expr := range result.All() {
				fmt.Fprintf(&made, "%s = %s\n", name, expr.OldString())
			}
			made.WriteString("\n")
		}
	}
	if in.routed == "-" {
		fmt.Fprint(out, made.String())
	} else if in.routed != "" {
		failures = append(failures, os.WriteFile(in.routed, []byte(made.String()), 0o666))
	}
	return errors.Join(failures...)
}

// route says what would become of a job if every route had room.
func (in *info) route(r *router.Router, ad *classad.Ad) (verdict string, result *classad.Ad, err error) {
	if in.afresh {
		for _, name := range []string{job.RoutedTo, job.RoutedFrom, "RoutedBy", job.LastRoute, job.RouteRetryTime} {
			ad.Delete(name)
		}
		ad.SetValue("JobStatus", classad.Int(int64(job.Idle)))
	}
	now, has := time.Now(), job.Of(ad)
	switch choice := r.Choose(now, whole{ad}, queue.Editable); {
	case job.Status(has.Int("JobStatus")) != job.Idle || has.Text(job.RoutedTo) != "":
		return "takes no route, since it is not waiting for one; try -ignore-prior-routing", nil, nil
	case r.Unroutable(ad) != "":
		return "takes no route, since " + r.Unroutable(ad), nil, nil
	case choice.Edit != nil && choice.Edit.Err != nil:
		return "is edited in place by route " + choice.Edit.Route.Name, nil, choice.Edit.Err
	case choice.Edit != nil:
		result, err = choice.Edit.Set.Unpack(ad)
		return "is edited in place by route " + choice.Edit.Route.Name, result, err
	case len(choice.Routes) == 0:
		return "matches no route", nil, nil
	default:
		result, err = r.Copy(now, choice.Routes[0], ad)
		return "takes route " + choice.Routes[0].Name, result, err
	}
}

// traffic prints what the schedd advertises of its routes.
func (in *info) traffic(ctx context.Context, out *bufio.Writer) error {
	p, _, err := query.Connect(in.target)
	if err != nil {
		return err
	}
	defer p.Close()
	schedd, err := p.Schedd(ctx)
	if err != nil {
		return err
	}
	named := pool.Selection{Constraint: classad.MustParse("Name == " + classad.String(schedd.Name).String())}
	for ad, err := range p.Ads(ctx, wire.ScheddAd, pool.Query{Selection: named, Attributes: []string{"JobRouterRoutes"}}) {
		if err != nil {
			return err
		}
		if routes, ok := (classad.Env{My: ad}).Attr(classad.NameOf("JobRouterRoutes")).AsList(); ok {
			return tabulate(out, routes)
		}
	}
	return fmt.Errorf("the schedd %s advertises no routes; %s", schedd.Name, howTo)
}

func tabulate(out *bufio.Writer, routes []classad.Value) error {
	table, failures := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), ""
	fmt.Fprintln(table, "ROUTE\tJOBS\tIDLE\tWAITING\tROUTED\tCOMPLETED\tFAILED\tTHROTTLED_USERS")
	for _, route := range routes {
		ad, _ := route.AsAd()
		has := job.Of(ad)
		of := func(count, limit string) string {
			if has.Int(limit) < 0 {
				return fmt.Sprint(has.Int(count))
			}
			return fmt.Sprint(has.Int(count), "/", has.Int(limit))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%d\t%d\n", why.Printable(has.Text("Name")), of("Jobs", "MaxJobs"), of("IdleJobs", "MaxIdleJobs"),
			has.Int("WaitingJobs"), has.Int("JobsRouted"), has.Int("JobsCompleted"), has.Int("JobsFailed"), has.Int("ThrottledUsers"))
		if failure := has.Text("LastFailure"); failure != "" {
			failures += why.Printable(fmt.Sprintf("The last failure of %s: %s", has.Text("Name"), failure)) + "\n"
		}
	}
	err := table.Flush()
	fmt.Fprint(out, failures)
	return err
}
