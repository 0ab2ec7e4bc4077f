package classad

import (
	"cmp"
	"math"
)

type operator uint8

const (
	noOperator operator = iota
	opOr
	opAnd
	opBitOr
	opBitXor
	opBitAnd
	opIs
	opIsnt
	opEqual
	opNotEqual
	opLess
	opLessOrEqual
	opGreater
	opGreaterOrEqual
	opShiftLeft
	opShiftRight
	opShiftRightUnsigned
	opAdd
	opSubtract
	opMultiply
	opDivide
	opRemainder
	opNot
	opComplement
)

// operators gives each operator its text and, if it is binary, its precedence.
var operators = [...]struct {
	text       string
	precedence int
}{
	opOr: {"||", 1}, opAnd: {"&&", 2}, opBitOr: {"|", 3}, opBitXor: {"^", 4}, opBitAnd: {"&", 5},
	opIs: {"=?=", 6}, opIsnt: {"=!=", 6}, opEqual: {"==", 6}, opNotEqual: {"!=", 6},
	opLess: {"<", 7}, opLessOrEqual: {"<=", 7}, opGreater: {">", 7}, opGreaterOrEqual: {">=", 7},
	opShiftLeft: {"<<", 8}, opShiftRight: {">>", 8}, opShiftRightUnsigned: {">>>", 8},
	opAdd: {"+", 9}, opSubtract: {"-", 9},
	opMultiply: {"*", 10}, opDivide: {"/", 10}, opRemainder: {"%", 10},
	opNot: {"!", 0}, opComplement: {"~", 0},
}

func (op operator) unary(v Value) Value {
	switch kind := v.Kind(); {
	case kind == UndefinedKind:
		return v
	case op == opNot && v.isNumber():
		return Bool(!v.IsTrue())
	case op == opComplement && kind == IntKind:
		return Int(^v.number)
	case op == opAdd && (kind == IntKind || kind == RealKind || kind == RelTimeKind):
		return v
	case op == opSubtract && kind == IntKind:
		return Int(-v.number)
	case op == opSubtract && kind == RealKind:
		return Real(-v.float())
	case op == opSubtract && kind == RelTimeKind:
		return relTime(-v.float())
	}
	return Error()
}

// binary applies any operator that needs both its operands.
func (op operator) binary(a, b Value) Value {
	switch {
	case op == opIs || op == opIsnt:
		if a.Kind() == b.Kind() && a.isComposite() {
			return Error()
		}
		return Bool(identical(a, b) == (op == opIs))
	case a.isError() || b.isError():
		return Error()
	case a.IsUndefined() || b.IsUndefined():
		return Undefined()
	case opEqual <= op && op <= opGreaterOrEqual:
		return op.compare(a, b)
	case op >= opAdd:
		return op.arithmetic(a, b)
	case a.Kind() == IntKind && b.Kind() == IntKind:
		return Int(op.bitwise(a.number, b.number))
	}
	return Error()
}

func identical(a, b Value) bool {
	switch {
	case a.head != b.head:
		return false
	case a.Kind() == StringKind:
		return a.text() == b.text()
	case a.Kind() == RealKind || a.Kind() == RelTimeKind:
		return a.float() == b.float()
	}
	return a.number == b.number
}

func (op operator) compare(a, b Value) Value {
	switch {
	case a.Kind() == StringKind && b.Kind() == StringKind:
		if op == opEqual || op == opNotEqual {
			return Bool(equalFold(a.text(), b.text()) == (op == opEqual))
		}
		return Bool(holds(op, compareFold(a.text(), b.text()), 0))
	case a.isNumber() && b.isNumber():
		if a.Kind() != RealKind && b.Kind() != RealKind {
			return Bool(holds(op, a.number, b.number))
		}
		x, _ := a.AsReal()
		y, _ := b.AsReal()
		return Bool(holds(op, x, y))
	case a.Kind() == AbsTimeKind && b.Kind() == AbsTimeKind:
		return Bool(holds(op, a.number, b.number))
	case a.Kind() == RelTimeKind && b.Kind() == RelTimeKind:
		return Bool(holds(op, a.float(), b.float()))
	}
	return Error()
}

func holds[T cmp.Ordered](comparison operator, a, b T) bool {
	switch comparison {
	case opEqual:
		return a == b
	case opNotEqual:
		return a != b
	case opLess:
		return a < b
	case opLessOrEqual:
		return a <= b
	case opGreater:
		return a > b
	default:
		return a >= b
	}
}

func (op operator) bitwise(a, b int64) int64 {
	switch op {
	case opBitOr:
		return a | b
	case opBitXor:
		return a ^ b
	case opBitAnd:
		return a & b
	case opShiftLeft:
		return a << (b & 63)
	case opShiftRight:
		return a >> (b & 63)
	default:
		return int64(uint64(a) >> (b & 63))
	}
}

func (op operator) arithmetic(a, b Value) Value {
	switch {
	case !a.isNumber() || !b.isNumber():
		return op.timeArithmetic(a, b)
	case a.Kind() == RealKind || b.Kind() == RealKind:
		x, _ := a.AsReal()
		y, _ := b.AsReal()
		if op == opRemainder {
			return Error()
		}
		result := calculate(op, x, y)
		if math.IsInf(result, 1) {
			return Error()
		}
		return Real(result)
	case b.number == 0 && (op == opDivide || op == opRemainder):
		return Error()
	case op == opRemainder:
		return Int(a.number % b.number)
	}
	return Int(calculate(op, a.number, b.number))
}

func calculate[T int64 | float64](op operator, a, b T) T {
	switch op {
	case opAdd:
		return a + b
	case opSubtract:
		return a - b
	case opMultiply:
		return a * b
	default:
		return a / b
	}
}

func (op operator) timeArithmetic(a, b Value) Value {
	if (op == opAdd && b.Kind() == AbsTimeKind) || (op == opMultiply && b.Kind() == RelTimeKind) {
		a, b = b, a
	}
	additive := op == opAdd || op == opSubtract
	switch {
	case a.Kind() == AbsTimeKind && b.Kind() == RelTimeKind && additive:
		return absTime(calculate(op, a.number, truncate(b.float())), a.head.zone)
	case a.Kind() == AbsTimeKind && b.Kind() == AbsTimeKind && op == opSubtract:
		return relTime(float64(a.number - b.number))
	case a.Kind() == RelTimeKind && b.Kind() == RelTimeKind && additive:
		return span(calculate(op, a.float(), b.float()))
	case a.Kind() == RelTimeKind && b.isNumber() && b.Kind() != BoolKind && (op == opMultiply || op == opDivide):
		factor, _ := b.AsReal()
		return span(math.Trunc(calculate(op, a.float(), factor)))
	}
	return Error()
}

// span returns a relative time, or error for one too long to write down.
func span(seconds float64) Value {
	if !(math.Abs(seconds) < math.MaxInt64) {
		return Error()
	}
	return relTime(seconds)
}
