package classad

import (
	"math"
	"slices"
)

// A function is a row of the table of built-in functions. A call with too few or too many
// arguments is error. The row then has one of three bodies.
type function struct {
	name     string
	min, max int
	// strict sees neither error nor undefined: the call passes those on, error first.
	strict func(*evaluator, []Value) Value
	// lenient sees every value.
	lenient func(*evaluator, []Value) Value
	// lazy evaluates its arguments itself.
	lazy func(*evaluator, []*Expr, place) Value
	// strings makes the call error if a defined argument is not a string.
	strings bool
	// defined makes the call error if an argument is undefined.
	defined bool
	// borrows says that a list among the arguments is no part of the result, so its memory can serve again.
	borrows  bool
	volatile bool
}

const many = math.MaxInt

// functions is table, which cannot be named directly: eval() parses, and the parser reads the table.
var functions []function

func init() { functions = table[:] }

var table = [...]function{
	{max: -1}, // any unknown function

	{name: "ifThenElse", min: 3, max: 3, lazy: (*evaluator).conditional},
	{name: "eval", min: 1, max: 1, lazy: evalText, volatile: true},
	{name: "debug", min: 1, max: 1, lazy: debug},
	{name: "unparse", min: 1, max: 1, lazy: unparse},
	{name: "unresolved", min: 1, max: 2, lazy: unresolved},
	{name: "evalInEachContext", min: 2, max: 2, lazy: evalInEachContext},
	{name: "countMatches", min: 2, max: 2, lazy: countMatches},

	{name: "isUndefined", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, UndefinedKind) }},
	{name: "isError", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, ErrorKind) }},
	{name: "isBoolean", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, BoolKind) }},
	{name: "isInteger", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, IntKind) }},
	{name: "isReal", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, RealKind) }},
	{name: "isString", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, StringKind) }},
	{name: "isList", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, ListKind) }},
	{name: "isClassAd", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, AdKind) }},
	{name: "isAbsTime", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, AbsTimeKind) }},
	{name: "isRelTime", min: 1, max: 1, lenient: func(_ *evaluator, a []Value) Value { return is(a, RelTimeKind) }},

	{name: "bool", min: 1, max: 1, strict: toBool},
	{name: "int", min: 1, max: 1, strict: func(_ *evaluator, a []Value) Value { return rounded(a[0], math.Trunc) }},
	{name: "real", min: 1, max: 1, strict: func(_ *evaluator, a []Value) Value { return toReal(a[0]) }},
	{name: "floor", min: 1, max: 1, defined: true, strict: func(_ *evaluator, a []Value) Value { return rounded(a[0], math.Floor) }},
	{name: "ceiling", min: 1, max: 1, defined: true, strict: ceiling},
	{name: "ceil", min: 1, max: 1, defined: true, strict: ceiling},
	{name: "round", min: 1, max: 1, defined: true, strict: func(_ *evaluator, a []Value) Value { return rounded(a[0], math.RoundToEven) }},
	{name: "pow", min: 2, max: 2, defined: true, strict: pow},
	{name: "quantize", min: 2, max: 2, borrows: true, defined: true, strict: quantize},
	{name: "random", max: 1, defined: true, strict: random, volatile: true},

	{name: "size", min: 1, max: 1, borrows: true, strict: size},
	{name: "sum", min: 1, max: 1, borrows: true, strict: func(ev *evaluator, a []Value) Value { return ev.tallyList(a[0], tally.sum) }},
	{name: "avg", min: 1, max: 1, borrows: true, strict: func(ev *evaluator, a []Value) Value { return ev.tallyList(a[0], tally.average) }},
	{name: "min", min: 1, max: 1, borrows: true, strict: func(ev *evaluator, a []Value) Value { return ev.tallyList(a[0], tally.least) }},
	{name: "max", min: 1, max: 1, borrows: true, strict: func(ev *evaluator, a []Value) Value { return ev.tallyList(a[0], tally.greatest) }},
	{name: "member", min: 2, max: 2, borrows: true, lenient: func(ev *evaluator, a []Value) Value { return ev.member(opEqual, a[0], a[1]) }},
	{name: "identicalMember", min: 2, max: 2, borrows: true, lenient: func(ev *evaluator, a []Value) Value { return ev.member(opIs, a[0], a[1]) }},
	{name: "anyCompare", min: 3, max: 3, borrows: true, lenient: func(ev *evaluator, a []Value) Value { return ev.compareEach(a, true) }},
	{name: "allCompare", min: 3, max: 3, borrows: true, lenient: func(ev *evaluator, a []Value) Value { return ev.compareEach(a, false) }},

	{name: "string", min: 1, max: 1, strict: strcat},
	{name: "strcat", max: many, lenient: strcat},
	{name: "join", max: many, lenient: join},
	{name: "substr", min: 2, max: 3, lenient: substr},
	{name: "toUpper", min: 1, max: 1, strict: func(ev *evaluator, a []Value) Value { return ev.recase(a[0], upper) }},
	{name: "toLower", min: 1, max: 1, strict: func(ev *evaluator, a []Value) Value { return ev.recase(a[0], lower) }},
	{name: "strcmp", min: 2, max: 2, lenient: strcmp},
	{name: "stricmp", min: 2, max: 2, lenient: stricmp},
	{name: "split", min: 1, max: 2, strings: true, defined: true, strict: split},
	{name: "splitUserName", min: 1, max: 1, strings: true, defined: true, strict: splitUserName},
	{name: "splitSlotName", min: 1, max: 1, strings: true, defined: true, strict: splitSlotName},

	{name: "versioncmp", min: 2, max: 2, lenient: versioncmp},
	{name: "versionEQ", min: 2, max: 2, lenient: func(ev *evaluator, a []Value) Value { return ev.versionIs(opEqual, a) }},
	{name: "versionLT", min: 2, max: 2, lenient: func(ev *evaluator, a []Value) Value { return ev.versionIs(opLess, a) }},
	{name: "versionLE", min: 2, max: 2, lenient: func(ev *evaluator, a []Value) Value { return ev.versionIs(opLessOrEqual, a) }},
	{name: "versionGT", min: 2, max: 2, lenient: func(ev *evaluator, a []Value) Value { return ev.versionIs(opGreater, a) }},
	{name: "versionGE", min: 2, max: 2, lenient: func(ev *evaluator, a []Value) Value { return ev.versionIs(opGreaterOrEqual, a) }},
	{name: "version_in_range", min: 3, max: 3, lenient: versionInRange},

	{name: "stringListSize", min: 1, max: 2, strings: true, defined: true, strict: stringListSize},
	{name: "stringListSum", min: 1, max: 2, strings: true, defined: true, strict: stringListSum},
	{name: "stringListAvg", min: 1, max: 2, strings: true, defined: true, strict: stringListAvg},
	{name: "stringListMin", min: 1, max: 2, strings: true, defined: true, strict: func(ev *evaluator, a []Value) Value { return ev.tallyText(a, tally.least) }},
	{name: "stringListMax", min: 1, max: 2, strings: true, defined: true, strict: func(ev *evaluator, a []Value) Value { return ev.tallyText(a, tally.greatest) }},
	{name: "stringListMember", min: 2, max: 3, strings: true, lenient: func(ev *evaluator, a []Value) Value { return ev.listed(a, matchCase) }},
	{name: "stringListIMember", min: 2, max: 3, strings: true, lenient: func(ev *evaluator, a []Value) Value { return ev.listed(a, ignoreCase) }},
	{name: "stringListSubsetMatch", min: 2, max: 3, strings: true, lenient: func(ev *evaluator, a []Value) Value { return ev.subset(a, matchCase) }},
	{name: "stringListISubsetMatch", min: 2, max: 3, strings: true, lenient: func(ev *evaluator, a []Value) Value { return ev.subset(a, ignoreCase) }},
	{name: "stringListsIntersect", min: 2, max: 3, strict: stringListsIntersect},

	{name: "regexp", min: 2, max: 3, strict: regexpMatch},
	{name: "regexpMember", min: 2, max: 3, borrows: true, strict: regexpMember},
	{name: "stringList_regexpMember", min: 2, max: 4, strings: true, defined: true, strict: stringListRegexpMember},
	{name: "regexps", min: 3, max: 4, strict: func(ev *evaluator, a []Value) Value { return ev.substitute(a, 0) }},
	{name: "replace", min: 3, max: 4, strict: func(ev *evaluator, a []Value) Value { return ev.substitute(a, fullText) }},
	{name: "replaceAll", min: 3, max: 4, strict: func(ev *evaluator, a []Value) Value { return ev.substitute(a, fullText|everyMatch) }},

	{name: "time", strict: func(ev *evaluator, _ []Value) Value { return Int(ev.now().Unix()) }, volatile: true},
	{name: "absTime", max: 2, defined: true, strict: toAbsTime},
	{name: "relTime", min: 1, max: 1, strict: toRelTime},
	{name: "formatTime", max: 2, defined: true, strict: formatTime},
	{name: "interval", min: 1, max: 1, defined: true, strict: interval},

	{name: "envV1ToV2", min: 1, max: 1, strings: true, strict: envV1ToV2},
	{name: "mergeEnvironment", max: many, strings: true, lenient: mergeEnvironment},
	{name: "userHome", min: 1, max: 2, lenient: userHome},
	{name: "userMap", min: 2, max: 4, lenient: userMap},
}

