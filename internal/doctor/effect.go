package doctor

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Settings is what is known of the configuration.
type Settings struct {
	Config   *config.Config  // nil if it cannot be loaded
	Refusals source.Problems // for which a daemon would not take it
	// Assigned lists every assignment in order, and Asked has, in upper case, the names that the daemons look at.
	Assigned []*macro.Definition
	Asked    map[string]bool
	Running  *config.Config  // as the master has it, if that is known
	Slot     *classad.Ad     // one of this machine's, if there is any
	Missing  source.Problems // files and programs that the settings name in vain
}

// Configuration judges the settings.
func Configuration(facts Settings) Section {
	s, cfg := Section{Name: "configuration", Problems: slices.Clone(facts.Refusals)}, facts.Config
	if cfg == nil {
		return s
	}
	if cfg.File() == "" && len(cfg.Sources()) == 0 {
		s.note("there is no file, so this is a personal pool")
	} else {
		s.note("%s from %s", phrase.Count(len(cfg.Definitions()), "setting"), phrase.List(cfg.Sources()))
	}
	for i, refusal := range s.Problems {
		s.Problems[i] = blameEmptyMacro(cfg, refusal)
	}
	for _, problem := range slices.Concat(cfg.Warnings(), facts.policies(), facts.unquoted(), facts.idle(), facts.overridden(), facts.unapplied(), facts.Missing) {
		if problem.Pos.Line == 0 || !slices.ContainsFunc(facts.Refusals, func(p source.Problem) bool { return p.Pos == problem.Pos }) {
			s.Problems.Append(problem)
		}
	}
	slices.SortStableFunc(s.Problems, func(a, b source.Problem) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line))
	})
	return s
}

// needless gives, for patterns of HTCondor's knobs, why Kuntur has no use for them.
var needless = [][2]string{
	{"SEC_* TRUST_UID_DOMAIN GSI_* KERBEROS_* HOSTALLOW_* HOSTDENY_*", "every caller proves who it is, and traffic between machines is always encrypted"},
	{"*SHARED_PORT* CCB_* PRIVATE_NETWORK_* *LOWPORT *HIGHPORT UPDATE_COLLECTOR_WITH_TCP", "workers only dial out, and the manager relays where it must"},
	{"NEGOTIATOR_MIN_INTERVAL NEGOTIATOR_CYCLE_DELAY SCHEDD_MIN_INTERVAL JOB_START_DELAY JOB_START_COUNT", "a job is matched as soon as it or a slot appears"},
	{"DAGMAN_*_INTERVAL", "DAGMan hears of each job at once"},
	{"SHADOW* *_SHADOW* PROCD* USE_PROCD", "there is no shadow and no procd"},
	{"MAX_*NEGOTIATOR_LOG", "the negotiator is part of the manager, and writes to COLLECTOR_LOG"},
	{"HAD HAD_* *_HAD_* REPLICATION REPLICATION_* *_REPLICATION_* TRANSFERER* MASTER_NEGOTIATOR_CONTROLLER", "managers fail over through etcd, which ETCD_ENDPOINTS names"},
	{"COLLECTOR_PERSISTENT_AD_LOG OFFLINE_LOG", "the manager always stores the ads of sleeping machines, and keeps none of absent ones"},
	{"SCHEDD_CRON_*", "only a startd runs cron programs"},
	{"*_DEBUG", "the daemons' logs have one level"},
	{"RUNBENCHMARKS BENCHMARKS_*", "machines run no benchmarks"},
	{"FLOCK_*_HOSTS FLOCK_INCREMENT MIN_FLOCK_LEVEL", "FLOCK_TO alone chooses the pools, and jobs overflow to each in turn at once"},
}

