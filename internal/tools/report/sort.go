package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// A Key is something to order ads by.
type Key struct {
	Expr       *classad.Expr
	Descending bool
	Bytewise   bool // compare digits in strings as text, so that slot10 comes before slot2
}

// Sorted returns a printer that holds ads back, and passes them on in the order of the keys.
func Sorted(next Printer, keys []Key) Printer {
	if len(keys) == 0 {
		return next
	}
	return &sorter{next: next, keys: keys}
}

type sorter struct {
	next Printer
	keys []Key
	ads  []keyed
}

type keyed struct {
	ad     *classad.Ad
	values []classad.Value
}

func (s *sorter) Needs() []string {
	var names []string
	for _, key := range s.keys {
		if key.Expr.Volatile() { // it may read attributes that it does not name
			return nil
		}
		names = append(names, Mentions(key.Expr)...)
	}
	return NeedsWith(s.next, names...)
}

func (s *sorter) Add(ad *classad.Ad) {
	values := make([]classad.Value, len(s.keys))
	for i, key := range s.keys {
		values[i] = classad.Eval(key.Expr, ad)
	}
	s.ads = append(s.ads, keyed{ad, values})
}

func (s *sorter) Close() error {
	slices.SortStableFunc(s.ads, func(a, b keyed) int {
		for i, key := range s.keys {
			if order := key.compare(a.values[i], b.values[i]); order != 0 {
				return order
			}
		}
		return 0
	})
	for _, each := range s.ads {
		s.next.Add(each.ad)
	}
	return s.next.Close()
}

// compare puts numbers first, then strings, then all else.
func (k Key) compare(a, b classad.Value) int {
	if k.Descending {
		a, b = b, a
	}
	x, _ := a.AsReal()
	y, _ := b.AsReal()
	s, _ := a.AsString()
	t, _ := b.AsString()
	compareText := compareNatural
	if k.Bytewise {
		compareText = strings.Compare
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(x, y), compareText(s, t))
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
