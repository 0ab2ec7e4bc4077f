package cedar

import (
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// literals reads a stranger's ad, in which nothing is evaluated.
type literals job.Packed

func (l literals) value(name string) (value classad.Value) {
	if expr := job.Packed(l).Lookup(classad.NameOf(name)); expr != nil {
		value, _ = expr.Constant()
	}
	return value
}

func (l literals) text(name string) string {
	text, _ := l.value(name).AsString()
	return text
}

func (l literals) number(name string) int64 {
	number, _ := l.value(name).AsInt()
	return number
}

// request reads a message that is one ad.
func (c *call) request() (literals, error) {
	ad := c.Ad()
	return literals(ad), c.Done()
}

// expr returns the text of an attribute, or "".
func (l literals) expr(name string) string {
	text, _ := job.Packed(l).Text(name)
	return text
}

// constraint is expr, but "" for one that is always true, since the services are quicker with none.
func (l literals) constraint(name string) string {
	if l.value(name).IsTrue() {
		return ""
	}
	return l.expr(name)
}

// limit returns a number of results, or -1 for all.
func (l literals) limit(name string) int64 {
	if number, ok := l.value(name).AsInt(); ok && number >= 0 {
		return number
	}
	return -1
}

// names returns those in a string, or in a list of strings.
func (l literals) names(name string) (names []string) {
	values, isList := l.value(name).AsList()
	if !isList {
		values = []classad.Value{l.value(name)}
	}
	for _, value := range values {
		text, _ := value.AsString()
		names = append(names, splitList(text)...)
	}
	return names
}

// splitList returns the words between commas and blanks.
func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
