package macro

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Trace gathers what expansions depended on. A result is the same every time
// if Random is false and none of Names is, or becomes, a live variable.
type Trace struct {
	Names  map[string]bool // every name looked up, defined or not, in lower case
	Live   bool            // Table.Live supplied a value
	Random bool            // a $RANDOM function was called
}

// Expand replaces the references in text. An error is a [source.Problem] at the definition
// at fault, or at pos if the fault is in the text itself.
func (t *Table) Expand(text string, pos source.Pos) (string, error) {
	c := compile(text)
	if c.isLiteral() {
		return text, nil
	}
	e := expansion{table: t, pos: pos}
	out, err := e.text(make([]byte, 0, len(text)+32), c)
	return string(out), err
}

// Value returns what $(name) expands to. It adds to trace, which may be nil.
func (t *Table) Value(name string, trace *Trace) (string, error) {
	e := expansion{table: t, trace: trace}
	value, _, err := e.value(name)
	return value, err
}

// ExpandDefinition returns the value of d, whatever Live says of its name. It adds to trace, which may be nil.
func (t *Table) ExpandDefinition(d *Definition, trace *Trace) (string, error) {
	if d.text.isLiteral() {
		return d.text.source, nil
	}
	e := expansion{table: t, trace: trace}
	out, err := e.definition(make([]byte, 0, len(d.text.source)+32), d)
	return string(out), err
}

// An expansion is the state of one call. Its buffers are only ever appended to,
// so a remembered result can be a slice of one.
type expansion struct {
	table *Table
	trace *Trace
	pos   source.Pos

	chain      []*Definition // those being expanded, outermost first
	results    map[*Definition]result
	hooked     map[[2]string]*Definition // gives values from hooks an identity, by name and value
	references int
	work       int
	draws      int
}

type result struct {
	text       []byte
	references int
	finished   bool
}

func (e *expansion) text(out []byte, text compiled) ([]byte, error) {
	if text.tooDeep {
		return nil, e.problem(fmt.Sprintf("references are nested deeper than the limit of %d", maxNesting), "")
	}
	if text.isLiteral() {
		return write(e, out, text.source)
	}
	return e.parts(out, text.parts)
}

