package macro

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func (e *expansion) formatInt(body string) (string, error) {
	argument, format, hasFormat := cutArgument(body)
	n, err := e.integer(argument)
	if err != nil || !hasFormat {
		return strconv.FormatInt(n, 10), err
	}
	c, err := parseConversion(format, "diuxXo")
	if err != nil {
		return "", err
	}
	switch c.verb {
	case 'd', 'i':
		return c.apply('d', n), nil
	case 'u':
		c.verb = 'd'
	}
	ignored := "+ " // as C ignores them for a number without a sign
	if n == 0 {
		ignored += "#"
	}
	for _, flag := range ignored {
		c.modifiers = strings.ReplaceAll(c.modifiers, string(flag), "")
	}
	if n < 0 && n >= math.MinInt32 && !c.long {
		return c.apply(c.verb, uint32(n)), nil
	}
	return c.apply(c.verb, uint64(n)), nil
}

func (e *expansion) formatReal(body string) (string, error) {
	argument, format, hasFormat := cutArgument(body)
	x, err := e.real(argument)
	if err != nil || !hasFormat {
		return strconv.FormatFloat(x, 'G', 16, 64), err
	}
	c, err := parseConversion(format, "feEgG")
	if err != nil {
		return "", err
	}
	if !strings.Contains(c.modifiers, ".") {
		c.modifiers += ".6" // C's default, where Go's %g prints the shortest exact form
	}
	text := c.apply(c.verb, x)
	if _, err := strconv.ParseInt(strings.TrimLeft(text, " "), 10, 64); err == nil {
		text += ".0" // so that it reads back as a real
	}
	return text, nil
}

func (e *expansion) formatString(body string) (string, error) {
	argument, format, hasFormat := cutArgument(body)
	text, err := e.operand(argument)
	if err != nil {
		return "", err
	}
	if text = evaluateString(text); !hasFormat {
		return text, nil
	}
	c, err := parseConversion(format, "s")
	if err != nil {
		return "", err
	}
	return c.apply('s', text), nil
}

// A conversion is a printf format of C's that takes one value.
type conversion struct {
	before, after string
	modifiers     string // flags, width and precision
	long          bool
	verb          byte
}

func parseConversion(format, verbs string) (c conversion, err error) {
	start := strings.IndexByte(strings.ReplaceAll(format, "%%", "  "), '%')
	if start >= 0 {
		spec := format[start+1:]
		sized := strings.TrimLeft(spec, "-+ #0123456789.")
		rest := strings.TrimLeft(sized, "lhLjz")
		c = conversion{before: format[:start], modifiers: spec[:len(spec)-len(sized)], long: strings.HasPrefix(sized, "l")}
		if rest != "" {
			c.verb, c.after = rest[0], rest[1:]
		}
	}
	if strings.IndexByte(verbs, c.verb) < 0 || !validModifiers(c.modifiers) ||
		strings.Contains(strings.ReplaceAll(c.after, "%%", ""), "%") {
		return c, fmt.Errorf("the format needs exactly one conversion, such as %%%c", verbs[0])
	}
	return c, nil
}

// validModifiers accepts flags, then a width and a precision of at most four digits each.
func validModifiers(modifiers string) bool {
	width, precision, _ := strings.Cut(strings.TrimLeft(modifiers, "-+ #0"), ".")
	return len(width) <= 4 && len(precision) <= 4 && strings.Trim(width+precision, "0123456789") == ""
}

func (c conversion) apply(verb byte, value any) string {
	return fmt.Sprintf(c.before+"%"+c.modifiers+string(verb)+c.after, value)
}
