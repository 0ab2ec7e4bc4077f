package report

import (
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
)

// A Render appends the text for a value, or returns false for one that it cannot show.
type Render func(dst []byte, v classad.Value) ([]byte, bool)

// Show returns the column with cells that render the value of an expression.
func Show(expr *classad.Expr, render Render, layout AdColumn) AdColumn {
	layout.Needs = Mentions(expr)
	layout.Cell = func(dst []byte, ad *classad.Ad) ([]byte, bool) { return render(dst, classad.Eval(expr, ad)) }
	return layout
}

// Of is [Show] for the text of an expression that is known to be right.
func Of(expr string, render Render, layout AdColumn) AdColumn {
	return Show(classad.MustParse(expr), render, layout)
}

// Mentions names the attributes that an expression refers to.
func Mentions(expr *classad.Expr) (names []string) {
	for reference := range expr.References() {
		names = append(names, reference.Spelling)
	}
	return names
}

// Any renders a string as it is, and any other value in the old syntax.
func Any(dst []byte, v classad.Value) ([]byte, bool) {
	if text, ok := v.AsString(); ok {
		return append(dst, text...), true
	}
	return Quoted(dst, v)
}

// Quoted renders any value in the old syntax.
func Quoted(dst []byte, v classad.Value) ([]byte, bool) {
	if v.Kind() == classad.IntKind {
		return Integer(dst, v)
	}
	return append(dst, v.OldString()...), true
}

// Text renders a string.
func Text(dst []byte, v classad.Value) ([]byte, bool) {
	text, ok := v.AsString()
	return append(dst, text...), ok
}

// Integer renders a number without its fraction.
func Integer(dst []byte, v classad.Value) ([]byte, bool) {
	n, ok := v.AsInt()
	return strconv.AppendInt(dst, n, 10), ok
}

// Fixed renders a number with so many decimals.
func Fixed(decimals int) Render {
	return func(dst []byte, v classad.Value) ([]byte, bool) {
		f, ok := v.AsReal()
		return strconv.AppendFloat(dst, f, 'f', decimals, 64), ok
	}
}

// Date renders seconds since 1970 as a local day and time, 11 wide: " 3/5  10:00".
func Date(dst []byte, v classad.Value) ([]byte, bool) {
	seconds, ok := v.AsInt()
	t := time.Unix(seconds, 0)
	_, month, day := t.Date()
	hour, minute, _ := t.Clock()
	dst = append(appendNumber(dst, int64(month), 2, true), '/')
	dst = append(appendNumber(dst, int64(day), 2, false), ' ')
	return appendTwoDigits(append(appendTwoDigits(dst, int64(hour)), ':'), int64(minute)), ok
}

// Duration renders seconds as days and a time, 12 wide: "  1+02:03:04". Clocks that disagree give zero.
func Duration(dst []byte, v classad.Value) ([]byte, bool) {
	seconds, ok := v.AsInt()
	seconds = max(seconds, 0)
	dst = append(appendNumber(dst, seconds/86400, 3, true), '+')
	dst = append(appendTwoDigits(dst, seconds/3600%24), ':')
	dst = append(appendTwoDigits(dst, seconds/60%60), ':')
	return appendTwoDigits(dst, seconds%60), ok
}

func appendNumber(dst []byte, n int64, width int, right bool) []byte {
	var digits [20]byte
	return appendPadded(dst, strconv.AppendInt(digits[:0], n, 10), width, right)
}

func appendTwoDigits(dst []byte, n int64) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// An Attr reads one attribute from many ads.
type Attr struct {
	Spelling string
	name     classad.Name
}

// AttrOf returns the reader of an attribute.
func AttrOf(spelling string) Attr { return Attr{spelling, classad.NameOf(spelling)} }

// Value returns the attribute's value in an ad.
func (a Attr) Value(ad *classad.Ad) classad.Value {
	if v, ok := a.constant(ad); ok {
		return v
	}
	return classad.Env{My: ad}.Attr(a.name)
}

// constant spares an evaluation, since nearly all attributes are literals.
func (a Attr) constant(ad *classad.Ad) (classad.Value, bool) {
	if expr := ad.Lookup(a.name); expr != nil {
		return expr.Constant()
	}
	return classad.Value{}, false
}

// Int returns the attribute's value if it is a number, and otherwise 0.
func (a Attr) Int(ad *classad.Ad) int {
	n, _ := a.Value(ad).AsInt()
	return int(n)
}

// Text returns the attribute's value if it is a string, and otherwise "".
func (a Attr) Text(ad *classad.Ad) string {
	text, _ := a.Value(ad).AsString()
	return text
}

// Attrs makes readers, and remembers their names as those to ask a daemon for.
type Attrs []string

// Add returns the reader of an attribute.
func (as *Attrs) Add(spelling string) Attr {
	*as = append(*as, spelling)
	return AttrOf(spelling)
}

// Names splits a list of attribute names at commas and blanks.
func Names(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
