package macro

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// conditionals holds the ifs that are open in one file, outermost first.
type conditionals []conditional

type conditional struct {
	pos     source.Pos
	reading bool // the current branch is the chosen one
	decided bool // no later branch can be
	sawElse bool
}

func (ifs conditionals) skipping() bool { return len(ifs) > 0 && !ifs[len(ifs)-1].reading }

// step obeys one if, elif, else or endif.
func (ifs *conditionals) step(keyword, rest string, pos source.Pos, test func(string, source.Pos) (bool, error)) error {
	if keyword == "if" {
		*ifs = append(*ifs, conditional{pos: pos, decided: ifs.skipping()})
	}
	if len(*ifs) == 0 {
		return fmt.Errorf("this %s has no if", keyword)
	}
	top := &(*ifs)[len(*ifs)-1]
	switch {
	case keyword == "endif":
		*ifs = (*ifs)[:len(*ifs)-1]
	case top.sawElse:
		return fmt.Errorf("this %s comes after the else of the if on line %d", keyword, top.pos.Line)
	case keyword == "else":
		top.reading, top.sawElse = !top.decided, true
	case top.decided:
		top.reading = false
		return nil
	default:
		holds, err := test(rest, pos)
		top.reading, top.decided = holds && err == nil, holds || err != nil
		return err
	}
	if rest != "" && rest[0] != '#' {
		return source.Problem{Cause: fmt.Sprintf("%q means nothing after %s", excerpt(rest), keyword), Warning: keyword == "endif"}
	}
	return nil
}

func (r *Reader) condition(written string, pos source.Pos) (bool, error) {
	if written == "" || written == "!" {
		return false, errors.New("the condition is missing")
	}
	text, err := r.Table.Expand(written, pos)
	if err != nil {
		return false, err
	}
	text, negated := strings.CutPrefix(trim(text), "!")
	text = trim(text)
	word := text[:nameLength(text)]
	rest := trim(text[len(word):])
	var holds bool
	switch strings.ToLower(word) {
	case "defined":
		holds, err = r.isDefined(rest)
	case "version":
		holds, err = versionIs(version.Dialect, rest)
	default:
		holds, err = truth(text)
	}
	return holds != negated, err
}

// isDefined answers "defined NAME", "defined use CATEGORY:TEMPLATE", and "defined $(NAME)",
// whose operand may have become any text.
func (r *Reader) isDefined(operand string) (bool, error) {
	if word, template := cutWord(operand); strings.EqualFold(word, "use") && template != "" {
		return r.hasTemplate(template), nil
	}
	if strings.ContainsAny(operand, blanks) {
		return false, fmt.Errorf("defined takes one name, not %q", excerpt(operand))
	}
	isValue := !isName(operand) || isNumber(operand) || strings.EqualFold(operand, "true") || strings.EqualFold(operand, "false")
	return isValue || r.Table.Defined(operand), nil
}

func truth(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes":
		return true, nil
	case "false", "f", "no", "":
		return false, nil
	}
	if number, _ := strconv.ParseFloat(text, 64); isNumber(text) {
		return number != 0, nil
	}
	return false, source.Problem{
		Cause:  fmt.Sprintf("the condition %q is not true, false, a number, defined NAME or a version test", excerpt(text)),
		Remedy: "to test an expression, assign it to a macro and write if $INT(NAME)",
	}
}

// isNumber accepts decimal numbers, but not the words and hexadecimal that Go also reads.
func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && strings.Trim(text, "+-.0123456789eE") == ""
}

// versionIs applies a test such as ">= 9.0" to as many parts of the running version as it gives.
func versionIs(running, test string) (bool, error) {
	number := strings.TrimLeft(test, "<>=!")
	wanted, ok := versionParts(strings.TrimLeft(number, blanks+"vV"))
	if have, _ := versionParts(running); ok {
		order := slices.Compare(have[:len(wanted)], wanted)
		switch test[:len(test)-len(number)] {
		case "==", "=":
			return order == 0, nil
		case "!=":
			return order != 0, nil
		case ">=":
			return order >= 0, nil
		case "<=":
			return order <= 0, nil
		case ">":
			return order > 0, nil
		case "<":
			return order < 0, nil
		}
	}
	return false, source.Problem{Cause: fmt.Sprintf("%q is not a version test", excerpt(test)), Remedy: "write, for example, version >= 9.0"}
}

func versionParts(text string) (parts []int, ok bool) {
	for field := range strings.SplitSeq(text, ".") {
		n, err := strconv.Atoi(field)
		if err != nil {
			return nil, false
		}
		parts = append(parts, n)
	}
	return parts, len(parts) == 2 || len(parts) == 3
}
