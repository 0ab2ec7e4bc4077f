// Package macro is the language that configuration files and submit files share.
//
// A [Reader] takes text apart into logical [Lines], obeys if, include, use, error and warning,
// and puts assignments into a [Table]. Nothing in a value is expanded until someone asks,
// with [Table.Expand] or [Table.Value]. A caller that needs a definition again and again
// learns from a [Trace] whether [Table.ExpandDefinition] can give another result.
//
//	reader.go    statements; lines.go, conditional.go, include.go and use.go have their parts
//	text.go      how references are found
//	expand.go    how they are replaced; limits.go, what ends that early
//	functions.go $INT() and its kin, with evaluate.go, format.go and path.go
//
// Names ignore letter case. Hooks are always given them in lower case.
package macro

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// MaxSize is the most bytes that a definition or an expansion may hold.
const MaxSize = 16 << 20

// A Table holds definitions. The zero value is empty and ready. It is safe for
// concurrent use while nobody defines anything, provided that its hooks are.
type Table struct {
	// Live, if set, supplies values that beat the definitions, such as a job's Process.
	Live func(name string) (value string, ok bool)
	// Default, if set, supplies values for names without a definition.
	Default func(name string) (value string, ok bool)
	// Prefixes are tried in order before the bare name. Each is in lower case and ends in a dot.
	Prefixes []string
	// LookupEnv serves $ENV(). Nil stands for the environment of the process.
	LookupEnv func(name string) (value string, ok bool)
	// Random returns a number in [0, n) for the $RANDOM functions. Nil stands for math/rand.
	Random func(n uint64) uint64
	// Dir is what $Ff() puts before a relative path.
	Dir string
	// Pulse, if set, is called at each reference. An error of its ends the expansion.
	Pulse func() error
	// Sealed refuses $ENV() and, in a reader of the table, files and commands: the text is not this process's user's.
	Sealed bool

	definitions map[string]*Definition
	count       int
}

// LookupIn is [os.LookupEnv] for a list of NAME=value, in which the last of a name counts.
func LookupIn(environ []string, name string) (value string, ok bool) {
	for _, entry := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// A Definition is one assignment. It never changes; assigning the name again makes another.
type Definition struct {
	Name string     // as it was spelled
	Pos  source.Pos // the zero Pos for a value that came from a hook

	text  compiled
	order int
	// A definition that mentions its own name means the previous one. It is linked rather than
	// pasted in, so that a list grown one line at a time costs linear time.
	key, bareKey string
	previous     *Definition
	size         int  // at least the length of Raw
	blank        bool // Raw is empty
}

// Define assigns a value to a name. It fails only for a value beyond [MaxSize].
func (t *Table) Define(name, value string, pos source.Pos) error {
	key := strings.ToLower(name)
	d := &Definition{Name: name, Pos: pos, text: compile(value), order: t.count, key: key, bareKey: t.withoutPrefix(key)}
	if !d.text.isLiteral() {
		d.previous = t.prefixed(d.bareKey)
		if d.previous == nil && strings.Contains(strings.ToLower(value), d.bareKey) {
			d.previous, _ = t.Lookup(d.bareKey) // a default can be costly to detect
		}
	}
	d.size = len(value) + d.inheritedSize(d.text.parts)
	if d.size > MaxSize {
		return source.Problem{Pos: pos, Cause: fmt.Sprintf("the value of %s is longer than the limit of 16 MiB", name)}
	}
	d.blank = value == "" || d.addsNothing(d.text.parts)
	if t.definitions == nil {
		t.definitions = make(map[string]*Definition)
	}
	t.definitions[key] = d
	t.count++
	return nil
}

// Delete removes the definition of exactly that name, if there is one.
func (t *Table) Delete(name string) { delete(t.definitions, strings.ToLower(name)) }

// Lookup returns the definition that a name stands for, by way of Prefixes and Default.
// It does not ask Live. The definition may be empty.
func (t *Table) Lookup(name string) (*Definition, bool) {
	key := strings.ToLower(name)
	if d := t.prefixed(key); d != nil {
		return d, true
	}
	if t.Default != nil {
		if value, ok := t.Default(key); ok {
			return supplied(name, value), true
		}
	}
	return nil, false
}

// Assigned returns the definition of exactly that name, with no prefix or default.
func (t *Table) Assigned(name string) (*Definition, bool) {
	d, ok := t.definitions[strings.ToLower(name)]
	return d, ok
}

// Defined reports whether a name has a value that is not empty before expansion.
func (t *Table) Defined(name string) bool {
	if t.Live != nil {
		if value, ok := t.Live(strings.ToLower(name)); ok {
			return value != ""
		}
	}
	d, ok := t.Lookup(name)
	return ok && !d.blank
}

// Definitions returns the definitions in force, in the order in which they were made.
func (t *Table) Definitions() []*Definition {
	return slices.SortedFunc(maps.Values(t.definitions), func(a, b *Definition) int { return cmp.Compare(a.order, b.order) })
}

func (t *Table) prefixed(key string) *Definition {
	for _, prefix := range t.Prefixes {
		if d := t.definitions[prefix+key]; d != nil {
			return d
		}
	}
	return t.definitions[key]
}

func (t *Table) withoutPrefix(key string) string {
	for _, prefix := range t.Prefixes {
		if bare, ok := strings.CutPrefix(key, prefix); ok {
			return bare
		}
	}
	return key
}

// supplied wraps a value that came from a hook.
func supplied(name, value string) *Definition {
	return &Definition{Name: name, text: compile(value), size: len(value), blank: value == ""}
}

// Raw returns the value unexpanded, except that references to its own name are replaced.
func (d *Definition) Raw() string {
	if d.text.isLiteral() {
		return d.text.source
	}
	return string(d.appendRaw(nil, d.text.parts))
}

func (d *Definition) isSelf(key string) bool {
	return key != "" && (key == d.key || key == d.bareKey)
}

func (d *Definition) inherits() bool { return d.previous != nil && !d.previous.blank }

func (d *Definition) appendRaw(out []byte, parts []part) []byte {
	for _, p := range parts {
		ref := p.reference
		switch {
		case ref == nil:
			out = append(out, p.literal...)
		case !d.isSelf(ref.key):
			out = d.appendRaw(append(out, "$"+ref.function+"("...), ref.body)
			if ref.hasFallback {
				out = d.appendRaw(append(out, ':'), ref.fallback)
			}
			out = append(out, ')')
		case !d.inherits():
			out = d.appendRaw(out, ref.fallback)
		case d.previous.text.isLiteral():
			out = append(out, d.previous.text.source...)
		default:
			out = d.previous.appendRaw(out, d.previous.text.parts)
		}
	}
	return out
}

// inheritedSize returns how much the parts take from the previous definition.
func (d *Definition) inheritedSize(parts []part) (size int) {
	for _, p := range parts {
		if ref := p.reference; ref != nil && d.previous != nil && size <= MaxSize {
			if d.isSelf(ref.key) {
				size += d.previous.size
			}
			size += d.inheritedSize(ref.body) + d.inheritedSize(ref.fallback)
		}
	}
	return size
}

// addsNothing reports whether the parts only refer to an earlier value that is empty.
func (d *Definition) addsNothing(parts []part) bool {
	return len(parts) > 0 && !d.inherits() && !slices.ContainsFunc(parts, func(p part) bool {
		return p.reference == nil || !d.isSelf(p.reference.key) || len(p.reference.fallback) > 0
	})
}
