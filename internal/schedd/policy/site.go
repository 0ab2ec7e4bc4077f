package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/transform"
	"github.com/kuntur-htc/kuntur/internal/lang/usermap"
)

// A Rule is a condition, with optional expressions for its reason and subcode.
type Rule struct {
	Name                  string
	When, Reason, Subcode *classad.Expr
}

// A Site is what the configuration asks of every job. It never changes.
type Site struct {
	Hold, Release, Remove, Vacate []Rule
	CoolDown                      *classad.Expr
	MaxReleases                   int64
	UserMap                       func(set, user string) (string, bool)

	// Expressions that mention time get Timeslice of a core, within these two intervals. With no Interval, nothing is periodic.
	Interval, MaxInterval time.Duration
	Timeslice             float64

	MaxRunning       *int64 // nil for no bound
	StopCount        int
	StopDelay        time.Duration
	AbruptRemoval    bool
	MachineAttrs     []string
	MachineAttrsKept int64

	StartLocal, StartScheduler *classad.Expr
	Immutable, Protected       []string // see [Site.Guards]

	transforms   []*transform.Transform
	requirements []requirement
}

func (s *Site) hasRules() bool { return len(s.Hold)+len(s.Release)+len(s.Remove)+len(s.Vacate) > 0 }

// Pause returns how long to wait after a round over the jobs that mention time.
func (s *Site) Pause(roundTook time.Duration) time.Duration {
	pause := s.MaxInterval
	if s.Timeslice > 0 {
		pause = time.Duration(min(float64(roundTook)/s.Timeslice, float64(pause)))
	}
	// The maximum wins over the minimum, since sites lower it alone.
	return max(pause, min(s.Interval, s.MaxInterval), time.Second)
}

// Guards returns the knob, if any, that keeps a user from editing an attribute.
func (s *Site) Guards(attribute string, superuser bool) (knob string) {
	is := func(name string) bool { return strings.EqualFold(name, attribute) }
	switch {
	case slices.ContainsFunc(s.Immutable, is):
		return "IMMUTABLE_JOB_ATTRS"
	case slices.ContainsFunc(s.Protected, is) && !superuser:
		return "PROTECTED_JOB_ATTRS"
	}
	return ""
}

type loader struct{ *config.Reader }

// Load reads the configuration, and reports all that is wrong with it.
func Load(cfg *config.Config) (*Site, error) {
	l := &loader{Reader: config.NewReader(cfg)}
	maps, err := usermap.Load(cfg, "SCHEDD")
	l.Note(err)
	s := &Site{
		Hold: l.rules("HOLD"), Release: l.rules("RELEASE"), Remove: l.rules("REMOVE"), Vacate: l.rules("VACATE"),
		CoolDown: config.Read(l, l.Expr, "SYSTEM_ON_VACATE_COOL_DOWN"), MaxReleases: config.Read(l, l.Int, "SYSTEM_MAX_RELEASES"), UserMap: maps.Lookup,
		Interval: config.Read(l, l.Seconds, "PERIODIC_EXPR_INTERVAL"), MaxInterval: config.Read(l, l.Seconds, "MAX_PERIODIC_EXPR_INTERVAL"),
		Timeslice: config.Read(l, l.Real, "PERIODIC_EXPR_TIMESLICE"),
		StopCount: int(max(config.Read(l, l.Int, "JOB_STOP_COUNT"), 1)), StopDelay: config.Read(l, l.Seconds, "JOB_STOP_DELAY"),
		MaxRunning:    new(max(config.Read(l, l.Int, "MAX_JOBS_RUNNING"), 0)),
		AbruptRemoval: !config.Read(l, l.Bool, "GRACEFULLY_REMOVE_JOBS"),
		MachineAttrs:  l.List("SYSTEM_JOB_MACHINE_ATTRS"), MachineAttrsKept: config.Read(l, l.Int, "SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH"),
		StartLocal: config.Read(l, l.Expr, "START_LOCAL_UNIVERSE"), StartScheduler: config.Read(l, l.Expr, "START_SCHEDULER_UNIVERSE"),
		Immutable: l.List("IMMUTABLE_JOB_ATTRS"), Protected: l.List("PROTECTED_JOB_ATTRS"),
	}
	for _, knob := range l.named("JOB_TRANSFORM") {
		t, err := transform.Load(cfg, knob)
		s.transforms = append(s.transforms, t)
		l.Note(err)
	}
	for _, knob := range l.named("SUBMIT_REQUIREMENT") {
		s.requirements = append(s.requirements, requirement{l.rule(knob), config.Read(l, l.Bool, knob+"_IS_WARNING")})
	}
	return s, l.Err()
}

// named returns the knobs that FAMILY_NAMES stands for.
func (l *loader) named(family string) (knobs []string) {
	for _, name := range l.List(family + "_NAMES") {
		if definition, ok := l.Definition(family + "_" + name); ok && definition.Raw() != "" {
			knobs = append(knobs, family+"_"+name)
		} else if list, ok := l.Definition(family + "_NAMES"); ok {
			l.Note(fmt.Errorf("%v: %s_NAMES lists %s, but %[2]s_%[3]s is not defined", list.Pos, family, name))
		}
	}
	return knobs
}

func (l *loader) rule(knob string) Rule {
	return Rule{knob, config.Read(l, l.Expr, knob), config.Read(l, l.Expr, knob+"_REASON"), config.Read(l, l.Expr, knob+"_SUBCODE")}
}

func (l *loader) rules(verb string) (rules []Rule) {
	family := "SYSTEM_PERIODIC_" + verb
	for _, knob := range append(l.named(family), family) {
		if rule := l.rule(knob); rule.When != nil && rule.When.String() != "false" {
			rules = append(rules, rule)
		}
	}
	return rules
}
