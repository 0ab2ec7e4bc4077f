package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// An operand is an attribute or expression that the user wants printed.
type operand struct {
	text string
	expr *classad.Expr
	attr *Attr // if the expression is no more than the name of an attribute

	target *classad.Ad // what TARGET means in it, or nil
}

func parseOperand(text string) (operand, error) {
	expr, err := classad.ParseOld(text)
	if err != nil {
		return operand{}, fmt.Errorf("%q is not an attribute or an expression: %w", text, err)
	}
	o := operand{text: text, expr: expr}
	if names := Mentions(expr); len(names) == 1 && names[0] == strings.TrimSpace(text) {
		o.attr = new(AttrOf(names[0]))
	}
	return o, nil
}

func (o operand) value(ad *classad.Ad) classad.Value {
	if o.attr != nil {
		if v, ok := o.attr.constant(ad); ok {
			return v
		}
	}
	if o.target != nil {
		return classad.Env{My: ad, Target: o.target}.Eval(o.expr)
	}
	return classad.Eval(o.expr, ad)
}

// raw returns the attribute's expression, or the user's own.
func (o operand) raw(ad *classad.Ad) string {
	if o.attr == nil {
		return o.expr.OldString()
	}
	if expr := ad.Lookup(o.attr.name); expr != nil {
		return expr.OldString()
	}
	return "undefined"
}

const (
	autoformatLetters = "jlhVrTY,tng"
	appendedLetters   = "VrTY"
)

// autoformat is the letters after -af.
type autoformat string

func (a autoformat) has(letter rune) bool { return strings.ContainsRune(string(a), letter) }

func (a autoformat) check(allowed string) error {
	if unknown := strings.Trim(string(a), allowed); unknown != "" {
		return fmt.Errorf("%q is not one of the letters %s", []rune(unknown)[0], allowed)
	}
	return nil
}

// punctuate sets the text around the cells. Of two letters that disagree, the later wins.
func (a autoformat) punctuate(style *Style) {
	after, before := "", " "
	style.RowPrefix, style.RowSuffix = "", "\n"
	for _, letter := range a {
		switch letter {
		case ',':
			after = ","
		case 'n':
			after = "\n"
		case 't':
			before = "\t"
		case 'g':
			before, style.RowPrefix = "", "\n"
		}
	}
	style.Separator = after + before
	style.Headings = style.Headings || a.has('h')
}

func (a autoformat) idColumns() []AdColumn {
	switch {
	case !a.has('j'):
		return nil
	case a.has('h'):
		return AlignedJobID()
	}
	return []AdColumn{a.label("ID", JobID(AdColumn{}))}
}

func (a autoformat) column(o operand) AdColumn {
	render := Any
	if a.has('V') {
		render = Quoted
	}
	switch {
	case a.has('T'):
		render = either(Duration, render)
	case a.has('Y'):
		render = either(Date, render)
	}
	column := AdColumn{Heading: o.text, Grow: a.has('h'), Needs: Mentions(o.expr)}
	column.Cell = func(dst []byte, ad *classad.Ad) ([]byte, bool) { return render(dst, o.value(ad)) }
	switch {
	case a.has('r'):
		column.Cell = func(dst []byte, ad *classad.Ad) ([]byte, bool) { return append(dst, o.raw(ad)...), true }
	case a.has('h') && !a.has('T') && !a.has('Y'):
		column.Claim = func(ad *classad.Ad) int { return claim(o.value(ad)) }
	}
	return a.label(o.text, column)
}

// either renders a value in the second way if the first cannot show it.
func either(first, second Render) Render {
	return func(dst []byte, v classad.Value) ([]byte, bool) {
		if text, ok := first(dst, v); ok {
			return text, true
		}
		return second(dst, v)
	}
}

// claim is the width that HTCondor allows for a value under a heading. Other kinds may overflow.
func claim(v classad.Value) int {
	var text []byte
	switch v.Kind() {
	case classad.StringKind, classad.IntKind:
		text, _ = Any(nil, v)
	case classad.RealKind:
		f, _ := v.AsReal()
		text = strconv.AppendFloat(nil, f, 'E', 15, 64)
	}
	return len(text)
}

func (a autoformat) label(name string, column AdColumn) AdColumn {
	if cell := column.Cell; a.has('l') && !a.has('h') {
		column.Cell = func(dst []byte, ad *classad.Ad) ([]byte, bool) {
			return cell(append(append(dst, name...), " = "...), ad)
		}
	}
	return column
}
