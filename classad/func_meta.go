package classad

import (
	"fmt"
	"slices"
	"strings"
)

// The functions here work on expressions, not only on their values.

func evalText(ev *evaluator, args []*Expr, at place) Value {
	v := ev.eval(args[0], at)
	if v.IsUndefined() || v.isError() {
		return Error()
	}
	text := ev.textOf(v)
	if !ev.spend(len(text) / bytesPerSlowStep) {
		return Error()
	}
	e, err := Parse(text)
	if err != nil {
		return Error()
	}
	return ev.follow(e, at)
}

func debug(ev *evaluator, args []*Expr, at place) Value {
	if ev.env.Debug == nil || ev.tracing {
		return ev.eval(args[0], at)
	}
	ev.tracing = true
	v := ev.eval(args[0], at)
	if !args[0].traced() {
		ev.trace(args[0], v)
	}
	ev.tracing = false
	return v
}

// traced reports whether debug() reports the node wherever it occurs: a reference or a call.
func (e *Expr) traced() bool { return nameForm <= e.form && e.form <= selectForm || e.form == callForm }

// traceSteps is the price of a line of debug(), which keeps one evaluation from flooding a log.
const traceSteps = 100

func (ev *evaluator) trace(e *Expr, v Value) Value {
	if ev.spend(traceSteps) {
		n, _ := fmt.Fprintf(ev.env.Debug, "Classad debug: %s --> %v\n", e, v)
		ev.spend(n / bytesPerSlowStep)
	}
	return v
}

// definition returns the expression of the attribute that e names, if e is a reference.
func (ev *evaluator) definition(e *Expr, at place) (found *Expr, home place, isReference bool) {
	switch e.form {
	case nameForm, myForm, targetForm, rootForm:
		found, home = ev.resolve(e, at)
	case selectForm:
		if base := ev.eval(e.args[0], at); base.Kind() == AdKind {
			found, home = ev.outwards(e.name, base.record().within())
		}
	default:
		return nil, at, false
	}
	return found, home, true
}

// ownDefinition is definition for unparse() and unresolved(), where a bare name never means the target's.
func (ev *evaluator) ownDefinition(e *Expr, at place) (found *Expr, home place, isReference bool) {
	if e.form == nameForm {
		found, home = ev.outwards(e.name, at)
		return found, home, true
	}
	return ev.definition(e, at)
}

func unparse(ev *evaluator, args []*Expr, at place) Value {
	found, _, isReference := ev.ownDefinition(args[0], at)
	switch {
	case !isReference:
		return Error()
	case found == nil:
		return String("")
	}
	text := newStyle.appendExpr(nil, found)
	ev.spend(len(text) / bytesPerSlowStep)
	return String(string(text))
}

func unresolved(ev *evaluator, args []*Expr, at place) Value {
	found, home, isReference := ev.ownDefinition(args[0], at)
	switch {
	case !isReference:
		return Error()
	case found == nil:
		return Undefined()
	}
	names := ev.externalNames(found, home)
	if len(args) == 1 {
		return String(strings.Join(names, ","))
	}
	text, ok := ev.eval(args[1], at).AsString()
	if !ok {
		return Error()
	}
	return ev.matchAny(ev.compile(text, foldCase), slices.Values(names))
}

// externalNames lists, sorted, the names that an expression and the attributes that it uses
// leave to another ad.
func (ev *evaluator) externalNames(e *Expr, at place) (names []string) {
	followed, listed := map[Name]bool{}, map[Name]bool{}
	for pending := []*Expr{e}; len(pending) > 0; pending = pending[1:] {
		if !ev.spend(1 + len(pending[0].Append(nil))/bytesPerSlowStep) {
			return nil
		}
		for ref := range pending[0].References() {
			found, _ := ev.outwards(ref.Name, at)
			switch external := found == nil || ref.Scope == Target; {
			case external && !listed[ref.Name] && ref.Name.String() != currentTime:
				listed[ref.Name], names = true, append(names, ref.Spelling)
			case !external && !followed[ref.Name]:
				followed[ref.Name], pending = true, append(pending, found)
			}
		}
	}
	slices.SortFunc(names, compareFold)
	return names
}

// inEachContext evaluates args[0] inside each ad of the list args[1], and returns that list.
// If args[0] names an attribute, it is the attribute's expression that moves into each ad.
func (ev *evaluator) inEachContext(args []*Expr, at place, use func(Value)) Value {
	e := args[0]
	if found, _, _ := ev.definition(e, at); found != nil {
		e = found
	}
	contexts := ev.eval(args[1], at)
	if contexts.Kind() != ListKind {
		return contexts
	}
	for i := 0; i < contexts.list().len() && ev.steps >= 0; i++ {
		switch context := ev.item(contexts.list(), i); context.Kind() {
		case AdKind:
			r := *context.record()
			r.seesTarget = true
			use(ev.follow(e, r.within()))
		case UndefinedKind:
			use(context)
		default:
			use(Error())
		}
	}
	return contexts
}

func evalInEachContext(ev *evaluator, args []*Expr, at place) Value {
	var results []Value
	switch contexts := ev.inEachContext(args, at, func(v Value) { results = append(results, ev.weigh(v)) }); contexts.Kind() {
	case ListKind:
		return listValue(&list{values: results})
	case UndefinedKind:
		return contexts
	default:
		return Error()
	}
}

func countMatches(ev *evaluator, args []*Expr, at place) Value {
	var matches int64
	contexts := ev.inEachContext(args, at, func(v Value) {
		if v.IsTrue() {
			matches++
		}
	})
	if contexts.Kind() != ListKind && !contexts.IsUndefined() {
		return Error()
	}
	return Int(matches)
}
