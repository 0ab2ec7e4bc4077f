package classad

func size(ev *evaluator, args []Value) Value {
	switch v := args[0]; v.Kind() {
	case StringKind:
		return Int(int64(len(v.text())))
	case ListKind:
		return Int(int64(v.list().len()))
	case AdKind:
		n := v.record().ad().Len()
		ev.spend(n)
		return Int(int64(n))
	default:
		return Error()
	}
}

// A tally sums up numbers. Its figures are real if any of the numbers was.
type tally struct {
	count           int64
	total, min, max Value
}

// add counts a value, and reports whether it was a number.
func (t *tally) add(v Value) bool {
	if !v.isNumber() {
		return false
	}
	if t.count++; t.count == 1 {
		t.total, t.min, t.max = v, v, v
		return true
	}
	t.total = opAdd.binary(t.total, v)
	if opLess.compare(v, t.min).IsTrue() {
		t.min = v
	}
	if opGreater.compare(v, t.max).IsTrue() {
		t.max = v
	}
	if t.min, t.max = toNumber(t.min), toNumber(t.max); t.total.Kind() != IntKind {
		t.min, t.max = toReal(t.min), toReal(t.max)
	}
	return true
}

func (t tally) least() Value    { return t.min }
func (t tally) greatest() Value { return t.max }

func (t tally) sum() Value {
	if t.count == 0 {
		return Int(0)
	}
	return t.total
}

func (t tally) average() Value {
	if t.count == 0 {
		return Int(0)
	}
	return opDivide.binary(t.total, Real(float64(t.count)))
}

func (ev *evaluator) tallyList(v Value, figure func(tally) Value) Value {
	if v.Kind() != ListKind {
		return Error()
	}
	var t tally
	for i := range v.list().len() {
		if item := ev.item(v.list(), i); !item.IsUndefined() && !t.add(item) {
			return Error()
		}
	}
	return figure(t)
}

func (ev *evaluator) member(op operator, wanted, in Value) Value {
	switch {
	case in.IsUndefined() || wanted.IsUndefined() && op == opEqual:
		return Undefined()
	case in.Kind() != ListKind || wanted.isComposite() || wanted.isError() && op == opEqual:
		return Error()
	}
	for i := range in.list().len() {
		if ev.binary(op, ev.item(in.list(), i), wanted).IsTrue() {
			return Bool(true)
		}
	}
	return Bool(false)
}

// compareEach is anyCompare() when decisive is true, and allCompare() when it is false.
func (ev *evaluator) compareEach(args []Value, decisive bool) Value {
	if args[0].IsUndefined() {
		return Undefined()
	}
	op, items := comparisonNamed(optional(args, 0, "")), args[1]
	switch {
	case op != noOperator && items.IsUndefined():
		return Undefined()
	case op == noOperator || items.Kind() != ListKind:
		return Error()
	}
	for i := range items.list().len() {
		switch v := ev.binary(op, ev.item(items.list(), i), args[2]); {
		case v.isError():
			return v
		case v.IsTrue() == decisive:
			return Bool(decisive)
		}
	}
	return Bool(!decisive)
}

func comparisonNamed(text string) operator {
	for op := opIs; op <= opGreaterOrEqual; op++ {
		if operators[op].text == text {
			return op
		}
	}
	_, op, _ := classify(text)
	return op
}
