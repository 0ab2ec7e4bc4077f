// Package classadeval is classad_eval, which evaluates expressions against ads from the command line.
package classadeval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/usermap"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

const badUsage = cli.Exit(255)

// A calculator holds what the arguments so far have set up.
type calculator struct {
	call  *cli.Call
	my    *classad.Ad
	env   classad.Env
	quiet bool
	shown bool // my has been printed since it was last assigned to
}

// Run takes the arguments from left to right, and stops at the first bad one.
func Run(_ context.Context, call *cli.Call) error {
	c := &calculator{call: call, my: classad.NewAd()}
	maps := sync.OnceValue(c.loadUserMaps)
	c.env.UserMap = func(set, user string) (string, bool) { return maps().Lookup(set, user) }
	for words := call.Args; len(words) > 0; {
		used, err := c.take(words)
		if err != nil {
			return err
		}
		words = words[used:]
	}
	return nil
}

func (c *calculator) syntax(path *string) cli.Syntax {
	return cli.Syntax{
		Summary:  "Evaluate ClassAd expressions, in an ad that files and assignments build from left to right.",
		Operands: "{EXPRESSION | NAME=EXPRESSION | '[ AD ]'}...",
		Flags: []cli.Flag{
			{Name: "file", Alias: "my-file", Args: "FILE", Help: "start again from the first ad in FILE", Set: cli.Text(path)},
			{Name: "target-file", Args: "FILE", Help: "make the first ad in FILE the TARGET", Set: cli.Text(path)},
			{Name: "quiet", Help: "print values only, not the ad", Set: cli.On(&c.quiet)},
			{Name: "debug", Help: "trace debug() on standard error", Set: func(cli.Use) error {
				c.env.Debug = c.call.Stderr
				return nil
			}},
		},
	}
}

// take applies the first word and returns how many it used. A flag cannot be abbreviated,
// since any other word that starts with a dash is a negation.
func (c *calculator) take(words []string) (used int, err error) {
	var path string
	syntax := c.syntax(&path)
	name, dashed := strings.CutPrefix(words[0], "-")
	name = strings.TrimPrefix(name, "-")
	row := slices.IndexFunc(syntax.Flags, func(f cli.Flag) bool { return name != "" && (name == f.Name || name == f.Alias) })
	if !dashed || row < 0 && name != "help" {
		c.warnOfTypo(words[0])
		return 1, c.operand(words[0])
	}
	flag := *c.call
	flag.Args = words[:1]
	if row >= 0 && syntax.Flags[row].Args != "" {
		flag.Args = words[:min(2, len(words))]
	}
	switch err := syntax.Parse(&flag); {
	case errors.Is(err, cli.Exit(0)):
		return 0, err
	case err != nil:
		fmt.Fprintf(c.call.Stderr, "%s: %v\n", c.call.Name, err)
		return 0, badUsage
	case name == "target-file":
		c.env.Target, err = firstAd(path)
		return 2, err
	case len(flag.Args) == 2:
		c.my, err = firstAd(path)
		return 2, err
	}
	return 1, nil
}

// warnOfTypo speaks up when a word that looks like a flag negates an attribute that does not exist.
func (c *calculator) warnOfTypo(word string) {
	if !strings.HasPrefix(word, "-") || strings.Trim(word, "-abcdefghijklmnopqrstuvwxyz") != "" {
		return
	}
	e, err := classad.Parse(word)
	if err == nil && word != "-undefined" && (classad.Env{My: c.my, Target: c.env.Target}).Eval(e).IsUndefined() {
		fmt.Fprintf(c.call.Stderr, "%s: warning: %s is not a flag, and is taken for an expression; see -help\n", c.call.Name, word)
	}
}

// firstAd reads a file of ads in any format, or one that holds assignments as an argument would.
func firstAd(path string) (*classad.Ad, error) {
	text, err := source.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if ad, err := assignments(text); err == nil {
		return ad, nil
	}
	var problems source.Problems
	for ad, err := range classad.Read(strings.NewReader(text), classad.Auto) {
		syntax, malformed := errors.AsType[*classad.SyntaxError](err)
		if !malformed {
			return ad, cmp.Or(problems.Err(), err)
		}
		problems.Add(source.Pos{File: path, Line: syntax.Line}, syntax.Msg, "")
	}
	return classad.NewAd(), problems.Err()
}

func (c *calculator) operand(word string) error {
	e, exprErr := classad.Parse(strings.TrimRight(word, "; \t\r\n"))
	ad, adErr := assignments(word)
	switch {
	case adErr == nil:
		for name, e := range ad.All() {
			c.my.Set(name, e)
		}
		c.shown = false
		return nil
	case exprErr == nil:
		return c.evaluate(e)
	}
	return fmt.Errorf("cannot read %.60q: %w", word, furthest(exprErr, adErr))
}

// assignments reads an ad whose brackets may be left out.
func assignments(word string) (*classad.Ad, error) {
	if strings.HasPrefix(strings.TrimSpace(word), "[") {
		return classad.ParseAd(word)
	}
	ad, err := classad.ParseAd("[\n" + word + "\n]")
	if syntax, ok := errors.AsType[*classad.SyntaxError](err); ok {
		if syntax.Line--; syntax.Line > 1+strings.Count(word, "\n") {
			return nil, &classad.SyntaxError{Line: 1, Column: len(word) + 1, Msg: "expected more, but the text ends here"}
		}
	}
	return ad, err
}

// furthest picks the error of the reading that got further, which is probably the one that was meant.
func furthest(first, second error) error {
	a, _ := errors.AsType[*classad.SyntaxError](first)
	b, _ := errors.AsType[*classad.SyntaxError](second)
	if cmp.Or(b.Line-a.Line, b.Column-a.Column) > 0 {
		return second
	}
	return first
}

func (c *calculator) evaluate(e *classad.Expr) error {
	if !c.quiet && !c.shown {
		fmt.Fprintln(c.call.Stdout, classad.Record(c.my))
		c.shown = true
	}
	c.env.My = c.my
	_, err := fmt.Fprintln(c.call.Stdout, c.env.Eval(e))
	return err
}

// loadUserMaps runs only if userMap() is called: nothing else here depends on the configuration.
func (c *calculator) loadUserMaps() (maps usermap.Maps) {
	cfg, err := config.Load(config.Options{})
	if err == nil {
		maps, err = usermap.Load(cfg, "TOOL")
	}
	if err != nil {
		fmt.Fprintln(c.call.Stderr, err)
	}
	return maps
}
