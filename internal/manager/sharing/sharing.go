// Package sharing reads what a site's configuration says of how its pool is shared.
package sharing

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// Settings never change.
type Settings struct {
	negotiator.Rules
	HalfLife   time.Duration
	Interval   time.Duration // the longest that a drift of priorities may go unheeded
	Counted    *classad.Expr // picks the slots that make up the size of the pool; nil for all
	MatchExprs job.Packed

	cfg                                     *config.Config
	defaultFactor, niceFactor, remoteFactor float64
	niceGroup, localDomain                  string
	groupFactors                            map[*negotiator.Group]float64
}

type loader struct {
	*config.Reader
}

// own returns the name under which a knob is set for the negotiator, which shares its daemon with the collector.
func own(cfg *config.Config, knob string) string {
	if _, set := cfg.Definition("NEGOTIATOR." + knob); set {
		return "NEGOTIATOR." + knob
	}
	return knob
}

func read[T any](l *loader, get func(string) (T, error), knob string) T {
	return config.Read(l, get, own(l.Config, knob))
}

func (l *loader) text(knob string) string { return l.Get(own(l.Config, knob)) }

func (l *loader) fail(knob, cause, remedy string) {
	l.Refuse(own(l.Config, knob), cause, remedy)
}

// most keeps products and sums of the site's numbers finite.
const most = 1e15

func (l *loader) between(knob string, least, most float64) float64 {
	value, err := l.Real(own(l.Config, knob))
	if l.Note(err); err == nil && !(least <= value && value <= most) {
		l.fail(knob, fmt.Sprintf("%s is %v, and must be between %v and %v", knob, value, least, most), "")
	}
	return value
}

// Load reports all that is wrong with the configuration.
func Load(cfg *config.Config) (*Settings, error) {
	l := &loader{Reader: config.NewReader(cfg)}
	s := &Settings{
		Rules: negotiator.Rules{
			PreJobRank: read(l, l.Expr, "NEGOTIATOR_PRE_JOB_RANK"), PostJobRank: read(l, l.Expr, "NEGOTIATOR_POST_JOB_RANK"),
			Preempts:               read(l, l.Bool, "NEGOTIATOR_CONSIDER_PREEMPTION"),
			PreemptionRequirements: read(l, l.Expr, "PREEMPTION_REQUIREMENTS"), PreemptionRank: read(l, l.Expr, "PREEMPTION_RANK"),
			PreemptsEarly: read(l, l.Bool, "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION"), PreemptsSeveral: read(l, l.Bool, "ALLOW_PSLOT_PREEMPTION"),
			Oversubscribed: read(l, l.Bool, "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION"), GroupSort: read(l, l.Expr, "GROUP_SORT_EXPR"),
			IgnoreWeighting: !read(l, l.Bool, "NEGOTIATOR_USE_SLOT_WEIGHTS"),
		},
		HalfLife: read(l, l.Seconds, "PRIORITY_HALFLIFE"), Interval: read(l, l.Seconds, "NEGOTIATOR_INTERVAL"),
		Counted: read(l, l.Expr, "NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT"), MatchExprs: l.matchExprs(),

		cfg: cfg, defaultFactor: l.between("DEFAULT_PRIO_FACTOR", 1e-6, most),
		niceFactor: l.between("NICE_USER_PRIO_FACTOR", 1e-6, most), remoteFactor: l.between("REMOTE_PRIO_FACTOR", 1e-6, most),
		niceGroup: l.text("NICE_USER_ACCOUNTING_GROUP_NAME"), localDomain: l.text("ACCOUNTANT_LOCAL_DOMAIN"),
	}
	if s.HalfLife <= 0 && l.Err() == nil {
		l.fail("PRIORITY_HALFLIFE", "PRIORITY_HALFLIFE must be more than 0 seconds", "")
	}
	s.Groups, s.groupFactors = l.groups()
	s.Limit = func(name string) (float64, bool) {
		bound, knob, _ := s.LimitOn(name)
		return bound, knob != ""
	}
	for _, definition := range cfg.Definitions() {
		if knob := strings.ToUpper(definition.Name); strings.HasPrefix(knob, "CONCURRENCY_LIMIT_DEFAULT") {
			read(l, l.Real, knob)
		} else if strings.HasSuffix(knob, "_LIMIT") {
			l.Get(knob) // a job may come to name it, so `kuntur doctor` must find it read
		}
	}
	return s, l.Err()
}

