package macro

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// Int returns the value of expanded text as an integer. The text may be
// a ClassAd expression on constants; a real is cut towards zero.
func Int(text string) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	value, err := number(text)
	if value.Kind() == classad.RealKind {
		if x, _ := value.AsReal(); math.IsNaN(x) || math.Abs(x) >= math.MaxInt64 {
			return 0, fmt.Errorf("%q does not fit in an integer", excerpt(text))
		}
	}
	n, _ := value.AsInt()
	return n, err
}

// Real is [Int] for a real number.
func Real(text string) (float64, error) {
	value, err := number(text)
	x, _ := value.AsReal()
	return x, err
}

func number(text string) (classad.Value, error) {
	value, err := evaluate(text)
	if _, ok := value.AsReal(); !ok && err == nil {
		err = fmt.Errorf("%q is not a number: it evaluates to %s", excerpt(text), excerpt(value.OldString()))
	}
	return value, err
}

// evaluate computes a ClassAd expression that has no ad to refer to.
func evaluate(text string) (classad.Value, error) {
	expr, err := classad.ParseOld(text)
	if err != nil {
		return classad.Value{}, fmt.Errorf("%q is not a valid expression: %w", excerpt(text), err)
	}
	return classad.Eval(expr, nil), nil
}

// evaluateString returns the string that text evaluates to, or else text itself.
func evaluateString(text string) string {
	value, _ := evaluate(text)
	if s, ok := value.AsString(); ok {
		return s
	}
	return text
}

func (e *expansion) formatAny(body string) (string, error) {
	text, err := e.operand(body)
	if err != nil || text == "" {
		return "", err
	}
	value, err := evaluate(text)
	if s, ok := value.AsString(); ok {
		return s, nil
	}
	return value.String(), err
}

func (e *expansion) integer(argument string) (int64, error) {
	text, err := e.operand(argument)
	if err != nil {
		return 0, err
	}
	return Int(text)
}

func (e *expansion) real(argument string) (float64, error) {
	text, err := e.operand(argument)
	if err != nil {
		return 0, err
	}
	return Real(text)
}

// Bool returns a value as true or false.
func Bool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes":
		return true, nil
	case "false", "f", "no":
		return false, nil
	}
	number, err := Real(text)
	if err != nil {
		return false, fmt.Errorf("%.60q is neither true nor false", text)
	}
	return number != 0, nil
}
