package classad

import (
	"iter"
	"slices"
)

// An Expr is a parsed expression. It is immutable, so ads and goroutines share it freely.
// A nil *Expr stands for an absent attribute, and evaluates to undefined.
type Expr struct {
	form     form
	operator operator // of a unary node
	function uint8    // of a call: its row in the table of functions
	volatile bool
	loose    bool // of a default: written "? :", which binds as loosely as a conditional
	nesting  uint16
	// value is a literal's, or a constant list's, or a nested ad. Other nodes keep a string
	// here: the spelling of a name, or the operators of a chain, one a byte.
	value Value
	name  Name
	args  []*Expr
}

// A form is a kind of node.
type form uint8

const (
	literalForm     form = iota
	nameForm             // Memory
	myForm               // MY.Memory
	targetForm           // TARGET.Memory
	rootForm             // .Memory
	selectForm           // args[0].Memory
	subscriptForm        // args[0][args[1]]
	parenForm            // (args[0])
	unaryForm            // -args[0]
	chainForm            // args[0] + args[1] - args[2]: operators of one precedence, held flat
	andForm              // a chain of &&
	orForm               // a chain of ||
	defaultForm          // args[0] ?: args[1]
	conditionalForm      // args[0] ? args[1] : args[2]
	callForm             // f(args...)
	listForm             // {args...}
	recordForm           // [a = 1]
)

// newNode returns an inner node. A chain is as deep as its operands, and all else is one deeper.
func newNode(f form, args ...*Expr) *Expr {
	e := withRoomFor(len(args))
	e.form, e.args = f, append(e.args, args...)
	for _, arg := range args {
		e.include(arg)
	}
	if f != chainForm && f != andForm && f != orForm {
		e.nesting++
	}
	return e
}

// withRoomFor returns a node with no arguments yet. Most have one or two, which share its allocation.
func withRoomFor(args int) *Expr {
	if args == 0 || args > 2 {
		return new(Expr)
	}
	small := new(struct {
		Expr
		room [2]*Expr
	})
	small.args = small.room[:0]
	return &small.Expr
}

func (e *Expr) include(part *Expr) {
	e.volatile = e.volatile || part.volatile
	e.nesting = max(e.nesting, part.nesting)
}

func newList(items []*Expr) *Expr {
	e := newNode(listForm, items...)
	values := make([]Value, len(items))
	for i, item := range items {
		var ok bool
		if values[i], ok = item.Constant(); !ok {
			return e
		}
	}
	e.value = listValue(&list{values: values})
	return e
}

func newRecord(ad *Ad) *Expr {
	e := &Expr{form: recordForm, value: recordValue(&record{scope: ad})}
	for a := range ad.all() {
		e.include(a.expr)
	}
	e.nesting++
	return e
}

// Literal returns an expression that has the given value.
func Literal(v Value) *Expr {
	switch v.Kind() {
	case ListKind:
		items := make([]*Expr, len(v.list().values))
		for i, item := range v.list().values {
			items[i] = Literal(item)
		}
		return newList(items)
	case AdKind:
		return newRecord(v.record().ad())
	default:
		return &Expr{value: v}
	}
}

// Constant returns the value of a literal, such as -1 or "a", or of a list of literals.
func (e *Expr) Constant() (Value, bool) {
	if e != nil && (e.form == literalForm || e.form == listForm && e.value.Kind() == ListKind) {
		return e.value, true
	}
	return Value{}, false
}

// Operands takes apart an expression that is a chain of && or of ||, or is two operands with another binary operator
// than ?: between them. It looks through parentheses. The operator is spelled as [Expr.String] has it, so "is" comes
// as "=?=". For any other expression, such as a + b - c, it is "".
func (e *Expr) Operands() (operator string, operands []*Expr) {
	if e = e.unwrapped(); e != nil && (e.form == andForm || e.form == orForm || e.form == chainForm && len(e.args) == 2) {
		return operators[e.operatorBefore(1)].text, slices.Clone(e.args)
	}
	return "", nil
}

