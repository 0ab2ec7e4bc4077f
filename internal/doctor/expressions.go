package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/power"
)

// perSlot is the prefix by which a knob is set for some slots alone.
var perSlot = source.Pattern(`^SLOT(_TYPE_)?\d+_`)

// policies returns what is wrong with expressions that parse.
func (f Settings) policies() (problems source.Problems) {
	jobAd, _ := sampleJob.Unpack(nil) // a test sees to both
	slot, _ := sampleSlot.Unpack(f.Slot)
	for _, d := range f.Config.Definitions() {
		name := perSlot().ReplaceAllString(bare(d), "")
		knob, _ := config.FindKnob(name)
		const isAttribute = "%s is %s, which in an expression is an attribute that nothing has"
		value := f.Config.Get(d.Name)
		switch _, isState := power.ParseState(value); {
		case knob.Name == "" && strings.HasSuffix(name, "_LIMIT") && job.IsName(value):
			problems.Warn(d.Pos, fmt.Sprintf("%s is %.60s, which as a concurrency limit counts as 0", d.Name, value), "write a number")
		case name == "HIBERNATE" && isState && job.IsName(value):
			problems.Add(d.Pos, fmt.Sprintf(isAttribute, d.Name, value), fmt.Sprintf("write %q, with the quotes", value))
			continue
		case knob.Type == config.Expression && matches("YES NO ON OFF", strings.ToUpper(value)):
			problems.Add(d.Pos, fmt.Sprintf(isAttribute, d.Name, value), "write true or false")
		}
		isPolicy := (knob.Type == config.Expression || strings.HasPrefix(name, "SYSTEM_PERIODIC_")) && !strings.HasSuffix(name, "_NAMES")
		if expr, err := f.Config.Expr(d.Name); isPolicy && expr != nil && err == nil {
			tryPolicy(&problems, d, name, expr, jobAd, slot)
			f.checkNames(&problems, d, expr, jobAd, slot)
		}
	}
	return problems
}

// tryPolicy adds what is wrong with the value that an expression has for an ordinary job and slot. The name is its knob's.
func tryPolicy(problems *source.Problems, d *macro.Definition, name string, expr *classad.Expr, jobAd, slot *classad.Ad) {
	my, target := slot, jobAd
	if matches("SYSTEM_PERIODIC_* SYSTEM_ON_* JOB_DEFAULT_* APPEND_* DEFAULT_RANK START_*_UNIVERSE", name) {
		my, target = jobAd, slot
	}
	switch value, missing := (classad.Env{My: my, Target: target}).Eval(expr), lacking(expr, my, target); {
	case value.Kind() == classad.ErrorKind && missing != nil:
		problems.Warn(d.Pos, fmt.Sprintf("%s evaluates to ERROR for a job and slot that lack %s", d.Name, phrase.List(missing)),
			fmt.Sprintf("give a default, as in (%s ?: 0)", missing[0]))
	case value.Kind() == classad.ErrorKind:
		problems.Add(d.Pos, d.Name+" evaluates to ERROR for an ordinary job and slot, and so is never true", "look for a misspelt function, or text compared with a number")
	case name == "HIBERNATE":
		if _, isState := power.StateOf(value); !isState && !value.IsUndefined() {
			problems.Add(d.Pos, fmt.Sprintf("%s gives %.60v, which is no state", d.Name, value), `have it give "RAM", "DISK", "OFF" or "NONE"`)
		}
	case value.Kind() == classad.StringKind && !strings.HasSuffix(name, "_REASON"):
		problems.Add(d.Pos, fmt.Sprintf("%s is the text %.60v, and not a number or a truth value", d.Name, value), "take off the quotes")
	}
}

