package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// A Layout is a print-format file. Its table is [Output]'s to print, and the exported fields are the tool's to heed.
type Layout struct {
	Where    *classad.Expr // or nil
	Grouping Grouping
	Summary  bool // end with the tool's totals

	style     Style
	noTitle   bool
	labelMark *string // between a label and its value; nil if there are no labels
	suffix    string  // after each field
	fields    []field
	keys      []Key
}

// A Grouping says which jobs share a row.
type Grouping uint8

// The groupings.
const (
	Ungrouped     Grouping = iota
	ByColumns              // SELECT UNIQUE
	ByAutocluster          // SELECT FROM AUTOCLUSTER
)

// A field is one line under SELECT.
type field struct {
	operand
	heading            string
	width              int // 0 to fit the cells
	left, right, fit   bool
	noPrefix, noSuffix bool
	format             *printf
	function           *function
	or                 string // a character, or the same one twice
}

// Columns returns the columns that some lines of a print-format file describe. The lines are known to be right.
func Columns(lines ...string) []AdColumn {
	layout, err := ParseLayout("", "SELECT\n"+strings.Join(lines, "\n"))
	if err != nil {
		panic(fmt.Sprint("a built-in table: ", err))
	}
	return layout.columns(nil, false)
}

func (l *Layout) columns(target *classad.Ad, cumulative bool) []AdColumn {
	columns := make([]AdColumn, len(l.fields))
	for i, f := range l.fields {
		f.target = target
		c := f.column(cumulative)
		if !f.noSuffix {
			c.Trailer = l.suffix
		}
		if l.labelMark != nil {
			c.Label, c.Grow = f.heading+*l.labelMark, false
		}
		columns[i] = c
	}
	return columns
}

// Needs names the attributes that the columns and the keys read.
func (l *Layout) Needs() []string {
	return Sorted(NewTable(nil, Style{}, l.columns(nil, false)...), l.keys).Needs()
}

func (l *Layout) volatile() bool {
	return slices.ContainsFunc(l.fields, func(f field) bool { return f.expr.Volatile() })
}

func (f field) column(cumulative bool) AdColumn {
	needs := Attrs(Mentions(f.expr))
	format := *cmp.Or(f.format, &printf{verb: 'v', precision: -1})
	value := func(ad *classad.Ad) classad.Value { return format.argument(f.operand, ad) }
	if f.function != nil {
		if f.format == nil {
			format, _ = parseUnescaped(f.function.format) // the table of functions is tested
		}
		apply := f.function.build(&building{Attrs: &needs, cumulative: cumulative})
		value = func(ad *classad.Ad) classad.Value { return apply(ad, f.value(ad)) }
	}
	render := format.render()
	c := AdColumn{
		Heading: f.heading, Width: f.width, Grow: f.width == 0, Truncate: f.width > 0 && !f.fit, Glued: f.noPrefix,
		Right: f.alignsRight(format), Needs: needs, Missing: f.missing(),
		Cell: func(dst []byte, ad *classad.Ad) ([]byte, bool) {
			v := value(ad)
			if v.IsUndefined() && (f.or != "" || f.function != nil) {
				return dst, false
			}
			dst, ok := render(append(dst, format.before...), v)
			return append(dst, format.after...), ok
		},
	}
	if f.function == nil && f.format == nil && f.or == "" {
		c.Claim = func(ad *classad.Ad) int { return claim(value(ad)) }
	}
	return c
}

// alignsRight follows HTCondor, where a number that has a format is on the right even in a negative WIDTH.
func (f field) alignsRight(format printf) bool {
	switch {
	case f.right:
		return true
	case strings.IndexByte("svVrR", format.verb) < 0:
		return format.verb != 0 || f.width > 0 && !f.left
	}
	return f.width > 0 && !f.left
}

func (f field) missing() string {
	switch {
	case len(f.or) == 2 && (f.width == 0 || f.width >= len(Unknown)):
		return "[" + f.or[:1] + "]"
	case f.or == "":
		return ""
	}
	return string(appendPadded(nil, []byte(f.or[:1]), f.width, !f.left))
}
