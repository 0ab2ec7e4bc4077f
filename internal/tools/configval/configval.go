// Package configval is condor_config_val. This file reads the command line; values.go prints
// the names asked for, listings.go whole configurations, and templates.go what "use" stands for.
// With running.go, they come from a daemon.
package configval

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// A request is the command line, and then the configuration that answers it.
type request struct {
	names                          []string
	raw, expand, defaults, verbose bool
	dump, trace, sources, version  bool
	macro, cleanPath               bool
	summary, detected              bool
	writeTo                        string
	upgrade                        bool
	options                        config.Options
	daemon, machine                string
	target                         pool.Target

	config         *config.Config
	history        []*macro.Definition // every assignment, for -trace
	stdout, stderr io.Writer
}

func (r *request) syntax() cli.Syntax {
	accept := func(cli.Use) error { return nil }
	return cli.Syntax{
		Summary:  "Print the values of configuration names, or with \"use\" the text of a template.",
		Operands: "NAME... | use CATEGORY[:TEMPLATE]",
		Operand:  func(word string) error { r.names = append(r.names, word); return nil },
		Flags: append([]cli.Flag{
			{Name: "v|erbose", Help: "also say where each value was set", Set: cli.On(&r.verbose)},
			{Name: "raw", Help: "print values unexpanded", Set: cli.On(&r.raw)},
			{Name: "ex|panded", Help: "print values expanded, also with -dump", Set: cli.On(&r.expand)},
			{Name: "ev|aluate", Help: "the same as -expanded", Set: cli.On(&r.expand)},
			{Name: "def|ault", Help: "print the built-in values", Set: cli.On(&r.defaults)},
			{Name: "du|mp", Help: "print every name that matches a regular expression, or all", Set: cli.On(&r.dump)},
			{Name: "sum|mary", Options: "detected", Help: "print what differs from the defaults, file by file", Set: option(&r.summary, "detected", &r.detected)},
			{Name: "tr|ace", Help: "first print each assignment to the names", Set: cli.On(&r.trace)},
			{Name: "con|fig", Help: "print the files that were read", Set: cli.On(&r.sources)},
			{Name: "mac|ro", Options: "path", Help: "expand the operands as text, and perhaps tidy them as paths", Set: option(&r.macro, "path", &r.cleanPath)},
			{Name: "write|config", Options: "upgrade", Args: "FILE", Help: "write the configuration as one file; - is standard output", Set: func(use cli.Use) error {
				r.writeTo = use.Args[0]
				return option(new(bool), "upgrade", &r.upgrade)(use)
			}},
			{Name: "sub|system", Args: "NAME", Help: "answer as that daemon would", Set: cli.Text(&r.options.Subsystem)},
			{Name: "loc|al-name", Args: "NAME", Help: "answer as a daemon with that local name would", Set: cli.Text(&r.options.LocalName)},
			{Name: "root|-config", Args: "FILE", Help: "start from this file", Set: cli.Text(&r.options.Root)},
			{Name: "mix|edcase", Help: "print names as they were spelled, which is the default", Set: accept},
			{Name: "deb|ug", Options: "LEVELS", Help: "accepted; there is no further output", Set: accept},
			{Name: "vers|ion", Help: "print the version", Set: cli.On(&r.version)},
			{Name: "set"}, {Name: "unset"}, {Name: "rset"}, {Name: "runset"}, {Name: "used"}, {Name: "unused"},
			{Name: "n|ame", Args: "MACHINE", Help: "ask that machine's master, or the daemon given", Set: cli.Text(&r.machine)},
			{Name: "add|ress", Args: "<ADDRESS>", Help: "likewise, by its MyAddress", Set: cli.Text(&r.machine)},
			query.PoolFlag("p|ool", &r.target),
		}, query.DaemonFlags(&r.daemon, "mas|ter", "sc|hedd", "st|artd", "col|lector", "neg|otiator")...),
	}
}

// option sets a flag that allows one word after a colon.
func option(flag *bool, word string, chosen *bool) func(cli.Use) error {
	return func(use cli.Use) error {
		*flag, *chosen = true, use.Options != ""
		if !strings.HasPrefix(word, strings.ToLower(use.Options)) {
			return fmt.Errorf("only %q may follow the colon", word)
		}
		return nil
	}
}

// Run is condor_config_val.
func Run(ctx context.Context, call *cli.Call) (err error) {
	r := request{stdout: call.Stdout, stderr: call.Stderr}
	if err := r.syntax().Parse(call); err != nil {
		return err
	}
	switch {
	case r.version:
		fmt.Fprintf(r.stdout, "%s\n%s\n", version.Condor(), version.Platform())
		return nil
	case len(r.names) > 0 && strings.EqualFold(r.names[0], "use") && !r.dump && !r.macro:
		return r.printTemplates(r.names[1:])
	case len(r.names) == 0 && !r.dump && !r.summary && !r.sources && r.writeTo == "":
		return errors.New("name something to print, or give -dump for everything; see " + call.Name + " -help")
	}
	if r.trace {
		r.options.Assigned = func(d *macro.Definition) { r.history = append(r.history, d) }
	}
	if r.asks() {
		r.config, err = r.ask(ctx)
	} else {
		r.config, err = config.Load(r.options)
	}
	if err != nil {
		return err
	}
	if warnings := r.config.Warnings(); len(warnings) > 0 {
		fmt.Fprintln(r.stderr, warnings)
	}
	return r.answer()
}

func (r *request) answer() error {
	if r.sources {
		r.printSources()
	}
	for _, d := range r.history {
		bare := d.Name[strings.LastIndexByte(d.Name, '.')+1:]
		if slices.ContainsFunc(r.names, func(name string) bool { return strings.EqualFold(name, d.Name) || strings.EqualFold(name, bare) }) {
			fmt.Fprintf(r.stdout, "# %s: %s = %s\n", origin(d), d.Name, strings.ReplaceAll(d.Raw(), "\n", "\n#   "))
		}
	}
	if r.writeTo != "" {
		if err := r.writeConfig(); err != nil {
			return err
		}
	}
	switch {
	case r.summary:
		return r.printSummary()
	case r.dump:
		return r.printDump()
	case r.macro:
		return r.printExpansions()
	}
	return r.printValues()
}