// checkNames adds the attributes and macros of an expression that were probably meant to be others.
func (f Settings) checkNames(problems *source.Problems, d *macro.Definition, expr *classad.Expr, jobAd, slot *classad.Ad) {
	for ref := range expr.References() {
		if slot.Lookup(ref.Name) != nil || jobAd.Lookup(ref.Name) != nil {
			continue
		}
		if cause, remedy := f.explainUnknown(ref, slot, jobAd); cause != "" {
			problems.Warn(d.Pos, fmt.Sprintf("%s reads %s, %s", d.Name, ref.Spelling, cause), remedy)
		}
	}
	for _, missing := range emptyMacros(f.Config, d) {
		problems.Warn(d.Pos, fmt.Sprintf("%s uses $(%s), which is not defined", d.Name, missing), suggestMacro(f.Config, missing))
	}
}

// lacking returns the attributes that an expression reads and neither ad has, or nil if it would be an error with them too.
func lacking(expr *classad.Expr, my, target *classad.Ad) (missing []string) {
	for ref := range expr.References() {
		if my.Lookup(ref.Name) == nil && target.Lookup(ref.Name) == nil && !slices.Contains(missing, ref.Spelling) {
			missing = append(missing, ref.Spelling)
		}
	}
	for _, guess := range []classad.Value{classad.Int(1), classad.String("1")} {
		my, target := my.Child(), target.Child()
		for _, name := range missing {
			my.SetValue(name, guess)
			target.SetValue(name, guess)
		}
		if (classad.Env{My: my, Target: target}).Eval(expr).Kind() != classad.ErrorKind {
			return missing
		}
	}
	return nil
}

// explainUnknown says nothing of a name that is like no other, since jobs may have any attribute.
func (f Settings) explainUnknown(ref classad.Reference, ads ...*classad.Ad) (cause, remedy string) {
	if d, ok := f.Config.Definition(ref.Spelling); ok && d.Raw() != "" && ref.Scope != classad.Target && !f.Asked[strings.ToUpper(ref.Spelling)] {
		return "which is a setting and not an attribute", fmt.Sprintf("write $(%s), or list it in STARTD_ATTRS", ref.Spelling)
	}
	meant, near := source.Nearest(ref.Spelling, func(yield func(string) bool) {
		for _, ad := range ads {
			for name := range ad.All() {
				if !yield(name) {
					return
				}
			}
		}
	})
	if !near || f.Asked[strings.ToUpper(ref.Spelling)] {
		return "", ""
	}
	return "which neither slots nor ordinary jobs have", "did you mean " + meant + "?"
}

var plainReference = source.Pattern(`(?:^|[^$])\$\(([A-Za-z_][A-Za-z0-9_.]*)\)`)

func emptyMacros(cfg *config.Config, d *macro.Definition) (names []string) {
	for _, found := range plainReference().FindAllStringSubmatch(d.Raw(), -1) {
		_, known := config.FindKnob(found[1])
		if _, defined := cfg.Definition(found[1]); !defined && !known && !strings.EqualFold(found[1], "DOLLAR") {
			names = append(names, found[1])
		}
	}
	return names
}

func suggestMacro(cfg *config.Config, missing string) string {
	var names []string
	for _, d := range cfg.Definitions() {
		names = append(names, d.Name)
	}
	for _, knob := range config.Knobs() {
		names = append(names, knob.Name)
	}
	if meant, near := source.Nearest(missing, slices.Values(names)); near {
		return "did you mean $(" + meant + ")?"
	}
	return "define it, or give it a default: $(" + missing + ":value)"
}

// blameEmptyMacro adds the root cause to a refusal of a value in which a reference has expanded to nothing.
func blameEmptyMacro(cfg *config.Config, refusal source.Problem) source.Problem {
	for _, d := range cfg.Definitions() {
		if missing := emptyMacros(cfg, d); d.Pos == refusal.Pos && missing != nil {
			refusal.Cause += fmt.Sprintf("; it uses $(%s), which is not defined", missing[0])
			refusal.Remedy = suggestMacro(cfg, missing[0])
		}
	}
	return refusal
}