// readOnUse matches the knobs that are in no table, and that are looked at only when a job or a tool needs them.
const readOnUse = "AUTO_USE_* CLASSAD_USER_MAP* SUBMIT_TEMPLATE_* *_TEST_URL *_DEFAULT_*PRINT_FORMAT_FILE JOB_DEFAULT_REQUEST* " +
	"APPEND_RANK_VANILLA APPEND_REQ_VANILLA DEFAULT_RANK_VANILLA SUBMIT_EXPRS SUBMIT_GENERATE_* SUBMIT_MAX_PROCS_IN_CLUSTER SUBMIT_SKIP_FILECHECKS " +
	"SUBMIT_REQUEST_MISSING_UNITS WARN_ON_UNUSED_SUBMIT_FILE_MACROS NICE_USER_ACCOUNTING_GROUP_NAME DAGMAN_LOG"

var subsystems = []string{"MASTER", "COLLECTOR", "NEGOTIATOR", "SCHEDD", "STARTD", "STARTER", "DAGMAN", "TOOL", "SUBMIT"}

func matches(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // the patterns are those above
		return ok
	})
}

// bare returns a definition's name in upper case, without the subsystem that it is for.
func bare(d *macro.Definition) string {
	name := strings.ToUpper(d.Name)
	if prefix, rest, ok := strings.Cut(name, "."); ok && slices.Contains(subsystems, prefix) {
		return rest
	}
	return name
}

// inTemplate reports whether a definition shares its line with others, as those of a template do.
func (f Settings) inTemplate(d *macro.Definition) bool {
	return d.Pos.Line > 0 && slices.ContainsFunc(f.Assigned, func(other *macro.Definition) bool { return other.Pos == d.Pos && other.Name != d.Name })
}

var word = source.Pattern(`[A-Za-z_][A-Za-z0-9_.]*`)

// idle returns a warning for each setting that nothing reads, whether directly or through another.
func (f Settings) idle() (warnings source.Problems) {
	definitions, used := f.Config.Definitions(), map[string]bool{}
	byName := map[string][]*macro.Definition{}
	for _, d := range f.Assigned {
		byName[bare(d)] = append(byName[bare(d)], d)
	}
	var use func(name string)
	use = func(name string) {
		if !used[name] {
			used[name] = true
			for _, d := range byName[name] {
				for _, mentioned := range word().FindAllString(d.Raw(), -1) {
					use(strings.ToUpper(mentioned))
				}
			}
		}
	}
	for _, d := range definitions {
		name := bare(d)
		_, known := config.FindKnob(name)
		isFact := slices.ContainsFunc(config.Detected(), func(fact string) bool { return strings.EqualFold(fact, name) })
		fetchable := strings.HasSuffix(name, "_LOG") && !strings.HasPrefix(name, "MAX_") // by condor_fetchlog
		// HTCondor's own clients read that one under root, so `kuntur env` sets it.
		daemon, super := strings.CutSuffix(name, "_SUPER_ADDRESS_FILE")
		forRoot := super && f.Config.Get(name) == f.Config.Get(daemon+"_ADDRESS_FILE")
		if f.Asked[name] || matches(readOnUse, name) || forRoot || isFact || (known || fetchable) && whyNeedless(name) == "" && !f.lacksRouter(name) {
			use(name)
		}
	}
	heeded := map[source.Pos]bool{} // lines that need no more warnings
	for _, d := range f.Assigned {
		heeded[d.Pos] = heeded[d.Pos] || used[bare(d)]
	}
	for _, d := range definitions {
		switch name := bare(d); {
		case used[name] || strings.TrimSpace(d.Raw()) == "":
		case !f.inTemplate(d):
			cause, remedy := f.explainIdle(name)
			warnings.Warn(d.Pos, d.Name+" has no effect"+cause, remedy)
		case !heeded[d.Pos]:
			heeded[d.Pos] = true
			warnings.Warn(d.Pos, "this template has no effect: "+cmp.Or(whyNeedless(name), "no daemon of this machine reads what it sets"), "remove the line")
		}
	}
	return warnings
}

func whyNeedless(name string) string {
	for _, row := range needless {
		if matches(row[0], name) && name != "SEC_TOKEN_DIRECTORY" {
			return row[1]
		}
	}
	return ""
}

func (f Settings) explainIdle(name string) (cause, remedy string) {
	if why := whyNeedless(name); why != "" {
		return ": " + why, "remove the line"
	}
	if cause, remedy := f.lacksCompanion(name); cause != "" {
		return ": " + cause, remedy
	}
	if meant, near := source.Nearest(name, f.readNames()); near {
		return "", "did you mean " + meant + "?"
	}
	return ": no daemon of this machine reads it, and no other setting uses it", "remove the line or, to advertise it, list it in STARTD_ATTRS"
}

