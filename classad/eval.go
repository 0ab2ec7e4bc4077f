package classad

import (
	"io"
	"sync"
	"time"
)

const (
	maxSteps = 1_000_000
	// maxDepth bounds the stack: it is the nesting of all the attributes that are being evaluated, added up.
	maxDepth = 10 * maxNesting
	// Work on long strings counts towards maxSteps: copying and comparing at one rate, parsing and printing at another.
	bytesPerStep     = 64
	bytesPerSlowStep = 8
	visitsPerStep    = 256 // in the search for a circular reference
)

// An Env is what an expression is evaluated against. Any field may be left out.
type Env struct {
	My, Target Scope
	// Now is what time() and CurrentTime report, and its location is the local time zone.
	// The zero value stands for the system's clock.
	Now time.Time
	// Debug receives a line for each step of evaluating the argument of debug().
	Debug io.Writer
	// UserMap answers userMap(): the comma-separated groups that a map set gives to a user.
	UserMap func(mapSet, user string) (groups string, ok bool)
	// MaxSteps, if positive, lowers the limit on the work of one evaluation.
	MaxSteps int
}

// Eval returns the value of an expression within one ad, which may be nil.
func Eval(e *Expr, my Scope) Value { return Env{My: my}.Eval(e) }

// Eval returns the value of an expression that belongs to My. An evaluation that passes
// a limit gives error, whatever the expression does with errors.
func (env Env) Eval(e *Expr) Value {
	if v, ok := e.Constant(); ok || e == nil {
		return v
	}
	ev := evaluators.Get().(*evaluator)
	if ev.env, ev.steps = env, maxSteps; env.MaxSteps > 0 {
		ev.steps = min(env.MaxSteps, maxSteps)
	}
	v := ev.follow(e, place{})
	if v.isComposite() {
		v = ev.settle(v)
	}
	if ev.steps < 0 {
		v = Error()
	}
	ev.env = Env{}
	evaluators.Put(ev)
	return v
}

// Attr returns the value of an attribute of My.
func (env Env) Attr(name Name) Value {
	if env.My == nil {
		return Undefined()
	}
	return env.Eval(env.My.Lookup(name))
}

var evaluators = sync.Pool{New: func() any { return new(evaluator) }}

// An evaluator is the state of one evaluation. Its stacks are kept for the next.
type evaluator struct {
	env     Env
	steps   int // left; once negative, every node gives error
	depth   int
	active  []visit // the attributes that are being evaluated
	args    []Value // the arguments of the calls that are in progress
	lists   [4]list // for those of them that a function only borrows
	lent    int     // how many are in use
	tracing bool
}

// A place is where an expression was written, which decides what its names mean.
type place struct {
	inside  *record // the innermost nested ad, if any
	swapped bool    // within the target, where MY and TARGET trade meanings
}

type visit struct {
	expr *Expr
	at   place
}

// spend takes steps from the budget, and reports whether they were there.
func (ev *evaluator) spend(steps int) bool {
	ev.steps -= steps
	return ev.steps >= 0
}

// abort ends the whole evaluation.
func (ev *evaluator) abort() { ev.steps = -1 }

func (ev *evaluator) now() time.Time {
	if ev.env.Now.IsZero() {
		ev.env.Now = time.Now()
	}
	return ev.env.Now
}

// enter notes that an expression is being evaluated, unless it already is. If so, leave must follow.
func (ev *evaluator) enter(e *Expr, at place) bool {
	for _, v := range ev.active {
		if v.expr == e && v.at.same(at) {
			return false
		}
	}
	if ev.depth+int(e.nesting) >= maxDepth {
		ev.abort()
		return false
	}
	ev.spend(len(ev.active) / visitsPerStep)
	ev.depth += int(e.nesting) + 1
	ev.active = append(ev.active, visit{e, at})
	return true
}

func (ev *evaluator) leave() {
	last := &ev.active[len(ev.active)-1]
	ev.depth -= int(last.expr.nesting) + 1
	*last = visit{}
	ev.active = ev.active[:len(ev.active)-1]
}

func (p place) same(q place) bool {
	if p.inside == nil || q.inside == nil {
		return p == q
	}
	return p.swapped == q.swapped && p.inside.ad() == q.inside.ad()
}

