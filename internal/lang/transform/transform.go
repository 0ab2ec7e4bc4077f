// Package transform is the language in which a site rewrites ads: SET, DEFAULT, EVALSET, EVALMACRO, COPY,
// RENAME and DELETE under a REQUIREMENTS, among the macros and conditionals of package macro.
package transform

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Transform is safe for concurrent use.
type Transform struct {
	name         string
	requirements []*classad.Expr
	statements   []statement // if it uses no macros
	text         string      // otherwise
	cfg          *config.Config
	universe     *int64 // of a route, where UNIVERSE is no requirement but what the job becomes
}

// valuePrefix stands for MY. inside the macro functions that want an attribute's value and not its expression.
const valuePrefix = "myvalue."

// Load reads the transform that a knob holds.
func Load(cfg *config.Config, knob string) (*Transform, error) {
	return (&Transform{name: knob, cfg: cfg}).load()
}

func (t *Transform) load() (*Transform, error) {
	cfg, knob := t.cfg, t.name
	definition, ok := cfg.Definition(knob)
	if !ok {
		return nil, fmt.Errorf("%s is not defined", knob)
	}
	text, err := strings.TrimSpace(definition.Raw()), error(nil)
	if strings.HasPrefix(text, "[") {
		text, err = fromAd(cfg.Get(knob))
	}
	if err == nil {
		err = t.parse(text)
	}
	if err != nil {
		return nil, source.Problem{Pos: definition.Pos, Cause: knob + ": " + err.Error()}
	}
	return t, nil
}

func (t *Transform) parse(text string) error {
	var failures []error
	plain := true
	for lines := macro.NewLines(t.name, text); ; {
		line, pos, ok := lines.Next()
		if !ok {
			break
		}
		verb, rest := cutWord(line)
		var err error
		switch verb = strings.ToLower(verb); {
		case strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "@=") || strings.Contains(verb, "="):
			plain = false
			if tag, multiline := strings.CutPrefix(rest, "@="); multiline {
				for raw, _, ok := lines.Raw(); ok && strings.TrimSpace(raw) != "@"+strings.TrimSpace(tag); {
					raw, _, ok = lines.Raw()
				}
			}
		case verb == "requirements" || verb == "universe":
			if line, err = t.cfg.Expand(line); err == nil {
				err = t.add(line)
			}
		case verb == "if" || verb == "elif" || verb == "else" || verb == "endif" || isVerb(verb) && (strings.Contains(rest, "$") || verb == "evalmacro"):
			plain = false
		default:
			err = t.add(line)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("its line %d: %w", pos.Line, err))
		}
	}
	if !plain {
		t.statements, t.text = nil, text
		for _, function := range []string{"$INT(", "$REAL(", "$STRING("} {
			t.text = strings.NewReplacer(function+"MY.", function+valuePrefix, function+"My.", function+valuePrefix, function+"my.", function+valuePrefix).Replace(t.text)
		}
	}
	return errors.Join(failures...)
}

// Plain reads statements in which nothing is expanded, so that a user may write them.
func Plain(lines []string) (*Transform, error) {
	const most = 64
	if len(lines) > most {
		return nil, fmt.Errorf("a job's own transform may have at most %d lines", most)
	}
	t := &Transform{}
	for _, line := range lines {
		if err := t.add(line); err != nil {
			return nil, err
		}
		if last := len(t.statements) - 1; last >= 0 && t.statements[last].pattern != nil {
			return nil, errors.New("a job's own transform takes no regular expressions")
		}
	}
	return t, nil
}

func (t *Transform) add(line string) error {
	s, err := parseStatement(line)
	switch {
	case err != nil:
	case s.verb == "requirements":
		t.requirements = append(t.requirements, s.expr)
	case s.verb == "universe" && t.universe != nil:
		*t.universe = s.universe
	case s.verb == "universe":
		t.requirements = append(t.requirements, classad.MustParse(fmt.Sprint("JobUniverse == ", s.universe)))
	default:
		t.statements = append(t.statements, s)
	}
	return err
}

// Apply changes an ad if it meets the requirements. Expressions are evaluated in env, with the ad as MY.
func (t *Transform) Apply(ad *classad.Ad, env classad.Env) (applied bool, _ error) {
	return On(ad, env).Apply(t)
}

