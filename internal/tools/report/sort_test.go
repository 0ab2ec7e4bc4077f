package report

import (
	"cmp"
	"testing"

	"github.com/kuntur-htc/kuntur/classad"
)

func TestOrder(t *testing.T) {
	s := classad.String
	ascending := []classad.Value{
		classad.Int(-20), classad.Real(-2.5), classad.Int(3), s(""), s("N2"), s("slot"), s("slot1"), s("slot1@a"), s("slot1_2@a"),
		s("slot1_10@a"), s("slot02"), s("slot10"), s("slot99999999999999999999999"), s("slots"), classad.Undefined(),
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := (Key{}).compare(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%v against %v: got %d", a, b, got)
			}
		}
	}
}
