package cedar

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// tellValue answers with a knob's value.
func (c *call) tellValue(context.Context) error {
	name := c.Text()
	if err := c.Done(); err != nil {
		return err
	}
	c.PutText(cmp.Or(c.env.Current().Get(name), "Not defined"))
	return c.End()
}

// tellDefinition answers with a knob's value and where that comes from, or with the names that match a pattern.
func (c *call) tellDefinition(context.Context) error {
	name := c.Text()
	if err := c.Done(); err != nil {
		return err
	}
	for _, text := range definitionOf(c.env.Current(), name) {
		c.PutText(text)
	}
	return c.End()
}

func definitionOf(cfg *config.Config, name string) []string {
	if pattern, listing := strings.CutPrefix(name, "?names"); listing {
		return knobsMatching(cfg, strings.TrimPrefix(pattern, ":"))
	} else if strings.HasPrefix(name, "?") {
		return []string{fmt.Sprintf("!error:unsup:1: this daemon does not answer %.40q", name)}
	}
	usual, known := cfg.Default(name)
	raw, place := usual, "<Default>"
	if definition, found := cfg.Definition(name); found && definition.Pos.File != "" {
		raw, place = definition.Raw(), fmt.Sprintf("%s, line %d", definition.Pos.File, definition.Pos.Line)
	} else if found {
		raw = definition.Raw()
	} else if !known {
		return []string{stream.NoText}
	}
	const timesUsed = "0"
	return []string{cmp.Or(cfg.Get(name), stream.NoText), strings.ToUpper(name) + " = " + raw, place, cmp.Or(usual, stream.NoText), timesUsed}
}

func knobsMatching(cfg *config.Config, pattern string) []string {
	const longestPattern = 1000
	wanted, err := regexp.Compile("(?i)" + pattern[:min(len(pattern), longestPattern)])
	if err != nil || len(pattern) > longestPattern {
		return []string{fmt.Sprintf("!error:regex:0: %.80q is no regular expression of at most %d bytes", pattern, longestPattern)}
	}
	all := map[string]bool{}
	for _, definition := range cfg.Definitions() {
		all[strings.ToUpper(definition.Name)] = true
	}
	for _, knob := range config.Knobs() {
		all[knob.Name] = true
	}
	maps.DeleteFunc(all, func(name string, _ bool) bool { return !wanted.MatchString(name) || cfg.Get(name) == "" })
	if len(all) == 0 {
		return []string{""}
	}
	return slices.Sorted(maps.Keys(all))
}
