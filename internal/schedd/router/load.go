package router

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/transform"
)

// settings are the macros that have a meaning in a route.
var settings = []string{"GridResource", "MaxJobs", "MaxIdleJobs", "FailureRateThreshold", "JobFailureTest", "EditJobInPlace", "TargetUniverse"}

// requests are the attributes that are easily written in a route as they would be in a submit file.
var requests = []string{"BatchQueue", "BatchProject", "BatchRuntime", "BatchExtraSubmitArgs", "RequestCpus", "RequestMemory", "RequestGPUs"}

// lacking gives a remedy for each that has one only in HTCondor.
var lacking = [][2]string{
	{"UseSharedX509UserProxy", "Kuntur delegates no proxies; remove it"},
	{"SharedX509UserProxy", "Kuntur delegates no proxies; remove it"},
	{"JobShouldBeSandboxed", "a copy uses its original's files where they are; remove it"},
	{"SendIDTokens", "a copy uses its owner's own tokens; remove it"},
	{"OverrideRoutingEntry", "give each route a name of its own"},
	{"Requirements", "write REQUIREMENTS without the = to choose jobs, or SET Requirements to change the copy's"},
	{"Universe", "write UNIVERSE without the ="},
}

const newSyntax = "write each route as a transform in JOB_ROUTER_ROUTE_<name>, and list it in JOB_ROUTER_ROUTE_NAMES"

// refused are the knobs without which jobs would go elsewhere than the site means them to.
var refused = [][2]string{
	{"JOB_ROUTER_ENTRIES", newSyntax}, {"JOB_ROUTER_ENTRIES_FILE", newSyntax}, {"JOB_ROUTER_ENTRIES_CMD", newSyntax},
	{"JOB_ROUTER_DEFAULTS", "write it as a transform in JOB_ROUTER_TRANSFORM_<name>, and list that in JOB_ROUTER_PRE_ROUTE_TRANSFORM_NAMES"},
	{"JOB_ROUTER_HOOK_KEYWORD", "the router runs no programs; write what the hooks do as transforms"},
	{"JOB_ROUTER_SCHEDD1_NAME", "the router is part of the schedd, so configure it on that one"},
	{"JOB_ROUTER_SCHEDD1_POOL", "the router is part of the schedd, so configure it on that one"},
	{"JOB_ROUTER_SCHEDD2_NAME", `give the route GridResource = "condor SCHEDD POOL"`},
	{"JOB_ROUTER_SCHEDD2_POOL", `give the route GridResource = "condor SCHEDD POOL"`},
	{"JOB_ROUTER_CREATE_IDTOKEN_NAMES", "a copy uses its owner's own tokens; remove it"},
	{"JOB_ROUTER_SEND_ROUTE_IDTOKENS", "a copy uses its owner's own tokens; remove it"},
}

// Enabled reports whether DAEMON_LIST asks for the router.
func Enabled(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.List("DAEMON_LIST"), func(role string) bool { return strings.EqualFold(role, "JOB_ROUTER") })
}

type loader struct {
	*config.Reader
	around string // the text of the pre- and post-route transforms
}

func (l *loader) raw(knob string) string {
	if definition, ok := l.Definition(knob); ok {
		return strings.TrimSpace(definition.Raw())
	}
	return ""
}

// Load reads the configuration, and reports all that is wrong with it. The router is nil if it is off, or has no routes.
func Load(cfg *config.Config, userMap func(set, user string) (string, bool)) (*Router, error) {
	if !Enabled(cfg) {
		return nil, nil
	}
	l := &loader{Reader: config.NewReader(cfg)}
	for _, row := range refused {
		if l.raw(row[0]) != "" {
			l.Refuse(row[0], row[0]+" is not supported", row[1])
		}
	}
	r := &Router{
		Name: cfg.Get("JOB_ROUTER_NAME"), MaxJobs: int(config.Read(l, l.Int, "JOB_ROUTER_MAX_JOBS")), Period: config.Read(l, l.Seconds, "JOB_ROUTER_POLLING_PERIOD"),
		RoundRobin: config.Read(l, l.Bool, "JOB_ROUTER_ROUND_ROBIN_SELECTION"), KeepsHolds: !config.Read(l, l.Bool, "JOB_ROUTER_RELEASE_ON_HOLD"),
		Constraint: config.Read(l, l.Expr, "JOB_ROUTER_SOURCE_JOB_CONSTRAINT"), userMap: userMap,
		before: l.transforms("JOB_ROUTER_PRE_ROUTE_TRANSFORM_NAMES"), after: l.transforms("JOB_ROUTER_POST_ROUTE_TRANSFORM_NAMES"),
	}
	r.Period = max(r.Period, shortestPeriod)
	usual := Route{
		MaxJobs: int(config.Read(l, l.Int, "JOB_ROUTER_DEFAULT_MAX_JOBS_PER_ROUTE")), MaxIdleJobs: int(config.Read(l, l.Int, "JOB_ROUTER_DEFAULT_MAX_IDLE_JOBS_PER_ROUTE")),
		FailureRate: usualFailureRate,
	}
	for _, name := range l.listed("JOB_ROUTER_ROUTE_NAMES", routePrefix) {
		if r.Route(name) != nil {
			l.Refuse("JOB_ROUTER_ROUTE_NAMES", "JOB_ROUTER_ROUTE_NAMES lists "+name+" twice", "remove one")
		} else if route := usual; l.route(name, &route) {
			r.Routes = append(r.Routes, &route)
		}
	}
	if err := l.Err(); err != nil || len(r.Routes) == 0 {
		return nil, err
	}
	return r, nil
}