func is(args []Value, kind Kind) Value { return Bool(args[0].Kind() == kind) }

func newCall(spelling string, args []*Expr) *Expr {
	row := max(0, slices.IndexFunc(functions, func(f function) bool { return equalFold(f.name, spelling) }))
	f := &functions[row]
	if v, ok := timeLiteral(f.name, args); ok {
		return &Expr{value: v}
	}
	e := newNode(callForm, args...)
	e.value, e.function = String(spelling), uint8(row)
	readsClock := len(args) == 0 && (f.name == "absTime" || f.name == "formatTime")
	e.volatile = e.volatile || f.volatile || readsClock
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
	base, lent := len(ev.args), ev.lent
	for _, arg := range e.args {
		var v Value
		if f.borrows && arg.form == listForm && arg.value.IsUndefined() && ev.lent < len(ev.lists) && ev.spend(1) {
			ev.lists[ev.lent] = list{exprs: arg.args, at: at}
			v = listValue(&ev.lists[ev.lent])
			ev.lent++
		} else {
			v = ev.eval(arg, at)
		}
		ev.args = append(ev.args, v)
	}
	result := f.apply(ev, ev.args[base:])
	clear(ev.args[base:])
	clear(ev.lists[lent:ev.lent])
	ev.args, ev.lent = ev.args[:base], lent
	return result
}

func (f *function) apply(ev *evaluator, args []Value) Value {
	var undefined, wrong bool
	for _, v := range args {
		switch v.Kind() {
		case StringKind:
			ev.spend(len(v.text()) / bytesPerStep) // pays for one pass over it
		case UndefinedKind:
			undefined, wrong = true, wrong || f.defined
		default:
			wrong = wrong || f.strings || v.isError() && f.strict != nil
		}
	}
	switch {
	case wrong || ev.steps < 0:
		return Error()
	case f.lenient != nil:
		return f.lenient(ev, args)
	case undefined:
		return Undefined()
	}
	return f.strict(ev, args)
}

func anyIs(args []Value, kind Kind) bool {
	return slices.ContainsFunc(args, func(v Value) bool { return v.Kind() == kind })
}

func allAre(args []Value, kind Kind) bool {
	return !slices.ContainsFunc(args, func(v Value) bool { return v.Kind() != kind })
}

// optional returns the string at args[i], if there is one.
func optional(args []Value, i int, otherwise string) string {
	if i < len(args) && args[i].Kind() == StringKind {
		return args[i].text()
	}
	return otherwise
}
