package match

import (
	"math"
	"testing"
)

func TestParseLimits(t *testing.T) {
	for text, want := range map[string]Limits{
		"": "", " , ": "", "Solver:2 db": "db,solver:2", "a,A:0.5": "a:1.5", "a:1,b:-3,c:x,:4": "a,b,c", "Large.DB:1e400": "large.db:1e+15",
	} {
		if got := ParseLimits(text); got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
}

func FuzzParseLimits(f *testing.F) {
	f.Add("Solver:2, large.db\tx:0.5:3")
	f.Fuzz(func(t *testing.T, text string) {
		limits := ParseLimits(text)
		if again := ParseLimits(string(limits)); again != limits {
			t.Errorf("%q reads as %q", limits, again)
		}
		for name, amount := range limits.All() {
			if name == "" || !(amount > 0) || math.IsInf(amount, 0) {
				t.Errorf("%q has %v of %q", limits, amount, name)
			}
		}
	})
}
