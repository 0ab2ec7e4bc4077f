package why

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
)

func texts(clauses []Clause) (all []string) {
	for _, c := range clauses {
		all = append(all, c.Expr.String())
	}
	return all
}

func TestSplit(t *testing.T) {
	for own, want := range map[string][]string{
		"Requirements = ((a && (b)) && (c || d && e))":      {"a", "b", "c || d && e"},
		"Requirements = (a) || (b && c)":                    {"(a) || (b && c)"},
		"Requirements = ((a) + (b))":                        {"(a) + (b)"},
		"Requirements = a && b ? c : d":                     {"a && b ? c : d"},
		"Requirements = a && b ?: c":                        {"a", "b ?: c"},
		`Requirements = a == ") && \" (" && 'b && c'`:       {`a == ") && \" ("`, "'b && c'"},
		"Requirements = f(a && b) && {a && b}[0]":           {"f(a && b)", "{ a && b }[0]"},
		"Requirements = MY.x && TARGET.x && !x; x = a && b": {"a", "b", "TARGET.x", "!x"},
		"Requirements = a && Requirements":                  {"a", "Requirements"},
	} {
		if got := texts(Split(jobWith(t, own), "Requirements")); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", own, got)
		}
	}
}

func TestSplitIsBoundedWhenAttributesMultiply(t *testing.T) {
	own := []string{"Requirements = a"}
	for name := "a"; len(name) < 60; name += "a" {
		own = append(own, name+" = "+name+"a && "+name+"a")
	}
	if clauses := Split(jobWith(t, strings.Join(own, ";")), "Requirements"); len(clauses) > 2*maxClauses {
		t.Error(len(clauses))
	}
}

// checkClauses holds them to being where they say, and to being all true just when the whole is.
func checkClauses(t interface{ Fatalf(string, ...any) }, ad *classad.Ad) {
	clauses, p := Split(ad, "Requirements"), pair{my: ad, now: now}
	for _, c := range clauses {
		if written := ad.Get(c.attribute()).String()[c.from:c.to]; written != c.Expr.String() {
			t.Fatalf("%v: %s is not %s", ad, c.Expr, written)
		}
	}
	if _, volatile := p.uses(ad.Get("Requirements")); !volatile && p.eval(ad.Get("Requirements")).IsTrue() != (p.failing(clauses) == nil) {
		t.Fatalf("%v is not the same as %q", ad, texts(clauses))
	}
}

func TestClausesAddUpToTheWhole(t *testing.T) {
	var draw func(t *rapid.T, depth int) string
	draw = func(t *rapid.T, depth int) string {
		if depth == 0 {
			return rapid.SampledFrom([]string{"true", "false", "yes", "both", "missing", `"(" == "("`}).Draw(t, "leaf")
		}
		form := rapid.SampledFrom([]string{"#", "(#)", "# && #", "# && #", "# || #", "!#", "# ? # : #", "# ?: #", "# == #"}).Draw(t, "form")
		for range strings.Count(form, "#") {
			form = strings.Replace(form, "#", draw(t, depth-1), 1)
		}
		return form
	}
	rapid.Check(t, func(r *rapid.T) {
		checkClauses(r, jobWith(t, "yes = true; both = yes && 1; Requirements = "+draw(r, 4)))
	})
}

func FuzzRequirements(f *testing.F) {
	for _, seed := range []string{`(a && "(" == b) && Memory > 9000`, "Cpsu >= RequestCpus ? x : (y)", "[a = 1].a && TARGET.Disk < -1"} {
		f.Add(seed)
	}
	pool := poolOf(f, "", "Start = TARGET.x")
	f.Fuzz(func(t *testing.T, text string) {
		expr, err := classad.Parse(text)
		if err != nil {
			return
		}
		ad := jobWith(t, "")
		ad.Set("Requirements", expr)
		checkClauses(t, ad)
		if shown := strings.ReplaceAll(Explain(Facts{Now: now, Job: ad, Pool: pool}).Text(), "\n", ""); Printable(shown) != shown {
			t.Errorf("%q", shown)
		}
	})
}
