package submit

import (
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// A cell is one attribute. Of its three sources, a custom attribute beats a command, which beats the site.
type cell struct {
	name                    string
	custom, commanded, site *classad.Expr
	current, shared         *classad.Expr // as of the last finished step; as of the cluster's first job
	writer                  *step
	readers                 []*step
}

// private starts the name of a cell that passes a result between rules, and stays out of the ad.
const private = "?"

func (c *cell) value() *classad.Expr {
	switch {
	case c.custom != nil:
		return c.custom
	case c.commanded != nil:
		return c.commanded
	}
	return c.site
}

func (b *builder) cell(name string) *cell {
	c := b.cells[name]
	if c == nil {
		key := strings.ToLower(name)
		if c = b.cells[key]; c == nil {
			c = &cell{name: name}
			b.cells[key], b.ordered = c, append(b.ordered, c)
		}
		b.cells[name] = c
	}
	return c
}

// publish passes a cell's new value on to its readers and to the job's own ad.
func (b *builder) publish(c *cell) {
	value := c.value()
	if same(value, c.current) {
		return
	}
	c.current = value
	b.mark(c.readers...)
	switch {
	case b.proc == 0 || strings.HasPrefix(c.name, private):
	case same(value, c.shared):
		b.own.Delete(c.name)
	case value == nil:
		b.own.SetValue(c.name, classad.Undefined())
	default:
		b.own.Set(c.name, value)
	}
}

func same(x, y *classad.Expr) bool {
	if x == y || x == nil || y == nil {
		return x == y
	}
	u, _ := x.Constant()
	v, _ := y.Constant()
	switch {
	case u.Kind() != v.Kind():
		return false
	case u.Kind() == classad.StringKind:
		s, _ := u.AsString()
		t, _ := v.AsString()
		return s == t
	case u.Kind() == classad.IntKind || u.Kind() == classad.BoolKind:
		i, _ := u.AsInt()
		j, _ := v.AsInt()
		return i == j
	}
	return x.String() == y.String()
}

// share makes the current job the first of a cluster, and returns its ad.
func (b *builder) share() *classad.Ad {
	ad := classad.NewAd()
	for _, c := range b.ordered {
		if c.shared = c.current; c.shared != nil && !strings.HasPrefix(c.name, private) {
			ad.Set(c.name, c.shared)
		}
	}
	b.own = classad.NewAd()
	return ad
}

// attribute returns the job's expression for a name so far, or nil.
func (b *builder) attribute(name string) *classad.Expr {
	c := b.cell(name)
	b.subscribe(&c.readers)
	return c.value()
}

// set gives an attribute the value that a command asks for. A nil one leaves it out.
func (b *builder) set(name string, e *classad.Expr) {
	if e == nil {
		return
	}
	c := b.cell(name)
	c.commanded, c.writer = e, b.running
	b.running.wrote, b.touched = append(b.running.wrote, c), append(b.touched, c)
}

// setDefault is set, unless the attribute has a value already.
func (b *builder) setDefault(name string, e *classad.Expr) {
	if c := b.cell(name); c.site == nil && (c.commanded == nil || c.writer != b.running) {
		b.set(name, e)
	}
}

func (b *builder) has(attribute string) bool {
	e := b.attribute(attribute)
	value, isConstant := e.Constant()
	return e != nil && (!isConstant || !value.IsUndefined())
}

func (b *builder) constant(attribute string) classad.Value {
	value, _ := b.attribute(attribute).Constant()
	return value
}

func (b *builder) isTrue(attribute string) bool { return b.constant(attribute).IsTrue() }

func (b *builder) textOf(attribute string) string {
	s, _ := b.constant(attribute).AsString()
	return s
}

func (b *builder) numberOf(attribute string) int64 {
	n, _ := b.constant(attribute).AsInt()
	return n
}

// inJobDir makes a name absolute from the job's initial directory.
func (b *builder) inJobDir(name string) string { return resolve(b.textOf("Iwd"), name) }