// listed returns those names of a list whose knobs are defined.
func (l *loader) listed(list, prefix string) (names []string) {
	for _, name := range l.List(list) {
		switch text := l.raw(prefix + name); {
		case text == "":
			l.Refuse(list, fmt.Sprintf("%s lists %s, but %s%[2]s is not defined", list, name, prefix), "define it, or take it off the list")
		case strings.HasPrefix(text, "["):
			l.Refuse(prefix+name, prefix+name+" is in the old ClassAd syntax", "write it as a transform: set_X = 1 becomes SET X 1, and Requirements = E becomes REQUIREMENTS E")
		default:
			names = append(names, name)
		}
	}
	return names
}

func (l *loader) transforms(list string) (transforms []*transform.Transform) {
	const prefix = "JOB_ROUTER_TRANSFORM_"
	for _, name := range l.listed(list, prefix) {
		t, err := transform.Load(l.Config, prefix+name)
		l.Note(err)
		transforms, l.around = append(transforms, t), l.around+l.raw(prefix+name)+"\n"
	}
	return transforms
}

// route fills in what a route's own text says, and reports whether that could be read.
func (l *loader) route(name string, r *Route) bool {
	knob := routePrefix + name
	text, err := transform.LoadRoute(l.Config, knob)
	if l.Note(err); err != nil {
		return false
	}
	r.Name, r.Universe, r.transform = name, text.Universe, text.Transform
	whole := strings.ToLower(l.around + l.raw(knob))
	for _, d := range text.Macros.Definitions() {
		if remedy, err := r.set(text.Macros, d, whole); err != nil {
			l.Refuse(knob, fmt.Sprintf("%s: its line %d: %s %v", knob, d.Pos.Line, d.Name, err), remedy)
		}
	}
	r.Universe = cmp.Or(r.Universe, job.Grid)
	switch {
	case !slices.Contains([]int64{job.Grid, job.Vanilla, job.Java, job.Local, job.Scheduler}, r.Universe):
		l.Refuse(knob, fmt.Sprintf("%s: no job can be routed to universe %d", knob, r.Universe), "use grid, vanilla, java, local or scheduler")
	case r.Universe == job.Grid && r.inPlace == nil && !strings.Contains(whole, "gridresource"):
		l.Refuse(knob, knob+" leads to the grid universe, and names no resource", `add a line such as GridResource = "batch slurm", or UNIVERSE vanilla`)
	}
	return true
}

// set heeds one of a route's macros. Whole is all the text that could use it, in lower case.
func (r *Route) set(macros *macro.Table, d *macro.Definition, whole string) (remedy string, _ error) {
	is := func(name string) bool { return strings.EqualFold(name, d.Name) }
	text, err := macros.ExpandDefinition(d, nil)
	switch at := slices.IndexFunc(lacking, func(row [2]string) bool { return is(row[0]) }); {
	case slices.ContainsFunc(settings, is):
	case strings.Contains(whole, "("+strings.ToLower(d.Name)):
		return "", nil // another line uses it
	case at >= 0 && text != "" && !strings.EqualFold(text, "false"):
		return lacking[at][1], errors.New("is not supported as a setting of a route")
	default:
		if at := slices.IndexFunc(requests, func(name string) bool { return strings.EqualFold(name, strings.ReplaceAll(d.Name, "_", "")) }); at >= 0 {
			return "to set it in the copy, write SET " + requests[at] + " VALUE, with any text in quotes", errors.New("is only a macro here, and nothing uses it")
		}
		if meant, near := source.Nearest(d.Name, slices.Values(settings)); near {
			return "did you mean " + meant + "?", errors.New("is no setting of a route, and nothing uses it")
		}
		return "", nil
	}
	if strings.Contains(strings.ToLower(d.Raw()), "$(my.") {
		return "a resource that depends on the job takes SET GridResource", errors.New("is the same for every job, so it cannot use $(MY.)")
	} else if err != nil {
		return "", err
	}
	expr, unparsed := classad.ParseOld(text)
	var value classad.Value
	if unparsed == nil {
		value = classad.Env{}.Eval(expr)
	}
	switch {
	case is("GridResource"):
		quoted, _ := value.AsString()
		if r.GridResource = cmp.Or(quoted, text); text != "" {
			if _, err := grid.Parse(r.GridResource); err != nil {
				return "", fmt.Errorf("is refused: %w", err)
			}
		}
	case is("TargetUniverse"):
		universe, err := transform.ParseUniverse(text)
		r.Universe = cmp.Or(r.Universe, universe)
		return "", err
	case unparsed != nil:
		return "", fmt.Errorf("is no expression: %w", unparsed)
	case is("JobFailureTest"):
		r.failureTest = expr
	case is("EditJobInPlace"):
		if constant, fixed := expr.Constant(); !fixed || constant.IsTrue() {
			r.inPlace = expr
		}
	case is("FailureRateThreshold"):
		if r.FailureRate, _ = value.AsReal(); !(r.FailureRate > 0) {
			return "give the failures a second that the route may have, such as 0.03", fmt.Errorf("must be a number above 0, not %s", text)
		}
	default:
		limit, ok := value.AsInt()
		if !ok {
			return "-1 is no limit", fmt.Errorf("must be a whole number, not %s", text)
		}
		if is("MaxJobs") {
			r.MaxJobs = int(limit)
		} else {
			r.MaxIdleJobs = int(limit)
		}
	}
	return "", nil
}
