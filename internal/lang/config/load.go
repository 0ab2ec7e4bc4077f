package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Environment is the file of a definition that a _CONDOR_ variable made.
const Environment = "<Environment>"

// Options says who is loading the configuration.
type Options struct {
	Environ   []string // nil stands for the environment of the process
	Subsystem string   // such as SCHEDD; empty stands for TOOL
	LocalName string
	// Root, if set, is the root file, whatever CONDOR_CONFIG says.
	Root string
	// Last, if set, is a file that is read after all else.
	Last string
	// SiteOnly leaves out the user's own file.
	SiteOnly bool
	// Tolerant makes do with the lines that can be read. The errors in the others are then among the warnings.
	Tolerant bool
	// Context, if set, ends the commands that the files run.
	Context context.Context
	// Assigned, if set, hears of each definition as it is made.
	Assigned func(*macro.Definition)
	// Asked, if set, hears of each name whose value is asked for, or that steers the reading of the files, on any goroutine.
	Asked func(name string)

	host *host // whose facts are known already, or nil
}

// Load reads the root file, the local files, the user's file and the environment.
// It is normal for none of them to exist. An error is a [source.Problems].
func Load(options Options) (*Config, error) { return load(options, isRoot()) }

// As loads the configuration again, as another subsystem sees it.
func (c *Config) As(subsystem string) (*Config, error) {
	if c.again == nil {
		return nil, errors.New("a daemon's copy of the configuration cannot be loaded again")
	}
	options := c.options
	options.Subsystem, options.Assigned, options.Tolerant, options.host = subsystem, nil, false, c.host
	return c.again(options)
}

// Subsystem returns who loaded the configuration, such as SCHEDD or TOOL.
func (c *Config) Subsystem() string { return c.options.Subsystem }

func (o Options) withEnviron() Options {
	if o.Environ == nil {
		o.Environ = os.Environ()
	}
	return o
}

func load(options Options, isRoot bool) (*Config, error) {
	l := newLoader(options.withEnviron())
	l.again = func(options Options) (*Config, error) { return load(options, isRoot) }
	if root := cmp.Or(options.Root, l.getenv("CONDOR_CONFIG")); root != "ONLY_ENV" {
		if l.file = root; root == "" {
			l.file = findRoot()
		}
		if l.file != "" {
			l.reader.Include(l.file, false, source.Pos{File: "CONDOR_CONFIG"})
			l.readLocal()
		}
		if !isRoot {
			l.readUserFile()
		}
	}
	l.readEnvironment()
	if options.Last != "" {
		l.reader.Include(options.Last, false, source.Pos{})
	}
	return l.finish()
}

// Parse returns the defaults with text read over them, as a file named "config".
// It looks at no other file and no environment.
func Parse(text string) (*Config, error) { return parse(text, Options{Environ: []string{}}) }

func parse(text string, options Options) (*Config, error) {
	l := newLoader(options)
	l.again = func(options Options) (*Config, error) { return parse(text, options) }
	l.reader.Read("config", text)
	return l.finish()
}

type loader struct {
	*Config
	reader macro.Reader
}

func newLoader(options Options) *loader {
	options.Subsystem = strings.ToUpper(cmp.Or(options.Subsystem, "TOOL"))
	c := &Config{options: options, reading: true, host: cmp.Or(options.host, &host{})}
	subsystem, local := strings.ToLower(options.Subsystem)+".", strings.ToLower(options.LocalName)+"."
	c.table = macro.Table{Prefixes: []string{subsystem}, Default: c.Default, LookupEnv: c.lookupEnv}
	if options.LocalName != "" {
		c.table.Prefixes = []string{subsystem + local, local, subsystem}
	}
	if options.Asked != nil {
		c.table.Live = func(name string) (string, bool) {
			if c.reading { // as in an if or an include
				options.Asked(name)
			}
			return "", false
		}
	}
	l := &loader{Config: c}
	l.reader = macro.Reader{Table: &c.table, Template: Template, Environ: options.Environ, Context: options.Context, Assigned: l.assigned}
	return l
}

func (l *loader) assigned(d *macro.Definition) {
	if fact, ok := findFact(d.Name); ok && fact.fixed {
		l.table.Delete(d.Name)
		l.reader.Problems.Warn(d.Pos, d.Name+" is detected and cannot be set", fact.remedy)
	} else if l.options.Assigned != nil {
		l.options.Assigned(d)
	}
}

func (l *loader) finish() (*Config, error) {
	l.useAutomaticTemplates()
	if err := l.reader.Problems.Err(); err != nil && !l.options.Tolerant {
		return nil, err
	}
	l.reading, l.sources, l.warnings = false, l.reader.Sources, l.reader.Problems
	return l.Config, nil
}

