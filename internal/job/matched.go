package job

import (
	"cmp"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// ExpandedPrefix starts the name under which a job keeps an attribute with its $$() filled in.
const ExpandedPrefix = "MATCH_EXP_"

// Substitutable returns the text of an attribute that has a $$() to fill in.
func Substitutable(name string, expr *classad.Expr) (text string, ok bool) {
	value, _ := expr.Constant()
	text, _ = value.AsString()
	return text, strings.Contains(text, "$$(") && !strings.HasPrefix(name, "MATCH_") && !strings.HasSuffix(name, "Reason")
}

// AsRun returns a job's attributes as its latest run had them, with each $$() filled in.
func AsRun(ad *classad.Ad) Attributes {
	run := ad.Child()
	for name, expr := range ad.All() {
		if _, ok := Substitutable(name, expr); ok {
			run.Set(name, cmp.Or(ad.Get(ExpandedPrefix+name), expr))
		}
	}
	return Of(run)
}
