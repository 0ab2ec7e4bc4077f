package status

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// A sorter holds ads back, and passes them on in the order of some expressions.
type sorter struct {
	next report.Printer
	keys []*classad.Expr
	ads  []keyed
}

type keyed struct {
	ad   *classad.Ad
	keys []classad.Value
}

func (s *sorter) Needs() []string {
	var names []string
	for _, key := range s.keys {
		names = append(names, report.Mentions(key)...)
	}
	return report.NeedsWith(s.next, names...)
}

func (s *sorter) Add(ad *classad.Ad) {
	values := make([]classad.Value, len(s.keys))
	for i, key := range s.keys {
		values[i] = classad.Eval(key, ad)
	}
	s.ads = append(s.ads, keyed{ad, values})
}

func (s *sorter) Close() error {
	slices.SortStableFunc(s.ads, func(a, b keyed) int { return slices.CompareFunc(a.keys, b.keys, compareValues) })
	for _, each := range s.ads {
		s.next.Add(each.ad)
	}
	return s.next.Close()
}

// compareValues puts numbers first, then strings, then all else.
func compareValues(a, b classad.Value) int {
	x, _ := a.AsReal()
	y, _ := b.AsReal()
	s, _ := a.AsString()
	t, _ := b.AsString()
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(x, y), compareNatural(s, t))
}

func rank(v classad.Value) int {
	if _, ok := v.AsReal(); ok {
		return 0
	}
	if v.Kind() == classad.StringKind {
		return 1
	}
	return 2
}

// compareNatural compares runs of digits as numbers, so that slot2 comes before slot10.
func compareNatural(a, b string) int {
	for a != "" && b != "" {
		x, y := leadingDigits(a), leadingDigits(b)
		if x == "" || y == "" {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a, b = a[1:], b[1:]
			continue
		}
		a, b = a[len(x):], b[len(y):]
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		if order := cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

func leadingDigits(text string) string {
	end := 0
	for end < len(text) && '0' <= text[end] && text[end] <= '9' {
		end++
	}
	return text[:end]
}