var (
	ofGroup    = source.Pattern(`^GROUP_(?:QUOTA_DYNAMIC|QUOTA|ACCEPT_SURPLUS|AUTOREGROUP|PRIO_FACTOR)_(.+)`)
	ofSlotType = source.Pattern(`^SLOT_TYPE_([1-9]\d*)(?:_|$)`)
)

func (f Settings) lacksRouter(name string) bool {
	return strings.HasPrefix(name, "JOB_ROUTER_") && !strings.Contains(strings.ToUpper(f.Config.Get("DAEMON_LIST")), "JOB_ROUTER")
}

// lacksCompanion explains a setting that is well spelt, but is read only if another says so.
func (f Settings) lacksCompanion(name string) (cause, remedy string) {
	if f.lacksRouter(name) {
		return "DAEMON_LIST has no JOB_ROUTER", "add it there, on a machine with a schedd"
	}
	if route, ok := strings.CutPrefix(name, "JOB_ROUTER_ROUTE_"); ok && !strings.HasPrefix(route, "NAME") && f.Asked["JOB_ROUTER_ROUTE_NAMES"] {
		return "that route is not in JOB_ROUTER_ROUTE_NAMES", "list it there, or mend its name"
	}
	if found := ofGroup().FindStringSubmatch(name); found != nil {
		switch group := found[1]; {
		case !f.Asked["GROUP_QUOTA_"+group]: // as it is for every group, if this machine has the manager
			return "that group is not in GROUP_NAMES, or the manager is elsewhere", "list it there, or mend its name"
		case strings.HasPrefix(name, "GROUP_QUOTA_DYNAMIC_"):
			return "the group has a static quota too", "remove one of the two"
		}
	}
	if found := ofSlotType().FindStringSubmatch(name); found != nil && f.Config.Get("NUM_SLOTS_TYPE_"+found[1]) == "" {
		return "there is no slot of that type", "set NUM_SLOTS_TYPE_" + found[1]
	}
	return "", ""
}

func (f Settings) readNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, knob := range config.Knobs() {
			if !yield(knob.Name) {
				return
			}
		}
		for name := range f.Asked {
			if !yield(name) {
				return
			}
		}
	}
}

// overridden warns of settings in a file that the environment replaces, which is easy to overlook.
func (f Settings) overridden() (warnings source.Problems) {
	for _, d := range f.Assigned {
		last, _ := f.Config.Definition(d.Name)
		if last != nil && last.Pos.File == config.Environment && d.Pos.File != config.Environment && last.Raw() != d.Raw() {
			warnings.Warn(d.Pos, fmt.Sprintf("%s has no effect: the variable _CONDOR_%s replaces it", d.Name, last.Name), "unset that variable")
		}
	}
	return warnings
}

// unapplied warns if the files have changed since the daemons read them.
func (f Settings) unapplied() (warnings source.Problems) {
	if f.Running == nil || len(f.Refusals) > 0 {
		return nil
	}
	before, after := definitionsOf(f.Running), definitionsOf(f.Config)
	either := maps.Clone(before)
	maps.Copy(either, after)
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(either)) {
		then, now := before[name], after[name]
		// This command's environment need not be the daemons'.
		if then.raw != now.raw && !then.fromEnvironment && !now.fromEnvironment {
			changed = append(changed, name)
		}
	}
	if changed != nil {
		warnings.Warn(source.Pos{}, "the daemons run with other values of "+phrase.List(changed), "run `condor_reconfig`, which says if a restart is needed")
	}
	return warnings
}

type definition struct {
	raw             string
	fromEnvironment bool
}

func definitionsOf(cfg *config.Config) map[string]definition {
	all := map[string]definition{}
	for _, d := range cfg.Definitions() {
		all[strings.ToUpper(d.Name)] = definition{d.Raw(), d.Pos.File == config.Environment}
	}
	return all
}
