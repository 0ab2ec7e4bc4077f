// Package config is HTCondor's configuration.
//
// [Load] finds the files and reads them with package macro, then applies the environment.
// A name that nobody set takes its value from the table of [Knobs], or is one of the facts
// about this machine (facts.go), which are detected only when asked for. The texts that
// "use" stands for are in the templates folder.
package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Config is a configuration as it stood when it was loaded. It is safe for concurrent use.
//
// An empty value counts as undefined. Int, Bool and Seconds then give the
// knob's default, or zero. Their errors are a [source.Problem] at the definition.
type Config struct {
	table   macro.Table
	options Options
	file    string
	sources []string
	reading bool
	host    *host
	given   map[string]string              // facts that another process detected
	again   func(Options) (*Config, error) // loads it anew; nil for one that was thawed

	mu       sync.Mutex
	warnings source.Problems
	files    map[string][]byte
}

// File returns the root file, or "" if there is none.
func (c *Config) File() string { return c.file }

// Sources returns the files and commands that were read, in order.
func (c *Config) Sources() []string { return slices.Clone(c.sources) }

// Warnings returns those from loading, and one for each value that Get or List could not expand.
func (c *Config) Warnings() source.Problems {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}

// Definition returns the unexpanded value that a name stands for. A default has the zero Pos.
func (c *Config) Definition(name string) (*macro.Definition, bool) {
	c.noteAsked(name)
	return c.table.Lookup(name)
}

func (c *Config) noteAsked(name string) {
	if c.options.Asked != nil {
		c.options.Asked(name)
	}
}

// Definitions returns what the files and the environment set, in order.
func (c *Config) Definitions() []*macro.Definition { return c.table.Definitions() }

// Expand replaces the references in text.
func (c *Config) Expand(text string) (string, error) { return c.table.Expand(text, source.Pos{}) }

// Text returns the expanded value of a name, or "" if it is undefined.
func (c *Config) Text(name string) (string, error) {
	c.noteAsked(name)
	return c.table.Value(name, nil)
}

// Get is Text without the blanks at either end, and without the error: a value that
// cannot be expanded gives "" and a warning. [Config.Check] finds those beforehand.
func (c *Config) Get(name string) string {
	text, err := c.Text(name)
	if err != nil {
		problem := c.problem(name, err)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.warnings.Warn(problem.Pos, problem.Cause, problem.Remedy)
	}
	return strings.TrimSpace(text)
}

// List returns the items of a value, which commas or blanks separate.
func (c *Config) List(name string) []string { return splitList(c.Get(name)) }

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r <= unicode.MaxASCII && unicode.IsSpace(r) })
}

// Int returns a value as an integer.
func (c *Config) Int(name string) (int64, error) { return typed(c, name, macro.Int) }

// Real returns a value as a real number.
func (c *Config) Real(name string) (float64, error) { return typed(c, name, macro.Real) }

// Bool returns a value as true or false.
func (c *Config) Bool(name string) (bool, error) { return typed(c, name, macro.Bool) }

// Seconds returns a number of seconds. A plain number may end in s, m, h or d.
func (c *Config) Seconds(name string) (time.Duration, error) { return typed(c, name, parseSeconds) }

// Expr returns a value as a ClassAd expression, or nil if it is undefined.
func (c *Config) Expr(name string) (*classad.Expr, error) {
	text, err := c.Text(name)
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, err
	}
	expr, err := classad.ParseOld(text)
	if err != nil {
		return nil, c.problem(name, fmt.Errorf("not a valid expression: %w", err))
	}
	return expr, nil
}

func typed[T any](c *Config, name string, parse func(string) (T, error)) (value T, err error) {
	text, err := c.Text(name)
	if knob, known := FindKnob(name); err == nil && strings.TrimSpace(text) == "" && known {
		text, err = c.Expand(knob.Default)
	}
	if text = strings.TrimSpace(text); err != nil || text == "" {
		return value, err
	}
	if value, err = parse(text); err != nil {
		return value, c.problem(name, err)
	}
	return value, nil
}

// problem places an error at the definition of name, unless it has a place already.
func (c *Config) problem(name string, err error) source.Problem {
	name = c.origin(name)
	problem, ok := errors.AsType[source.Problem](err)
	if !ok {
		problem.Cause = fmt.Sprintf("%s: %v", name, err)
	}
	if d, ok := c.table.Lookup(name); ok && problem.Pos.File == "" {
		problem.Pos = d.Pos
	}
	return problem
}

// origin returns the setting that a knob takes its whole value from by default, or else the knob.
func (c *Config) origin(name string) string {
	knob, _ := FindKnob(name)
	other, refers := strings.CutPrefix(knob.Default, "$(")
	if other = strings.TrimSuffix(other, ")"); refers && !c.Configured(name) && c.Configured(other) {
		return other
	}
	return name
}

func parseSeconds(text string) (time.Duration, error) {
	unit := time.Second
	if i := strings.IndexByte("smhd", text[len(text)-1]|0x20); i >= 0 {
		if _, err := strconv.ParseFloat(text[:len(text)-1], 64); err == nil {
			text, unit = text[:len(text)-1], [...]time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour}[i]
		}
	}
	count, err := macro.Real(text)
	if nanoseconds := count * float64(unit); math.Abs(nanoseconds) < math.MaxInt64 {
		return time.Duration(nanoseconds), err
	}
	return 0, fmt.Errorf("%.60q is too many seconds", text)
}

// Check returns an error for each knob that is set to something its type does not allow.
func (c *Config) Check() (problems source.Problems) {
	for _, knob := range knobs {
		if d, ok := c.table.Lookup(knob.Name); !ok || d.Pos.File == "" {
			continue
		}
		if err := c.check(knob); err != nil {
			problems.Append(c.problem(knob.Name, err))
		}
	}
	return problems
}

func (c *Config) check(knob Knob) (err error) {
	switch knob.Type {
	case Integer, Real:
		_, err = c.Real(knob.Name)
	case Boolean:
		_, err = c.Bool(knob.Name)
	case Seconds:
		_, err = c.Seconds(knob.Name)
	case Expression:
		_, err = c.Expr(knob.Name)
	default:
		_, err = c.Text(knob.Name)
	}
	return err
}
