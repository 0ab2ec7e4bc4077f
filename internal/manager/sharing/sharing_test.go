package sharing

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

func parse(t *testing.T, text string) (*Settings, error) {
	t.Helper()
	cfg, err := config.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return Load(cfg)
}

func load(t *testing.T, text string) *Settings {
	t.Helper()
	s, err := parse(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestMistakesHaveTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"GROUP_NAMES = a.b":                             "config:1: GROUP_NAMES lists a.b, but not its parent",
		"GROUP_NAMES = a a.":                            `config:1: GROUP_NAMES lists "a.", which cannot be`,
		`GROUP_NAMES = "a"`:                             "which cannot be the name of a group",
		"GROUP_NAMES = a\nGROUP_QUOTA_a = many":         "config:2: GROUP_QUOTA_a",
		"GROUP_NAMES = a\nGROUP_QUOTA_a = -1":           "config:2: GROUP_QUOTA_a is -1, and must be between 0",
		"GROUP_NAMES = a\ngroup_quota_dynamic_A = 50":   "config:2: GROUP_QUOTA_DYNAMIC_a is 50, and must be between 0 and 1",
		"GROUP_NAMES = a\nGROUP_AUTOREGROUP_a = maybe":  "config:2: GROUP_AUTOREGROUP_a",
		"\nPRIORITY_HALFLIFE = 0":                       "config:2: PRIORITY_HALFLIFE must be more than 0",
		"DEFAULT_PRIO_FACTOR = 0":                       "config:1: DEFAULT_PRIO_FACTOR is 0",
		"NEGOTIATOR.PREEMPTION_RANK = (":                "config:1: NEGOTIATOR.PREEMPTION_RANK: not a valid expression",
		"NEGOTIATOR_MATCH_EXPRS = Absent":               "config:1: NEGOTIATOR_MATCH_EXPRS lists Absent, which is not defined",
		"CONCURRENCY_LIMIT_DEFAULT_LARGE = one hundred": "config:1: CONCURRENCY_LIMIT_DEFAULT_LARGE",
	} {
		if _, err := parse(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestFactors(t *testing.T) {
	s := load(t, "GROUP_NAMES = Geo.deep geo bio\nGROUP_PRIO_FACTOR_geo = 2\nACCOUNTANT_LOCAL_DOMAIN = here\nNEGOTIATOR.DEFAULT_PRIO_FACTOR = 50")
	for submitter, want := range map[string]float64{
		"ann@here": 50, "ann@there": 1e7, "nice-user.ann@here": 1e10, "GEO.deep.ann.lee@there": 2, "bio.ann@here": 50, "geo@here": 50,
	} {
		if got := s.Factor(submitter); got != want {
			t.Errorf("%s has the factor %v, want %v", submitter, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	s := load(t, "Solver_Limit = 2 + 1\nLARGE.DB_LIMIT = 7\nCONCURRENCY_LIMIT_DEFAULT_large = 100\nBAD_LIMIT = three")
	for name, want := range map[string]float64{"solver": 3, "large.db": 7, "large.other": 100, "large": -1, "small.db": -1, "bad": 0} {
		if got, bounded := s.Limit(name); bounded != (want >= 0) || bounded && got != want {
			t.Errorf("the limit %s is %v (%t), want %v", name, got, bounded, want)
		}
	}
}
