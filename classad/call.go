package classad

import (
	"math"
	"slices"
	"strconv"
)

// A function is a row of the table of built-in functions.
type function struct {
	name     string // in lower case
	min, max int    // arguments
	strict   func(*evaluator, []Value) Value
	lazy     func(*evaluator, []*Expr, place) Value
	volatile bool
}

// functions is table, which cannot be named directly: eval() parses, and the parser reads the table.
var functions []function

func init() { functions = table[:] }

var table = [...]function{
	{max: -1}, // an unknown function
	{name: "ifthenelse", min: 3, max: 3, lazy: (*evaluator).conditional},
	{name: "isundefined", min: 1, max: 1, strict: func(_ *evaluator, a []Value) Value { return Bool(a[0].IsUndefined()) }},
	{name: "time", volatile: true, strict: func(ev *evaluator, _ []Value) Value { return Int(ev.now().Unix()) }},
	{name: "int", min: 1, max: 1, strict: func(_ *evaluator, a []Value) Value {
		return numeric(a[0], func(f float64) Value { return Int(truncate(f)) })
	}},
	{name: "real", min: 1, max: 1, strict: func(_ *evaluator, a []Value) Value { return numeric(a[0], Real) }},
	{name: "strcat", max: math.MaxInt, strict: strcat},
}

func numeric(v Value, convert func(float64) Value) Value {
	if f, ok := v.AsReal(); ok {
		return convert(f)
	}
	if s, ok := v.AsString(); ok {
		if f, err := strconv.ParseFloat(s, 64); err == nil {
			return convert(f)
		}
	}
	if v.IsUndefined() {
		return v
	}
	return Error()
}

func strcat(ev *evaluator, args []Value) Value {
	var b []byte
	for _, v := range args {
		switch v.Kind() {
		case UndefinedKind, ErrorKind:
			return v
		case StringKind:
			b = append(b, v.text()...)
		default:
			b = newStyle.appendValue(b, v)
		}
	}
	ev.spend(len(b) / bytesPerStep)
	return String(string(b))
}

func newCall(spelling string, args []*Expr) *Expr {
	e := newNode(callForm, args...)
	row := max(0, slices.IndexFunc(functions, func(f function) bool { return equalFold(f.name, spelling) }))
	e.value, e.function = String(spelling), uint8(row)
	e.volatile = e.volatile || functions[row].volatile
	return e
}

func (ev *evaluator) call(e *Expr, at place) Value {
	f := &functions[e.function]
	if len(e.args) < f.min || len(e.args) > f.max {
		return Error()
	}
	if f.lazy != nil {
		return f.lazy(ev, e.args, at)
	}
	base := len(ev.args)
	for _, arg := range e.args {
		v := ev.eval(arg, at)
		ev.args = append(ev.args, v)
	}
	result := f.strict(ev, ev.args[base:])
	clear(ev.args[base:])
	ev.args = ev.args[:base]
	return result
}
