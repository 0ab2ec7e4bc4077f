package macro

import (
	"errors"
	"strconv"
)

var errNoExpressions = errors.New("ClassAd expressions are not supported here yet")

func (e *expansion) integer(argument string) (int64, error) {
	x, err := e.real(argument)
	return int64(x), err
}

func (e *expansion) real(argument string) (float64, error) {
	text, err := e.operand(argument)
	if err != nil {
		return 0, err
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errNoExpressions
	}
	return x, nil
}

func (e *expansion) formatAny(string) (string, error) { return "", errNoExpressions }

func evaluateString(text string) string { return unquote(text) }
