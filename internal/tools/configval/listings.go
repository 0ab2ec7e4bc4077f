package configval

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// allNames returns the names that are set, built in or detected, sorted.
func (r *request) allNames() (names []string) {
	for _, d := range r.config.Definitions() {
		names = append(names, d.Name)
	}
	for _, knob := range config.Knobs() {
		names = append(names, knob.Name)
	}
	names = append(names, config.Detected()...)
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return slices.CompactFunc(names, strings.EqualFold)
}

// patterns returns the operands as regular expressions, or one that matches every name.
func (r *request) patterns() ([]*regexp.Regexp, error) {
	texts := r.names
	if len(texts) == 0 {
		texts = []string{""}
	}
	patterns := make([]*regexp.Regexp, len(texts))
	for i, text := range texts {
		var err error
		if patterns[i], err = regexp.Compile("(?i)" + text); err != nil {
			return nil, fmt.Errorf("%q is not a regular expression: %w", text, err)
		}
	}
	return patterns, nil
}

func (r *request) printDump() error {
	patterns, err := r.patterns()
	if err != nil {
		return err
	}
	var problems source.Problems
	fmt.Fprintf(r.stdout, "# Configuration from machine: %s\n", r.config.Get("FULL_HOSTNAME"))
	for i, pattern := range patterns {
		fmt.Fprintln(r.stdout)
		if len(r.names) > 0 {
			fmt.Fprintf(r.stdout, "# Parameters with names that match %s:\n", r.names[i])
		}
		for _, name := range r.allNames() {
			if !pattern.MatchString(name) {
				continue
			}
			if problem, ok := errors.AsType[source.Problem](r.dumpName(name)); ok {
				problems.Append(problem)
			}
		}
	}
	if !r.verbose {
		fmt.Fprintln(r.stdout, "# Contributing configuration file(s):")
		for _, name := range r.config.Sources() {
			fmt.Fprintf(r.stdout, "#\t%s\n", name)
		}
	}
	return problems.Err()
}

func (r *request) dumpName(name string) (err error) {
	s, ok := r.find(name)
	if !ok {
		return nil
	}
	var value string
	if r.expand || r.verbose {
		if value, err = r.expanded(s); err != nil {
			return err
		}
	}
	shown, label, other := s.raw, "expanded", value
	if r.expand {
		shown, label, other = value, "raw", s.raw
	}
	printAssignment(r.stdout, name, shown)
	if !r.verbose {
		return nil
	}
	printNote(r.stdout, "at", s.origin)
	printNote(r.stdout, label, other)
	if knob, ok := config.FindKnob(name); ok && knob.Default != "" {
		printNote(r.stdout, "default", knob.Default)
	}
	return nil
}

func (r *request) printSummary() error {
	patterns, err := r.patterns()
	if err != nil {
		return err
	}
	matches := func(name string) bool {
		return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(name) })
	}
	fmt.Fprintf(r.stdout, "# condor_config_val %s\n", version.Condor())
	if r.detected {
		printHeading(r.stdout, detected)
		for _, name := range slices.Sorted(slices.Values(config.Detected())) {
			if s, ok := r.find(name); ok && s.origin == detected && matches(name) {
				printAssignment(r.stdout, name, s.raw)
			}
		}
	}
	r.printChanges(r.stdout, matches, false)
	return nil
}

func (r *request) writeConfig() error {
	var text bytes.Buffer
	r.printChanges(&text, func(string) bool { return true }, !r.upgrade)
	if r.writeTo == "-" {
		_, err := text.WriteTo(r.stdout)
		return err
	}
	return os.WriteFile(r.writeTo, text.Bytes(), 0o644)
}

// printChanges prints the definitions in force under the names of their files.
// One that repeats a default is left out, or shown as a comment.
func (r *request) printChanges(w io.Writer, wanted func(name string) bool, showUnchanged bool) {
	file := ""
	for _, d := range r.config.Definitions() {
		raw := d.Raw()
		knob, known := config.FindKnob(d.Name)
		unchanged := known && knob.Default == raw
		if !wanted(d.Name) || unchanged && !showUnchanged {
			continue
		}
		if d.Pos.File != file {
			file = d.Pos.File
			printHeading(w, file)
		}
		if unchanged {
			fmt.Fprint(w, "#")
		}
		printAssignment(w, d.Name, raw)
	}
}

func printHeading(w io.Writer, file string) { fmt.Fprintf(w, "\n#\n# from %s\n#\n", file) }