func (e *expansion) parts(out []byte, parts []part) (_ []byte, err error) {
	for _, p := range parts {
		if p.reference == nil {
			out, err = write(e, out, p.literal)
		} else {
			out, err = e.reference(out, p.reference)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (e *expansion) reference(out []byte, ref *reference) ([]byte, error) {
	if err := e.count(1); err != nil {
		return nil, err
	}
	if ref.key != "" {
		return e.named(out, ref.key, ref)
	}
	body, err := e.parts(nil, ref.body)
	switch {
	case err != nil:
		return nil, err
	case ref.function == "ENV":
		return e.environment(out, string(body), ref)
	case ref.function != "":
		return e.call(out, ref.function, string(body))
	case isName(string(body)):
		return e.named(out, strings.ToLower(string(body)), ref)
	}
	return e.verbatim(out, string(body), ref)
}

// verbatim writes back a reference whose name turned out not to be one.
func (e *expansion) verbatim(out []byte, body string, ref *reference) ([]byte, error) {
	parts := []part{{literal: "$(" + body}}
	if ref.hasFallback {
		parts = append(append(parts, part{literal: ":"}), ref.fallback...)
	}
	return e.parts(out, append(parts, part{literal: ")"}))
}

func (e *expansion) named(out []byte, key string, ref *reference) ([]byte, error) {
	switch literal, d, _ := e.find(key); {
	case d != nil:
		return e.definition(out, d)
	case literal != "":
		return write(e, out, literal)
	}
	return e.parts(out, ref.fallback)
}

// find returns what a name stands for: a definition to expand, or literal text, which may be empty.
func (e *expansion) find(key string) (literal string, d *Definition, found bool) {
	if key == "dollar" {
		return "$", nil, true
	}
	if e.trace != nil {
		if e.trace.Names == nil {
			e.trace.Names = make(map[string]bool)
		}
		e.trace.Names[key] = true
	}
	if e.table.Live != nil {
		if value, ok := e.table.Live(key); ok {
			if e.trace != nil {
				e.trace.Live = true
			}
			literal, d = e.fromHook(key, value)
			return literal, d, true
		}
	}
	if n := len(e.chain); n > 0 && e.chain[n-1].isSelf(key) {
		d = e.chain[n-1].previous
	} else if d = e.table.prefixed(key); d == nil && e.table.Default != nil {
		if value, ok := e.table.Default(key); ok {
			literal, d = e.fromHook(key, value)
			return literal, d, true
		}
	}
	switch {
	case d == nil || d.blank:
		return "", nil, d != nil
	case d.text.isLiteral():
		return d.text.source, nil, true
	}
	return "", d, true
}

func (e *expansion) fromHook(name, value string) (literal string, d *Definition) {
	if !strings.Contains(value, "$") {
		return value, nil
	}
	if d = e.hooked[[2]string{name, value}]; d == nil {
		if e.hooked == nil {
			e.hooked = make(map[[2]string]*Definition)
		}
		d = supplied(name, value)
		e.hooked[[2]string{name, value}] = d
	}
	return "", d
}

// value expands a name on its own, and reports whether it has a definition, even an empty one.
func (e *expansion) value(name string) (value string, found bool, err error) {
	literal, d, found := e.find(strings.ToLower(name))
	if d == nil {
		return literal, found, e.charge(len(literal))
	}
	out, err := e.definition(nil, d)
	return string(out), true, err
}

// definition expands d. Remembering results makes a chain of doublings cost its length rather
// than its result, and shows up cycles. Most expansions are over before that starts.
func (e *expansion) definition(out []byte, d *Definition) ([]byte, error) {
	if earlier, ok := e.results[d]; ok {
		if !earlier.finished {
			e.chain = append(e.chain, d)
			return nil, e.cycle()
		}
		if err := e.count(earlier.references); err != nil {
			return nil, err
		}
		return write(e, out, earlier.text)
	}
	if len(e.chain) == maxChain {
		return nil, e.tooLarge(fmt.Sprintf("passes through more definitions than the limit of %d", maxChain))
	}
	if e.results == nil && e.references > smallExpansion {
		e.results = make(map[*Definition]result)
	}
	if e.results != nil {
		e.results[d] = result{}
	}
	start, references, draws := len(out), e.references, e.draws
	e.chain = append(e.chain, d)
	out, err := e.text(out, d.text)
	if err != nil {
		return nil, err
	}
	e.chain = e.chain[:len(e.chain)-1]
	if e.draws != draws {
		delete(e.results, d) // each mention draws afresh
	} else if e.results != nil {
		e.results[d] = result{text: out[start:], references: e.references - references, finished: true}
	}
	return out, nil
}

func (e *expansion) environment(out []byte, name string, ref *reference) ([]byte, error) {
	if e.table.Sealed {
		return nil, fmt.Errorf("$ENV(%s): %w", name, ErrSealed)
	}
	lookup := e.table.LookupEnv
	if lookup == nil {
		lookup = os.LookupEnv
	}
	value, ok := lookup(name)
	switch {
	case !ok && ref.hasFallback:
		return e.parts(out, ref.fallback)
	case !ok:
		value = "UNDEFINED"
	}
	literal, d := e.fromHook("$ENV("+name+")", value)
	if d != nil {
		return e.definition(out, d)
	}
	return write(e, out, literal)
}

func (e *expansion) call(out []byte, function, body string) ([]byte, error) {
	value, err := functionNamed(function)(e, body)
	if problem, ok := errors.AsType[source.Problem](err); ok {
		return nil, problem
	}
	if err != nil {
		return nil, e.problem(fmt.Sprintf("$%s(%s): %v", function, excerpt(body), err), "")
	}
	return write(e, out, value)
}
