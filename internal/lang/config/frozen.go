package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// frozen is a configuration on its way to another process. Its texts are bytes, since they need not be UTF-8.
type frozen struct {
	Subsystem   string
	File        []byte
	Sources     []string
	Definitions []frozenDefinition
	Facts       map[string]string
	Files       map[string][]byte
	Environ     []string // nil stands for that of the process
}

type frozenDefinition struct {
	Name  string
	Value []byte
	Pos   source.Pos
}

func (c *Config) frozen() frozen {
	f := frozen{Subsystem: c.options.Subsystem, File: []byte(c.file), Sources: c.sources, Facts: map[string]string{}}
	for _, d := range c.Definitions() {
		f.Definitions = append(f.Definitions, frozenDefinition{d.Name, []byte(d.Raw()), d.Pos})
	}
	return f
}

func (f frozen) encode() []byte {
	text, _ := json.Marshal(f) // these types always can be
	return text
}

// Freeze returns the configuration, with the files that [Config.ReadFile] has read, for [Thaw] on this machine.
func (c *Config) Freeze() []byte {
	f := c.frozen()
	f.Facts["full_hostname"] = c.Get("FULL_HOSTNAME") // which may take a name server's time
	c.mu.Lock()
	defer c.mu.Unlock()
	f.Files = c.files
	return f.encode()
}

// Portrait returns the configuration for [Thaw] on any machine: with every fact, and the variables that it mentions.
func (c *Config) Portrait() []byte {
	f, table, mentioned := c.frozen(), c.table, map[string]bool{}
	for _, name := range Detected() {
		f.Facts[strings.ToLower(name)], _ = c.Default(name)
	}
	table.LookupEnv = func(name string) (string, bool) {
		value, ok := c.lookupEnv(name)
		if ok {
			mentioned[name+"="+value] = true
		}
		return value, ok
	}
	for _, d := range f.Definitions {
		valueOrNothing(&table, d.Name)
	}
	f.Environ = slices.AppendSeq([]string{}, maps.Keys(mentioned))
	return f.encode()
}

// Thaw makes a configuration again. It reads no file, and runs no command.
func Thaw(text []byte) (*Config, error) {
	var f frozen
	if err := json.Unmarshal(text, &f); err != nil {
		return nil, fmt.Errorf("a configuration came damaged: %w", err)
	}
	c := newLoader(Options{Subsystem: f.Subsystem, Environ: f.Environ}.withEnviron()).Config
	c.reading, c.file, c.sources, c.given, c.files = false, string(f.File), f.Sources, f.Facts, f.Files
	for _, d := range f.Definitions {
		if err := c.table.Define(d.Name, string(d.Value), d.Pos); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// ReadFile returns a file that a knob names, such as a map of users, as it was when first asked for.
func (c *Config) ReadFile(name string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if text, ok := c.files[name]; ok {
		return string(text), nil
	}
	text, err := source.ReadFile(name)
	if err == nil {
		if c.files == nil {
			c.files = map[string][]byte{}
		}
		c.files[name] = []byte(text)
	}
	return text, err
}

// Differences returns the knobs that have other values than in an earlier configuration, of those that the
// patterns match. In a pattern, * stands for any text.
func (c *Config) Differences(earlier *Config, patterns ...string) (names []string) {
	candidates := map[string]bool{}
	for _, pattern := range patterns {
		if pattern = strings.ToUpper(pattern); !strings.Contains(pattern, "*") {
			candidates[pattern] = true
			continue
		}
		for _, d := range slices.Concat(c.Definitions(), earlier.Definitions()) {
			name := strings.TrimPrefix(strings.ToUpper(d.Name), c.options.Subsystem+".")
			if matches, _ := path.Match(pattern, name); matches { // a bad pattern matches nothing
				candidates[name] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(candidates)), func(name string) bool { return c.Get(name) == earlier.Get(name) })
}

// Keep gives some knobs the values that they have in an earlier configuration. Nobody else may be using c yet.
func (c *Config) Keep(earlier *Config, names ...string) {
	for _, name := range names {
		var pos source.Pos
		if d, ok := earlier.Definition(name); ok {
			pos = d.Pos
		}
		c.table.Delete(c.options.Subsystem + "." + name)
		_ = c.table.Define(name, macro.Escape(earlier.Get(name)), pos) // it was not too long before
	}
}

// Problem returns what is wrong with a knob, at its definition.
func (c *Config) Problem(knob, cause, remedy string) source.Problem {
	p := source.Problem{Cause: cause, Remedy: remedy}
	if d, ok := c.Definition(knob); ok {
		p.Pos = d.Pos
	}
	return p
}