// setting returns the value of a knob that steers the loading, and where it was set.
func (l *loader) setting(name string) (value string, pos source.Pos) {
	if d, ok := l.table.Lookup(name); ok {
		pos = d.Pos
	}
	value, err := l.Text(name)
	l.reader.Report(pos, err)
	return strings.TrimSpace(value), pos
}

func (l *loader) readLocal() {
	directories, _ := l.setting("LOCAL_CONFIG_DIR")
	l.readDirectories()
	l.readLocalFiles()
	if now, _ := l.setting("LOCAL_CONFIG_DIR"); now != directories {
		l.readDirectories()
	}
}

// paths splits a list of paths, unless it is one path with blanks in it, or a command.
func paths(list string) []string {
	items := splitList(list)
	if len(items) < 2 {
		return items
	}
	if strings.HasSuffix(list, "|") {
		return []string{list}
	}
	items = nil
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if _, err := os.Stat(item); err == nil {
			items = append(items, item)
		} else {
			items = append(items, splitList(item)...)
		}
	}
	return items
}

func (l *loader) readDirectories() {
	list, pos := l.setting("LOCAL_CONFIG_DIR")
	for _, directory := range paths(list) {
		entries, err := os.ReadDir(directory)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.reader.Problems.Warn(pos, fmt.Sprintf("LOCAL_CONFIG_DIR: %v", err), "")
		}
		if len(entries) == 0 {
			continue
		}
		excluded := l.exclusion()
		for _, entry := range entries {
			path := filepath.Join(directory, entry.Name())
			if excluded(entry.Name()) {
				continue
			}
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				l.reader.Include(path, true, pos)
			}
		}
	}
}

// exclusion returns a test for the names of files to skip.
func (l *loader) exclusion() func(name string) bool {
	const knob = "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"
	text, pos := l.setting(knob)
	pattern, err := regexp2.Compile(text)
	if err != nil {
		l.reader.Report(pos, fmt.Errorf("%s: %w", knob, err))
		return func(string) bool { return true }
	}
	pattern.MatchTimeout = time.Second
	return func(name string) bool {
		matches, err := pattern.MatchString(name)
		l.reader.Report(pos, err)
		return matches && text != ""
	}
}

// readLocalFiles follows LOCAL_CONFIG_FILE, which the files that it names may change.
func (l *loader) readLocalFiles() {
	var list string
	var pos source.Pos
	var pending []string
	done := map[string]bool{}
	for {
		if now, at := l.setting("LOCAL_CONFIG_FILE"); now != list {
			list, pos = now, at
			pending = slices.DeleteFunc(paths(list), func(name string) bool { return done[name] })
		}
		if len(pending) == 0 {
			return
		}
		required, err := l.Bool("REQUIRE_LOCAL_CONFIG_FILE")
		l.reader.Report(pos, err)
		l.reader.Include(pending[0], !required, pos)
		done[pending[0]], pending = true, pending[1:]
	}
}

func (l *loader) readUserFile() {
	if l.options.SiteOnly {
		return
	}
	path, pos := l.setting("USER_CONFIG_FILE")
	if path != "" && !filepath.IsAbs(path) {
		path = filepath.Join(l.home(), ".condor", path)
	}
	// Any failure means that there is none: a home directory may be closed to a service account.
	if _, err := os.Stat(path); err == nil {
		l.reader.Include(path, true, pos)
	}
}

func (l *loader) readEnvironment() {
	const prefix = "_CONDOR_"
	pos := source.Pos{File: Environment}
	for _, variable := range l.options.Environ {
		name, value, _ := strings.Cut(variable, "=")
		if len(name) <= len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) {
			continue
		}
		name = name[len(prefix):]
		l.reader.Report(pos, l.table.Define(name, strings.TrimSpace(value), pos))
		if d, ok := l.table.Assigned(name); ok {
			l.assigned(d)
		}
	}
}

// useAutomaticTemplates obeys each AUTO_USE_<category>_<template> that is true.
func (l *loader) useAutomaticTemplates() {
	const prefix = "AUTO_USE_"
	for _, d := range l.table.Definitions() {
		if len(d.Name) <= len(prefix) || !strings.EqualFold(d.Name[:len(prefix)], prefix) {
			continue
		}
		wanted, err := l.Bool(d.Name)
		l.reader.Report(d.Pos, err)
		if wanted {
			l.reader.ReadAt(d.Pos, "use "+strings.Replace(d.Name[len(prefix):], "_", " : ", 1))
		}
	}
}

func (c *Config) lookupEnv(name string) (string, bool) {
	return macro.LookupIn(c.options.Environ, name)
}

func (c *Config) getenv(name string) string {
	value, _ := c.lookupEnv(name)
	return value
}