// follow evaluates the expression that a reference has led to. A circular one is error.
func (ev *evaluator) follow(e *Expr, at place) Value {
	switch {
	case e == nil:
		return Undefined()
	case e.form == literalForm:
		return e.value
	case !ev.enter(e, at):
		return Error()
	}
	v := ev.eval(e, at)
	ev.leave()
	return v
}

func (ev *evaluator) eval(e *Expr, at place) Value {
	if !ev.spend(1) {
		return Error()
	}
	switch e.form {
	case literalForm:
		return e.value
	case nameForm, myForm, targetForm, rootForm, selectForm:
		if ev.tracing {
			return ev.trace(e, ev.reference(e, at))
		}
		return ev.reference(e, at)
	case subscriptForm:
		return ev.subscript(ev.eval(e.args[0], at), ev.eval(e.args[1], at))
	case parenForm:
		return ev.eval(e.args[0], at)
	case unaryForm:
		return e.operator.unary(ev.eval(e.args[0], at))
	case chainForm:
		return ev.chain(e, at)
	case andForm, orForm:
		return ev.logical(e.args, at, e.form == orForm)
	case defaultForm:
		if v := ev.eval(e.args[0], at); !v.IsUndefined() {
			return v
		}
		return ev.eval(e.args[1], at)
	case conditionalForm:
		return ev.conditional(e.args, at)
	case callForm:
		if ev.tracing {
			return ev.trace(e, ev.call(e, at))
		}
		return ev.call(e, at)
	case listForm:
		if v, ok := e.Constant(); ok {
			return v
		}
		return listValue(&list{exprs: e.args, at: at})
	default:
		return recordValue(&record{scope: e.value.record().scope, outer: at})
	}
}

func (ev *evaluator) chain(e *Expr, at place) Value {
	v := ev.eval(e.args[0], at)
	for i := 1; i < len(e.args); i++ {
		v = ev.binary(e.operatorBefore(i), v, ev.eval(e.args[i], at))
	}
	return v
}

func (ev *evaluator) binary(op operator, a, b Value) Value {
	if a.Kind() == StringKind && b.Kind() == StringKind {
		ev.spend(int(min(a.number, b.number) / bytesPerStep))
	}
	return op.binary(a, b)
}

// logical evaluates operands until one is an error or has the truth value that decides the chain.
func (ev *evaluator) logical(operands []*Expr, at place, decisive bool) Value {
	result := Bool(!decisive)
	for _, operand := range operands {
		v := ev.eval(operand, at)
		switch b, ok := v.AsBool(); {
		case v.IsUndefined():
			result = v
		case !ok:
			return Error()
		case b == decisive:
			return Bool(decisive)
		}
	}
	return result
}

func (ev *evaluator) conditional(args []*Expr, at place) Value {
	condition := ev.eval(args[0], at)
	switch b, ok := condition.AsBool(); {
	case b:
		return ev.eval(args[1], at)
	case ok:
		return ev.eval(args[2], at)
	case condition.IsUndefined():
		return condition
	}
	return Error()
}

// item returns the value of an element of a list.
func (ev *evaluator) item(l *list, i int) Value {
	if !ev.spend(1) {
		return Error()
	}
	if l.values != nil {
		return l.values[i]
	}
	return ev.follow(l.exprs[i], l.at)
}

// weigh pays for the size of a value that goes into a list. Otherwise a list could mention
// one large value many times, and be too long to print.
func (ev *evaluator) weigh(v Value) Value {
	if ev.steps >= 0 && (v.Kind() == StringKind || v.isComposite()) {
		ev.spend(len(ev.textOf(v)) / bytesPerStep)
	}
	return v
}

// settle makes a result independent of the ads that it came from, which may change afterwards.
func (ev *evaluator) settle(v Value) Value {
	switch {
	case v.Kind() == AdKind && v.record().top:
		return Record(v.record().ad())
	case v.Kind() != ListKind:
		return v
	}
	l := v.list()
	if !ev.spend(l.len()) {
		return Error()
	}
	values := make([]Value, l.len())
	for i := range values {
		if values[i] = ev.settleItem(l, i); values[i].Kind() != ListKind {
			ev.weigh(values[i])
		}
	}
	return listValue(&list{exprs: l.exprs, values: values})
}

func (ev *evaluator) settleItem(l *list, i int) Value {
	if l.values != nil {
		return ev.settle(l.values[i])
	}
	if !ev.enter(l.exprs[i], l.at) { // the list contains itself
		return Error()
	}
	defer ev.leave()
	return ev.settle(ev.eval(l.exprs[i], l.at))
}