// A Series is the work of one or more transforms on an ad. Each sees the macros of those before it.
type Series struct {
	ad        *classad.Ad
	env       classad.Env
	table     *macro.Table // nil until one of them has macros
	evaluated map[string]string
}

// On begins a series. Expressions are evaluated in env, with the ad as MY.
func On(ad *classad.Ad, env classad.Env) *Series {
	env.My = ad
	return &Series{ad: ad, env: env}
}

// Apply changes the ad if it meets a transform's requirements.
func (s *Series) Apply(t *Transform) (applied bool, _ error) {
	for _, requirement := range t.requirements {
		if !s.env.Eval(requirement).IsTrue() {
			return false, nil
		}
	}
	return true, s.Force(t)
}

// Force changes the ad whatever a transform's requirements say.
func (s *Series) Force(t *Transform) error {
	for _, statement := range t.statements {
		if err := statement.apply(s.ad, s.env); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	if t.text == "" {
		return nil
	}
	if s.table == nil {
		s.evaluated = map[string]string{}
		s.table = s.macros(t.cfg)
	}
	return t.interpret(s)
}

// macros returns a table in which values from the ad are never expanded in turn.
func (s *Series) macros(cfg *config.Config) *macro.Table {
	ad, env, evaluated := s.ad, s.env, s.evaluated
	return &macro.Table{
		Default: func(name string) (string, bool) { value := cfg.Get(name); return value, value != "" },
		Live: func(name string) (string, bool) {
			value, ok := evaluated[name]
			if attribute, wanted := strings.CutPrefix(name, valuePrefix); wanted && ad.Get(attribute) != nil {
				value, ok = env.Attr(classad.NameOf(attribute)).OldString(), true
			} else if attribute, wanted := strings.CutPrefix(name, "my."); wanted && ad.Get(attribute) != nil {
				value, ok = unquoted(ad.Get(attribute)), true
			}
			return macro.Escape(value), ok
		},
	}
}

// interpret reads the text afresh, since its macros may depend on the ad.
func (t *Transform) interpret(series *Series) error {
	ad, env, table, evaluated := series.ad, series.env, series.table, series.evaluated
	reader := &macro.Reader{Table: table, Assigned: func(d *macro.Definition) { delete(evaluated, strings.ToLower(d.Name)) }}
	reader.Statement = func(line string, pos source.Pos, _ *macro.Lines) bool {
		if verb, _ := cutWord(line); strings.EqualFold(verb, "requirements") {
			return true
		}
		var s statement
		line, err := table.Expand(line, pos)
		if err == nil {
			s, err = parseStatement(line)
		}
		if err == nil && s.verb == "evalmacro" {
			evaluated[strings.ToLower(s.name)] = unquoted(classad.Literal(env.Eval(s.expr)))
		} else if err == nil {
			err = s.apply(ad, env)
		}
		reader.Report(pos, err)
		return true
	}
	reader.Read(t.name, t.text)
	return reader.Problems.Err()
}

func unquoted(expr *classad.Expr) string {
	value, _ := expr.Constant()
	if text, ok := value.AsString(); ok {
		return text
	}
	return expr.OldString()
}

// fromAd turns the older form, an ad of copy_, delete_, set_ and eval_set_ attributes, into statements.
func fromAd(text string) (string, error) {
	ad, err := classad.ParseAd(text)
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	if requirements := ad.Get("Requirements"); requirements != nil {
		fmt.Fprintln(&lines, "REQUIREMENTS", strings.NewReplacer("TARGET.", "", "target.", "", "Target.", "").Replace(requirements.OldString()))
	}
	for _, prefix := range []string{"copy_", "delete_", "set_", "eval_set_"} {
		for name, expr := range ad.All() {
			if !strings.HasPrefix(strings.ToLower(name), prefix) {
				continue
			}
			operand := map[string]string{"copy_": unquoted(expr), "set_": expr.OldString(), "eval_set_": expr.OldString()}[prefix]
			fmt.Fprintln(&lines, strings.ReplaceAll(prefix, "_", ""), name[len(prefix):], operand)
		}
	}
	return lines.String(), nil
}
