package report

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// maxWidth bounds the width and the precision of a conversion.
const maxWidth = 1 << 16

const verbs = "diuoxXcfFeEgGsvVrRTY"

// A printf is the first argument of -format: text around at most one of C's conversions.
type printf struct {
	before, after string
	flags         string
	width         int
	precision     int  // negative if not given
	long          bool // it has a length, such as the l of %ld
	verb          byte // 0 if there is no conversion
}

func parsePrintf(format string) (printf, error) {
	return parseUnescaped(unescape(format))
}

func parseUnescaped(format string) (printf, error) {
	before, rest, found := cutConversion(format)
	if !found {
		return printf{before: format}, nil // HTCondor leaves even %% alone here
	}
	p := printf{before: before, precision: -1}
	var width, precision, length string
	p.flags, rest = span(rest, "-+ #0")
	width, rest = span(rest, "0123456789")
	p.width, _ = strconv.Atoi(width) // no digits give 0, and too many give the largest number
	if after, ok := strings.CutPrefix(rest, "."); ok {
		precision, rest = span(after, "0123456789")
		p.precision, _ = strconv.Atoi(precision)
	}
	length, rest = span(rest, "hlLzjt")
	switch {
	case rest == "" || strings.IndexByte(verbs, rest[0]) < 0:
		return p, fmt.Errorf("%q has an unknown conversion; use one such as %%d, %%f, %%s or %%v, or %%%% for a percent sign", format)
	case max(p.width, p.precision) > maxWidth:
		return p, fmt.Errorf("%q passes the limit of %d on a width or precision", format, maxWidth)
	}
	p.long, p.verb = length != "", rest[0]
	if p.after, _, found = cutConversion(rest[1:]); found {
		return p, errors.New("a format takes one value; give one for each")
	}
	return p, nil
}

// cutConversion splits a format at the first percent sign that is not doubled.
func cutConversion(format string) (text, rest string, found bool) {
	var literal strings.Builder
	for {
		text, format, found = strings.Cut(format, "%")
		literal.WriteString(text)
		if !found || !strings.HasPrefix(format, "%") {
			return literal.String(), format, found
		}
		literal.WriteByte('%')
		format = format[1:]
	}
}

func span(text, set string) (run, rest string) {
	rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(rest)], rest
}

// unescape applies C's escapes, which a shell passes on untouched. A backslash that starts none stays.
func unescape(text string) string {
	var out []byte
	for {
		before, rest, found := strings.Cut(text, `\`)
		out = append(out, before...)
		if !found {
			return string(out)
		}
		octal, _ := span(rest[:min(3, len(rest))], "01234567")
		value, _, tail, err := strconv.UnquoteChar(text[len(before):], '"')
		switch {
		case octal != "":
			code, _ := strconv.ParseUint(octal, 8, 16)
			out, text = append(out, byte(code)), rest[len(octal):]
		case strings.HasPrefix(rest, "'"):
			text = rest
		case err == nil && rest[0] != 'u' && rest[0] != 'U':
			out, text = append(out, byte(value)), tail
		default:
			out, text = append(out, '\\'), rest
		}
	}
}

// column prints the operand by the format. A value that does not suit it leaves blanks, and drops the text too.
func (p printf) column(o operand) AdColumn {
	render := p.render()
	return AdColumn{
		Needs: Mentions(o.expr), Missing: strings.Repeat(" ", p.width),
		Cell: func(dst []byte, ad *classad.Ad) ([]byte, bool) {
			dst, ok := render(append(dst, p.before...), p.argument(o, ad))
			return append(dst, p.after...), ok
		},
	}
}

func (p printf) argument(o operand, ad *classad.Ad) classad.Value {
	if p.verb == 'r' || p.verb == 'R' {
		return classad.String(o.raw(ad))
	}
	v := o.value(ad)
	if p.verb == 's' && v.Kind() != classad.StringKind && o.attr != nil && ad.Lookup(o.attr.name) != nil {
		return classad.String(o.raw(ad)) // the way to print Requirements before there was %r
	}
	return v
}

func (p printf) render() Render {
	switch p.verb {
	case 0:
		return func(dst []byte, _ classad.Value) ([]byte, bool) { return dst, true }
	case 'd', 'i', 'u', 'o', 'x', 'X':
		return p.integer()
	case 'f', 'F', 'e', 'E', 'g', 'G':
		return p.real()
	case 'c':
		return p.padded(character)
	case 's':
		return p.padded(defined)
	case 'V':
		return p.padded(Quoted)
	case 'T':
		return p.padded(Duration)
	case 'Y':
		return p.padded(Date)
	}
	return p.padded(Any)
}

func character(dst []byte, v classad.Value) ([]byte, bool) {
	n, ok := v.AsInt()
	return append(dst, byte(n)), ok
}

func defined(dst []byte, v classad.Value) ([]byte, bool) {
	dst, _ = Any(dst, v)
	return dst, !v.IsUndefined() && v.Kind() != classad.ErrorKind
}

// padded applies the width and precision itself, because package fmt counts characters and C counts bytes.
func (p printf) padded(render Render) Render {
	var text []byte
	return func(dst []byte, v classad.Value) (_ []byte, ok bool) {
		if text, ok = render(text[:0], v); p.precision >= 0 {
			text = cut(text, p.precision)
		}
		return appendPadded(dst, text, p.width, !strings.Contains(p.flags, "-")), ok
	}
}

// goFormat spells the conversion for package fmt.
func (p printf) goFormat(verb byte) string {
	format := "%" + p.flags
	if p.width > 0 {
		format += strconv.Itoa(p.width)
	}
	if p.precision >= 0 {
		format += "." + strconv.Itoa(p.precision)
	}
	return format + string(verb)
}

func (p printf) integer() Render {
	signed, verb := p.verb == 'd' || p.verb == 'i', p.verb
	if signed || verb == 'u' {
		verb = 'd'
	}
	format := p.goFormat(verb)
	if signed && format == "%d" {
		return Integer
	}
	return func(dst []byte, v classad.Value) ([]byte, bool) {
		n, ok := v.AsInt()
		switch {
		case signed:
			return fmt.Appendf(dst, format, n), ok
		case !p.long && n == int64(int32(n)):
			return fmt.Appendf(dst, format, uint32(n)), ok
		}
		return fmt.Appendf(dst, format, uint64(n)), ok
	}
}

func (p printf) real() Render {
	if p.precision < 0 {
		p.precision = 6 // C's default for every verb; Go's %g has another
	}
	format := p.goFormat(p.verb)
	word := printf{flags: p.flags, width: p.width, precision: -1}.padded(Text)
	return func(dst []byte, v classad.Value) ([]byte, bool) {
		f, ok := v.AsReal()
		if math.IsInf(f, 0) || math.IsNaN(f) {
			return word(dst, classad.String(strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))))
		}
		return fmt.Appendf(dst, format, f), ok
	}
}
