package job

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
)

func TestNamed(t *testing.T) {
	for constraint, want := range map[string]string{
		"ClusterId == 5":              "[5]",
		"clusterid==5&&MY.procid=?=2": "[5.2]",
		"((2 == ProcId)) && Owner == \"a || b\" && (5 is ClusterId)": "[5.2]",
		"ClusterId == 7 && ProcId == 0 || ClusterId == 5":            "[5 7.0]",
		"(ClusterId == 7 || (ClusterId == 5)) && ProcId == 1":        "[5.1 7.1]",
		"ClusterId == 5 && (ProcId == 1 || ProcId == 2)":             "[5]",
		"(A ? B : C) && ClusterId == 5":                              "[5]",
		"ClusterId == 5 || Owner == \"a\"":                           "[]",
		"ClusterId == 5 && A ? B : C":                                "[]",
		"!(ClusterId == 5)":                                          "[]",
		"(ClusterId == 5) == (A)":                                    "[]",
		"ClusterId == 5 + 1":                                         "[]",
		"TARGET.ClusterId == 5":                                      "[]",
		"ClusterId == 99999999999":                                   "[]",
		"ProcId == 1":                                                "[]",
	} {
		if got := fmt.Sprint(Named(classad.MustParse(constraint))); got != want {
			t.Errorf("%s: got %s, want %s", constraint, got, want)
		}
	}
}

// checkNamed fails if the constraint is true for one of a few jobs that it is said to leave out.
func checkNamed(t interface{ Fatalf(string, ...any) }, constraint *classad.Expr) {
	ids := Named(constraint)
	for n := range 16 {
		id, ad := ID{Cluster: n / 4, Proc: n % 4}, classad.NewAd()
		ad.SetValue("ClusterId", classad.Int(int64(id.Cluster)))
		ad.SetValue("ProcId", classad.Int(int64(id.Proc)))
		listed := ids == nil || slices.Contains(ids, id) || slices.Contains(ids, ID{Cluster: id.Cluster, Proc: AllProcs})
		if !listed && classad.Eval(constraint, ad).IsTrue() {
			t.Fatalf("%v is true for %v, and names only %v", constraint, id, ids)
		}
	}
}

func TestNamedLeavesOutNoJob(t *testing.T) {
	var draw func(t *rapid.T, depth int) string
	draw = func(t *rapid.T, depth int) string {
		if depth == 0 {
			return rapid.StringMatching(`(ClusterId|ClusterId|ProcId) (==|==|=\?=|!=) [0-3]|true|false|Absent|"\)"`).Draw(t, "leaf")
		}
		shape := rapid.SampledFrom([]string{
			"%s && %s", "%s || %s", "(%s && %s)", "(%s || %s)", "!(%s) && %s", "%s ? %s : true", "%s ?: %s", "%s ? : %s", "(%s) == (%s)", "%s | %s",
		}).Draw(t, "shape")
		return fmt.Sprintf(shape, draw(t, rapid.IntRange(0, depth-1).Draw(t, "left")), draw(t, rapid.IntRange(0, depth-1).Draw(t, "right")))
	}
	rapid.Check(t, func(t *rapid.T) { checkNamed(t, classad.MustParse(draw(t, 3))) })
}

func FuzzNamed(f *testing.F) {
	f.Add(`(ClusterId == 1 || 'a)b' == "(") && ProcId is 2`)
	f.Add(`ClusterId == 1 && ProcId == 0 || (ClusterId == 2) ?: true`)
	f.Fuzz(func(t *testing.T, text string) {
		if constraint, err := classad.Parse(text); err == nil {
			checkNamed(t, constraint)
		}
	})
}
