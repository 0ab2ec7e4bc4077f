package classad

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

func toBool(_ *evaluator, args []Value) Value {
	switch v := args[0]; v.Kind() {
	case StringKind:
		if _, _, keyword := classify(v.text()); keyword.Kind() == BoolKind {
			return keyword
		}
		return Undefined()
	case RelTimeKind:
		return Bool(v.float() != 0)
	default:
		if b, ok := v.AsBool(); ok {
			return Bool(b)
		}
		return Error()
	}
}

// toNumber gives an integer, a real or error.
func toNumber(v Value) Value {
	switch v.Kind() {
	case BoolKind, IntKind, AbsTimeKind:
		return Int(v.number)
	case RealKind, RelTimeKind:
		return Real(v.float())
	case StringKind:
		return leadingNumber(v.text())
	default:
		return Error()
	}
}

func toReal(v Value) Value {
	if f, ok := toNumber(v).AsReal(); ok {
		return Real(f)
	}
	return Error()
}

// leadingNumber reads as much of a number as C's strtod would, but keeps every digit of an integer.
func leadingNumber(s string) Value {
	s = s[skip(s, 0, isSpace):]
	start := 0
	if strings.HasPrefix(s, "+") || strings.HasPrefix(s, "-") {
		start = 1
	}
	whole := skip(s, start, isDigit)
	end := whole
	if strings.HasPrefix(s[end:], ".") {
		end = skip(s, end+1, isDigit)
	}
	number := s[:skipExponent(s, end)]
	switch word := s[start:min(start+3, len(s))]; {
	case equalFold(word, "nan"):
		return Real(math.NaN())
	case equalFold(word, "inf"):
		number = s[:start+3]
	case len(word) == 3 && equalFold(word[:2], "0x") && isHexDigit(word[2]):
		number = s[:skip(s, start+2, isHexDigit)] + "p0"
	case whole == start && end <= whole+1:
		return Error()
	case len(number) == whole:
		if i, err := strconv.ParseInt(number, 10, 64); err == nil {
			return Int(i)
		}
	}
	f, _ := strconv.ParseFloat(number, 64) // out of range, it is infinite
	return Real(f)
}

func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= lower(c) && lower(c) <= 'f' }

// rounded converts to an integer, or gives error where there is none.
func rounded(v Value, round func(float64) float64) Value {
	if v = toNumber(v); v.Kind() != RealKind {
		return v
	}
	if f := round(v.float()); math.MinInt64 <= f && f < math.MaxInt64 {
		return Int(int64(f))
	}
	return Error()
}

func ceiling(_ *evaluator, args []Value) Value { return rounded(args[0], math.Ceil) }

func pow(_ *evaluator, args []Value) Value {
	if !allAre(args, IntKind) || args[1].number < 0 {
		base, exponent := toReal(args[0]), toReal(args[1])
		if base.isError() || exponent.isError() {
			return Error()
		}
		return Real(power(base.float(), exponent.float()))
	}
	result := int64(1)
	for base, exponent := args[0].number, args[1].number; exponent > 0; base, exponent = base*base, exponent/2 {
		if exponent%2 == 1 {
			result *= base
		}
	}
	return Int(result)
}

func quantize(ev *evaluator, args []Value) Value {
	amount, unit := args[0], args[1]
	if toNumber(amount).isError() {
		return Error()
	}
	if unit.Kind() != ListKind {
		return roundUp(amount, unit)
	}
	choices := unit.list()
	unit = Int(0)
	for i := range choices.len() {
		unit = ev.item(choices, i)
		switch enough := opGreaterOrEqual.binary(toNumber(unit), toNumber(amount)); {
		case enough.isError():
			return enough
		case enough.IsTrue():
			return unit
		}
	}
	return roundUp(amount, unit)
}

// roundUp returns ceiling(amount / unit) * unit. A unit of zero changes nothing.
func roundUp(amount, unit Value) Value {
	x, step := toReal(amount), toReal(unit)
	switch {
	case step.isError():
		return step
	case math.Abs(step.float()) <= 1e-8:
		return amount
	case amount.Kind() != IntKind || unit.Kind() != IntKind:
		return Real(math.Ceil(x.float()/step.float()) * step.float())
	}
	quotient, remainder := amount.number/unit.number, amount.number%unit.number
	if remainder != 0 && (remainder > 0) == (unit.number > 0) {
		quotient++
	}
	return Int(quotient * unit.number)
}

func random(_ *evaluator, args []Value) Value {
	switch {
	case len(args) == 0:
		return Real(rand.Float64())
	case args[0].Kind() == IntKind && args[0].number > 0:
		return Int(rand.Int64N(args[0].number))
	case args[0].Kind() == RealKind && args[0].float() > 0:
		return Real(rand.Float64() * args[0].float())
	}
	return Error()
}
