package job

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// Changes builds a packed ad, or an update of one. Each name may be given once.
type Changes struct {
	text  []byte
	names []string // set or deleted
}

func (c *Changes) begin(name string) []byte {
	c.names = append(c.names, name)
	return append(append(c.text, name...), separator...)
}

// Grow makes room for about so many more attributes.
func (c *Changes) Grow(attributes int) {
	const usualLine = 28
	c.text, c.names = slices.Grow(c.text, attributes*usualLine), slices.Grow(c.names, attributes)
}

// Reset empties the changes, and keeps their room unless that is unusually large.
func (c *Changes) Reset() {
	const mostKept = 16 << 10
	clear(c.names)
	if c.text, c.names = c.text[:0], c.names[:0]; cap(c.text) > mostKept {
		*c = Changes{}
	}
}

// Raw sets an attribute to the text of an expression.
func (c *Changes) Raw(name, text string) { c.text = append(append(c.begin(name), text...), '\n') }

// Expr sets an attribute to an expression.
func (c *Changes) Expr(name string, expr *classad.Expr) {
	c.text = append(expr.Append(c.begin(name)), '\n')
}

// Int sets an attribute to an integer.
func (c *Changes) Int(name string, value int64) {
	c.text = append(strconv.AppendInt(c.begin(name), value, 10), '\n')
}

// Real sets an attribute to a real number.
func (c *Changes) Real(name string, value float64) {
	if whole := int64(value); float64(whole) == value && !math.Signbit(value) && whole < 1e6 {
		c.text = append(strconv.AppendInt(c.begin(name), whole, 10), ".0\n"...)
	} else {
		c.Expr(name, classad.Literal(classad.Real(value)))
	}
}

// Bool sets an attribute to true or false.
func (c *Changes) Bool(name string, value bool) { c.Raw(name, strconv.FormatBool(value)) }

// Text sets an attribute to a string.
func (c *Changes) Text(name, value string) { c.Expr(name, classad.Literal(classad.String(value))) }

// Delete removes an attribute.
func (c *Changes) Delete(name string) { c.names = append(c.names, name) }

// Packed returns the attributes that were set.
func (c *Changes) Packed() Packed { return Packed(c.text) }

// With returns the ad after the changes.
func (p Packed) With(changes *Changes) Packed {
	if len(changes.names) == 0 {
		return p
	}
	const few = 64 // beyond which a search for each name would cost the square of an ad's size
	if len(changes.names) > few {
		changed := make(map[string]bool, len(changes.names))
		for _, name := range changes.names {
			changed[strings.ToLower(name)] = true
		}
		return p.Filter(func(name string) bool { return !changed[strings.ToLower(name)] }) + changes.Packed()
	}
	var lengths uint64 // of the names, which rules out most lines
	for _, name := range changes.names {
		lengths |= 1 << (len(name) % 64)
	}
	var merged strings.Builder
	merged.Grow(len(p) + len(changes.text))
	from, at := 0, 0 // p[from:at] stays, and is not copied yet
	for line := range strings.Lines(string(p)) {
		name, _, _ := strings.Cut(line, " ")
		if lengths&(1<<(len(name)%64)) != 0 && slices.ContainsFunc(changes.names, func(changed string) bool { return sameName(name, changed) }) {
			merged.WriteString(string(p[from:at]))
			from = at + len(line)
		}
		at += len(line)
	}
	merged.WriteString(string(p[from:]))
	merged.Write(changes.text)
	return Packed(merged.String())
}

// Changes returns the update that sets all of the ad's attributes.
func (p Packed) Changes() *Changes {
	changes := &Changes{text: []byte(p)}
	for name := range p.All() {
		changes.names = append(changes.names, name)
	}
	return changes
}

// Differ calls note for each wanted attribute in which an ad differs from a base, with nil for one that it lacks.
func Differ(ad, base *classad.Ad, wanted func(string) bool, note func(string, *classad.Expr)) {
	for name, expr := range ad.All() {
		if inherited := base.Get(name); expr != inherited && wanted(name) && (inherited == nil || expr.String() != inherited.String()) {
			note(name, expr)
		}
	}
	for name := range base.All() {
		if ad.Get(name) == nil && wanted(name) {
			note(name, nil)
		}
	}
}