func (l *loader) matchExprs() job.Packed {
	const knob = "NEGOTIATOR_MATCH_EXPRS"
	var all job.Packed
	for _, name := range l.List(own(l.Config, knob)) {
		attribute := match.ExprPrefix + name
		if prefix := len(match.ExprPrefix); len(name) > prefix && strings.EqualFold(name[:prefix], match.ExprPrefix) {
			attribute = match.ExprPrefix + name[prefix:]
		}
		if !job.IsName(attribute) || l.text(name) == "" {
			l.fail(knob, fmt.Sprintf("%s lists %s, which is not defined as an attribute's expression", knob, name), "")
		} else if expr := read(l, l.Expr, name); expr != nil {
			var one job.Changes
			one.Expr(attribute, expr)
			all = all.With(&one)
		}
	}
	return all
}

func (l *loader) groups() (negotiator.Groups, map[*negotiator.Group]float64) {
	const knob = "GROUP_NAMES"
	groups, factors, names := negotiator.Groups{}, map[*negotiator.Group]float64{}, l.List(own(l.Config, knob))
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) }) // parents first
	for _, name := range names {
		key := strings.ToLower(name)
		if groups[key] != nil {
			continue
		}
		g := l.group(name)
		if dot := strings.LastIndexByte(name, '.'); strings.ContainsAny(name, `@<>"'`) || slices.Contains(strings.Split(name, "."), "") {
			l.fail(knob, fmt.Sprintf("%s lists %q, which cannot be the name of a group", knob, name), "")
		} else if dot >= 0 {
			if g.Parent = groups[key[:dot]]; g.Parent == nil {
				l.fail(knob, fmt.Sprintf("%s lists %s, but not its parent", knob, name), "add "+name[:dot]+", and give it a quota")
			}
		}
		if groups[key], factors[g] = g, factors[g.Parent]; l.text("GROUP_PRIO_FACTOR_"+name) != "" {
			factors[g] = l.between("GROUP_PRIO_FACTOR_"+name, 1e-6, most)
		}
	}
	return groups, factors
}

func (l *loader) group(name string) *negotiator.Group {
	choice := func(knob string) bool {
		if l.text(knob+"_"+name) != "" {
			knob += "_" + name
		}
		return read(l, l.Bool, knob)
	}
	g := &negotiator.Group{Name: name, Surplus: choice("GROUP_ACCEPT_SURPLUS"), Autoregroup: choice("GROUP_AUTOREGROUP")}
	if l.text("GROUP_QUOTA_"+name) != "" {
		g.Quota = l.between("GROUP_QUOTA_"+name, 0, most)
	} else if g.Dynamic = l.text("GROUP_QUOTA_DYNAMIC_"+name) != ""; g.Dynamic {
		g.Quota = l.between("GROUP_QUOTA_DYNAMIC_"+name, 0, 1)
	}
	return g
}

// LimitOn returns the bound of a concurrency limit, and the knob that sets it, or "" if it has none.
// Any knob whose name ends in _LIMIT may be one, so a bad value is found only here. It counts as 0.
func (s *Settings) LimitOn(name string) (bound float64, knob string, _ error) {
	name = strings.ToUpper(name)
	knobs := []string{name + "_LIMIT", "CONCURRENCY_LIMIT_DEFAULT"}
	if set, _, dotted := strings.Cut(name, "."); dotted {
		knobs = slices.Insert(knobs, 1, "CONCURRENCY_LIMIT_DEFAULT_"+set)
	}
	for _, knob := range knobs {
		knob = own(s.cfg, knob)
		if text, err := s.cfg.Text(knob); err == nil && strings.TrimSpace(text) == "" {
			continue
		}
		bound, err := s.cfg.Real(knob)
		if math.IsNaN(bound) {
			bound = 0
		}
		return bound, knob, err
	}
	return 0, "", nil
}

// Factor returns the priority factor of a submitter who has not been given one.
func (s *Settings) Factor(submitter string) float64 {
	name, domain := account.Split(submitter)
	group, _, grouped := strings.Cut(name, ".")
	switch factor := s.groupFactors[s.Groups.Of(submitter)]; {
	case factor != 0:
		return factor
	case grouped && (strings.EqualFold(group, s.niceGroup) || group == job.NiceGroup):
		return s.niceFactor
	case s.localDomain != "" && !strings.EqualFold(domain, s.localDomain):
		return s.remoteFactor
	}
	return s.defaultFactor
}

// GroupFactor returns the same for a group's own account.
func (s *Settings) GroupFactor(g *negotiator.Group) float64 {
	if factor := s.groupFactors[g]; factor != 0 {
		return factor
	}
	return s.defaultFactor
}

// QuotaKnob returns the knob that gives a group its quota.
func (s *Settings) QuotaKnob(group string) string {
	if g := s.Groups[strings.ToLower(group)]; g != nil && g.Dynamic {
		return "GROUP_QUOTA_DYNAMIC_" + group
	}
	return "GROUP_QUOTA_" + group
}
