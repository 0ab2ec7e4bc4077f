package macro

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// maxDraws bounds the one kind of result that cannot be remembered.
const maxDraws = 100_000

// A function computes $NAME(body). The references in the body have been expanded.
type function func(e *expansion, body string) (string, error)

func functionNamed(name string) function {
	switch name {
	case "INT":
		return (*expansion).formatInt
	case "REAL":
		return (*expansion).formatReal
	case "STRING":
		return (*expansion).formatString
	case "EVAL":
		return (*expansion).formatAny
	case "SUBSTR":
		return (*expansion).substring
	case "CHOICE":
		return (*expansion).choice
	case "RANDOM_CHOICE":
		return (*expansion).randomChoice
	case "RANDOM_INTEGER":
		return (*expansion).randomInteger
	case "BASENAME":
		return (*expansion).basename
	case "DIRNAME":
		name = "Fp"
	}
	if options, ok := strings.CutPrefix(name, "F"); ok && strings.Trim(options, pathOptions) == "" {
		return func(e *expansion, body string) (string, error) {
			path, err := e.operand(body)
			return pathParts(path, options, e.table.Dir), err
		}
	}
	return nil
}

// operand returns the value of the macro that an argument names, or else the argument itself.
func (e *expansion) operand(argument string) (string, error) {
	argument = trim(argument)
	if !isName(argument) {
		return argument, nil
	}
	value, found, err := e.value(argument)
	if !found {
		return argument, err
	}
	return value, err
}

// cutArgument cuts text at the first comma that is outside brackets and double quotes.
func cutArgument(text string) (argument, rest string, found bool) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quoted && b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '(' || b == '{' || b == '[':
			depth++
		case b == ')' || b == '}' || b == ']':
			depth--
		case b == ',' && depth <= 0:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

func splitArguments(text string) (arguments []string) {
	for more := trim(text) != ""; more; {
		var argument string
		argument, text, more = cutArgument(text)
		arguments = append(arguments, trim(argument))
	}
	return arguments
}

func (e *expansion) integers(arguments []string) ([]int64, error) {
	numbers := make([]int64, len(arguments))
	for i, argument := range arguments {
		var err error
		if numbers[i], err = e.integer(argument); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

func (e *expansion) substring(body string) (string, error) {
	arguments := splitArguments(body)
	if len(arguments) < 2 || len(arguments) > 3 {
		return "", errors.New("expected a macro's name, a start and perhaps a length")
	}
	text, _, err := e.value(arguments[0])
	if err != nil {
		return "", err
	}
	numbers, err := e.integers(arguments[1:])
	if err != nil {
		return "", err
	}
	text = text[offset(numbers[0], len(text)):]
	if len(numbers) == 2 {
		text = text[:offset(numbers[1], len(text))]
	}
	return text, nil
}

// offset places n within a length, counting from the end if n is negative.
func offset(n int64, length int) int64 {
	if n < 0 {
		return max(int64(length)+n, 0)
	}
	return min(n, int64(length))
}

// list returns the items that are written out, or those of the one macro that is named.
func (e *expansion) list(text string) (items []string, err error) {
	if text, err = e.operand(text); err != nil {
		return nil, err
	}
	for item := range strings.SplitSeq(text, ",") {
		if item = trim(item); item != "" {
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		return nil, errors.New("there is nothing to choose from")
	}
	return items, nil
}

func (e *expansion) choice(body string) (string, error) {
	first, rest, _ := cutArgument(body)
	index, err := e.integer(first)
	if err != nil {
		return "", err
	}
	if name := trim(rest); name != "" && !strings.Contains(name, ",") {
		if _, _, found := e.find(strings.ToLower(name)); !found {
			return "", fmt.Errorf("the list %s is not defined", excerpt(name))
		}
	}
	items, err := e.list(rest)
	if err != nil {
		return "", err
	}
	if index < 0 || index >= int64(len(items)) {
		return "", fmt.Errorf("index %d is outside the list, which runs from 0 to %d", index, len(items)-1)
	}
	return items[index], nil
}

func (e *expansion) randomChoice(body string) (string, error) {
	items, err := e.list(body)
	if err != nil {
		return "", err
	}
	index, err := e.draw(uint64(len(items)))
	return items[index], err
}

func (e *expansion) randomInteger(body string) (string, error) {
	arguments := splitArguments(body)
	if len(arguments) < 2 || len(arguments) > 3 {
		return "", errors.New("expected a minimum, a maximum and perhaps a step")
	}
	numbers, err := e.integers(arguments)
	if err != nil {
		return "", err
	}
	numbers = append(numbers, 1)
	low, high, step := numbers[0], numbers[1], numbers[2]
	if low > high {
		return "", errors.New("the minimum is above the maximum")
	}
	if step < 1 {
		return "", errors.New("the step must be at least 1")
	}
	steps, err := e.draw(min(uint64(high-low)/uint64(step), math.MaxUint64-1) + 1)
	return fmt.Sprint(low + int64(steps)*step), err
}

func (e *expansion) draw(n uint64) (uint64, error) {
	if e.draws++; e.draws > maxDraws {
		return 0, e.tooLarge(fmt.Sprintf("draws more random values than the limit of %d", maxDraws))
	}
	if e.trace != nil {
		e.trace.Random = true
	}
	if e.table.Random != nil {
		return e.table.Random(n), nil
	}
	return rand.Uint64N(n), nil
}
