package configval

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

const (
	builtIn  = "<Default>"
	detected = "<Detected>"
)

// A setting is a name with its unexpanded value.
type setting struct {
	name, raw string
	origin    string
}

func (r *request) find(name string) (setting, bool) {
	if r.defaults {
		raw, ok := r.config.Default(name)
		return setting{name, raw, defaultOrigin(name)}, ok
	}
	d, ok := r.config.Definition(name)
	if !ok {
		return setting{}, false
	}
	return setting{d.Name, d.Raw(), origin(d)}, true
}

func (r *request) expanded(s setting) (string, error) {
	if r.defaults {
		return r.config.Expand(s.raw)
	}
	return r.config.Text(s.name)
}

func origin(d *macro.Definition) string {
	switch {
	case d.Pos.File == "":
		return defaultOrigin(d.Name)
	case d.Pos.Line == 0:
		return d.Pos.File
	}
	return fmt.Sprintf("%s, line %d", d.Pos.File, d.Pos.Line)
}

func defaultOrigin(name string) string {
	if _, ok := config.FindKnob(name); ok {
		return builtIn
	}
	return detected
}

// printValues prints each name that has a value, and fails if any has none.
func (r *request) printValues() (failure error) {
	for _, name := range r.names {
		s, defined := r.find(name)
		value, err := s.raw, error(nil)
		if defined && !r.raw {
			value, err = r.expanded(s)
		}
		switch {
		case err != nil:
			fmt.Fprintln(r.stderr, err)
			failure = cli.Exit(1)
			continue
		case (!defined || value == "" && !r.raw) && r.asks(): // for HTCondor, that is a daemon's answer and no failure
			fmt.Fprintln(r.stdout, "Not defined")
		case !defined || value == "" && !r.raw:
			fmt.Fprintf(r.stderr, "Not defined: %s%s\n", name, r.suggestion(name))
			failure = cli.Exit(1)
		case r.verbose:
			printAssignment(r.stdout, s.name, value)
		default:
			fmt.Fprintln(r.stdout, value)
		}
		if r.verbose {
			r.printDetails(s, defined)
		}
	}
	return failure
}

func (r *request) printDetails(s setting, defined bool) {
	if defined {
		printNote(r.stdout, "at", s.origin)
		if !r.raw {
			printNote(r.stdout, "raw", s.name+" = "+s.raw)
		}
	}
	fmt.Fprintln(r.stdout)
}

func (r *request) suggestion(name string) string {
	if nearest, ok := source.Nearest(name, slices.Values(r.allNames())); ok && !strings.EqualFold(nearest, name) {
		return "; did you mean " + nearest + "?"
	}
	return ""
}

func (r *request) printExpansions() error {
	for _, text := range r.names {
		value, err := r.config.Expand(text)
		if err != nil {
			return err
		}
		if r.cleanPath && value != "" {
			value = filepath.Clean(value)
		}
		if r.verbose {
			value = text + " expands to: " + value
		}
		fmt.Fprintln(r.stdout, value)
	}
	return nil
}

func (r *request) printSources() {
	sources := r.config.Sources()
	if len(sources) == 0 {
		fmt.Fprintln(r.stderr, "No configuration file was read; the defaults apply.")
	}
	for i, name := range sources {
		switch i {
		case 0:
			fmt.Fprintln(r.stderr, "Configuration source:")
		case 1:
			fmt.Fprintln(r.stderr, "Local configuration sources:")
		}
		fmt.Fprintf(r.stdout, "\t%s\n", name)
	}
}

// printAssignment prints a statement that reads back as the value.
func printAssignment(w io.Writer, name, value string) {
	if !strings.Contains(value, "\n") {
		fmt.Fprintf(w, "%s = %s\n", name, value)
		return
	}
	tag := "end"
	for n := 1; strings.Contains(value, "@"+tag); n++ {
		tag = fmt.Sprint("end", n)
	}
	fmt.Fprintf(w, "%s @=%s\n   %s\n@%s\n", name, tag, strings.ReplaceAll(value, "\n", "\n   "), tag)
}

func printNote(w io.Writer, label, text string) {
	if strings.Contains(text, "\n") {
		text = strings.ReplaceAll("\n"+text, "\n", "\n #   ")
	}
	fmt.Fprintf(w, " # %s: %s\n", label, text)
}
