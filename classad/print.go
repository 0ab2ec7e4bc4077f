package classad

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A style is a way of writing expressions.
type style uint8

const (
	exactStyle style = iota // the new syntax, losing nothing
	newStyle                // the new syntax as HTCondor prints it
	oldStyle                // the old syntax as HTCondor prints it
)

func (s style) text(e *Expr) string {
	buffer := buffers.Get().(*[]byte)
	*buffer = s.appendExpr((*buffer)[:0], e)
	text := string(*buffer)
	if cap(*buffer) <= largestBuffer {
		buffers.Put(buffer)
	}
	return text
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

const largestBuffer = 16 << 10

func (s style) appendExpr(b []byte, e *Expr) []byte {
	if e == nil {
		return append(b, "undefined"...)
	}
	switch e.form {
	case literalForm, recordForm:
		return s.appendValue(b, e.value)
	case nameForm, myForm, targetForm:
		return s.appendName(append(b, e.value.text()[:e.prefixLen()]...), e.spelling())
	case rootForm:
		return s.appendName(append(b, '.'), e.spelling())
	case selectForm:
		return s.appendName(append(s.appendExpr(b, e.args[0]), '.'), e.spelling())
	case subscriptForm:
		return append(s.appendExpr(append(s.appendExpr(b, e.args[0]), '['), e.args[1]), ']')
	case parenForm:
		return append(s.appendExpr(append(b, '('), e.args[0]), ')')
	case unaryForm:
		return s.appendUnary(b, e)
	case defaultForm:
		if e.loose && s == exactStyle {
			return s.appendExpr(append(s.appendExpr(b, e.args[0]), " ? : "...), e.args[1])
		}
		return s.appendExpr(append(s.appendExpr(b, e.args[0]), " ?: "...), e.args[1])
	case conditionalForm:
		b = append(s.appendExpr(b, e.args[0]), " ? "...)
		return s.appendExpr(append(s.appendExpr(b, e.args[1]), " : "...), e.args[2])
	case callForm:
		return append(s.appendItems(append(s.appendName(b, e.spelling()), '('), e.args), ')')
	case listForm:
		return append(s.appendItems(append(b, "{ "...), e.args), " }"...)
	default:
		return s.appendChain(b, e)
	}
}

func (s style) appendUnary(b []byte, e *Expr) []byte {
	if s != exactStyle {
		b = append(b, ' ')
	}
	b = append(b, operators[e.operator].text...)
	operand := len(b)
	b = s.appendExpr(b, e.args[0])
	if s == exactStyle && e.operator == opSubtract && isDigit(b[operand]) {
		b = slices.Insert(b, operand, ' ') // or it would read back as the sign of a literal
	}
	return b
}

func (s style) appendChain(b []byte, e *Expr) []byte {
	for i, arg := range e.args {
		if i > 0 {
			b = append(append(append(b, ' '), s.spell(e.operatorBefore(i))...), ' ')
		}
		b = s.appendExpr(b, arg)
	}
	return b
}

func (s style) spell(op operator) string {
	switch {
	case s == newStyle && op == opIs:
		return "is"
	case s == newStyle && op == opIsnt:
		return "isnt"
	}
	return operators[op].text
}

func (s style) appendItems(b []byte, items []*Expr) []byte {
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = s.appendExpr(b, item)
	}
	return b
}

func (s style) appendValue(b []byte, v Value) []byte {
	switch v.Kind() {
	case BoolKind:
		return strconv.AppendBool(b, v.number != 0)
	case IntKind:
		return strconv.AppendInt(b, v.number, 10)
	case RealKind:
		return s.appendReal(b, v.float())
	case StringKind:
		return s.appendQuoted(b, v.text(), '"')
	case ListKind:
		return s.appendList(b, v.list())
	case AdKind:
		return s.appendAd(b, s.inOrder(v.record().ad()))
	case AbsTimeKind:
		if s == exactStyle && !identical(v, parseAbsTime(string(appendTime(nil, v)), nil)) {
			return fmt.Appendf(b, "absTime(%d,%d)", v.number, v.head.zone)
		}
		return append(appendTime(append(b, `absTime("`...), v), `")`...)
	case RelTimeKind:
		return append(appendTime(append(b, `relTime("`...), v), `")`...)
	default:
		return append(b, v.Kind().String()...)
	}
}

func (s style) appendList(b []byte, l *list) []byte {
	b = append(b, "{ "...)
	if l.exprs != nil {
		return append(s.appendItems(b, l.exprs), " }"...)
	}
	for i, v := range l.values {
		if i > 0 {
			b = append(b, ',')
		}
		b = s.appendValue(b, v)
	}
	return append(b, " }"...)
}

// inOrder returns the attributes of a nested ad. HTCondor prints the shortest names first.
func (s style) inOrder(ad *Ad) []attribute {
	attributes := slices.AppendSeq(make([]attribute, 0, ad.Len()), ad.all())
	if s != exactStyle {
		slices.SortFunc(attributes, func(a, b attribute) int {
			return cmp.Or(len(a.spelling)-len(b.spelling), compareFold(a.spelling, b.spelling))
		})
	}
	return attributes
}

func (s style) appendAd(b []byte, attributes []attribute) []byte {
	b = append(b, "[ "...)
	for i, a := range attributes {
		if i > 0 {
			b = append(b, "; "...)
		}
		b = s.appendExpr(append(s.appendName(b, a.spelling), " = "...), a.expr)
	}
	return append(b, " ]"...)
}

func (s style) appendReal(b []byte, f float64) []byte {
	start := len(b)
	switch {
	case math.IsNaN(f):
		return append(b, `real("NaN")`...)
	case math.IsInf(f, 1):
		return append(b, `real("INF")`...)
	case math.IsInf(f, -1):
		return append(b, `real("-INF")`...)
	case f == 0 || s == exactStyle:
		b = strconv.AppendFloat(b, f, 'G', -1, 64)
	case s == oldStyle:
		b = strconv.AppendFloat(b, f, 'G', 16, 64)
	default:
		b = strconv.AppendFloat(b, f, 'E', 15, 64)
	}
	if !bytes.ContainsAny(b[start:], ".E") {
		b = append(b, ".0"...)
	}
	return b
}

// isIdentifier reports whether a name can be written without quotes.
func isIdentifier(name string) bool {
	t, _, _ := classify(name)
	return t == nameToken && name != "" && isLetter(name[0]) && skipName(name, 0) == len(name)
}

func (s style) appendName(b []byte, name string) []byte {
	if isIdentifier(name) {
		return append(b, name...)
	}
	return s.appendQuoted(b, name, '\'')
}

func (s style) appendQuoted(b []byte, text string, quote byte) []byte {
	return append(s.appendEscaped(append(b, quote), text, quote), quote)
}

func (s style) appendEscaped(b []byte, text string, quote byte) []byte {
	plain := 0
	for plain < len(text) && classes[text[plain]]&unescaped != 0 {
		plain++
	}
	b = append(b, text[:plain]...)
	for i := plain; i < len(text); i++ {
		switch c := text[i]; {
		case c == quote:
			b = append(b, '\\', c)
		case s == oldStyle || ' ' <= c && c <= '~' && c != '\\':
			b = append(b, c)
		case strings.IndexByte(escapedBytes, c) >= 0:
			b = append(b, '\\', escapeLetters[strings.IndexByte(escapedBytes, c)])
		default:
			b = append(b, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		}
	}
	return b
}