// Reference returns the attribute that the expression is, if it is no more than a name, with or without MY, TARGET or parentheses.
// CurrentTime and the names of whole ads, such as TARGET alone, are no attributes.
func (e *Expr) Reference() (Reference, bool) {
	if e = e.unwrapped(); e == nil || e.volatile || e.form != nameForm && e.form != myForm && e.form != targetForm {
		return Reference{}, false
	}
	prefix, spelling, _ := e.reference(nil)
	return Reference{e.name, spelling, prefix}, true
}

func (e *Expr) unwrapped() *Expr {
	for e != nil && e.form == parenForm {
		e = e.args[0]
	}
	return e
}

// Volatile reports whether the value can change while every attribute that [Expr.References] lists
// stays the same: the expression reads the clock, draws a random number, or computes which
// attribute to read. It does not follow references.
func (e *Expr) Volatile() bool { return e != nil && e.volatile }

// spelling returns the name in a reference, a selection or a call, as it was written.
func (e *Expr) spelling() string { return e.value.text()[e.prefixLen():] }

func (e *Expr) prefixLen() int {
	switch e.form {
	case myForm:
		return len("MY.")
	case targetForm:
		return len("TARGET.")
	default:
		return 0
	}
}

// operatorBefore returns the operator of a chain that precedes args[i].
func (e *Expr) operatorBefore(i int) operator { return operator(e.value.text()[i-1]) }

// A Prefix tells which ad a [Reference] names.
type Prefix uint8

// The prefixes of a reference.
const (
	Unscoped Prefix = iota // MY if that has the attribute, otherwise TARGET
	My
	Target
)

// A Reference is the use of an attribute in an expression.
type Reference struct {
	Name     Name
	Spelling string // without the prefix
	Scope    Prefix
}

// References yields the attributes that the expression itself mentions, from left to right and
// once for each mention. Names that a nested ad binds are left out.
func (e *Expr) References() iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		if e != nil {
			e.references(nil, yield)
		}
	}
}

func (e *Expr) references(inside *record, yield func(Reference) bool) bool {
	if prefix, spelling, ok := e.reference(inside); ok {
		name := e.name
		if name == (Name{}) {
			name = NameOf(spelling)
		}
		return yield(Reference{name, spelling, prefix})
	}
	if e.form == recordForm {
		inside = &record{scope: e.value.record().scope, outer: place{inside: inside}}
		for a := range inside.ad().all() {
			if !a.expr.references(inside, yield) {
				return false
			}
		}
	}
	for _, arg := range e.args {
		if !arg.references(inside, yield) {
			return false
		}
	}
	return true
}

// reference tells whether the node names an attribute outside the nested ads that it is in.
func (e *Expr) reference(inside *record) (prefix Prefix, spelling string, ok bool) {
	switch e.form {
	case nameForm:
		for ; inside != nil; inside = inside.outer.inside {
			if inside.scope.Lookup(e.name) != nil {
				return 0, "", false
			}
		}
		return Unscoped, e.spelling(), true
	case myForm, rootForm:
		return My, e.spelling(), true
	case targetForm:
		return Target, e.spelling(), true
	case selectForm:
		prefix, ok = e.args[0].wholeAd()
		return prefix, e.spelling(), ok
	case subscriptForm:
		key, _ := e.args[1].Constant()
		spelling, isString := key.AsString()
		prefix, ok = e.args[0].wholeAd()
		return prefix, spelling, ok && isString
	default:
		return 0, "", false
	}
}

// wholeAd tells whether the node is one of the names that stand for an ad.
func (e *Expr) wholeAd() (Prefix, bool) {
	if e.form != nameForm {
		return 0, false
	}
	switch e.name.String() {
	case "my", "self", "parent", "root", "toplevel":
		return My, true
	case "target", "other":
		return Target, true
	}
	return 0, false
}

// String returns the expression on one line in the new syntax. [Parse] reads it back exactly,
// whatever bytes its strings hold and however many digits its reals need.
func (e *Expr) String() string { return exactStyle.text(e) }

// Append appends the text of [Expr.String] to dst.
func (e *Expr) Append(dst []byte) []byte { return exactStyle.appendExpr(dst, e) }

// OldString returns the expression as condor_q -long prints it.
func (e *Expr) OldString() string { return oldStyle.text(e) }

// AppendOld appends the text of [Expr.OldString] to dst.
func (e *Expr) AppendOld(dst []byte) []byte { return oldStyle.appendExpr(dst, e) }
