package job

import "github.com/kuntur-htc/kuntur/classad"

// Differ calls note for each wanted attribute in which an ad differs from a base, with nil for one that it lacks.
func Differ(ad, base *classad.Ad, wanted func(string) bool, note func(string, *classad.Expr)) {
	for name, expr := range ad.All() {
		if inherited := base.Get(name); expr != inherited && wanted(name) && (inherited == nil || expr.String() != inherited.String()) {
			note(name, expr)
		}
	}
	for name := range base.All() {
		if ad.Get(name) == nil && wanted(name) {
			note(name, nil)
		}
	}
}
