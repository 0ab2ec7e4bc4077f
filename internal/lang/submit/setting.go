package submit

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A setting is the expanded value of a command or a knob, and where it came from.
type setting struct {
	name   string // as it was spelt
	text   string
	pos    source.Pos
	broken bool // it could not be expanded, which has been reported
}

func (s setting) given() bool { return s.text != "" }

func (s setting) or(other setting) setting {
	if s.given() {
		return s
	}
	return other
}

func (s setting) withText(text string) setting {
	s.text = text
	return s
}

func (b *builder) knob(name, fallback string) setting {
	return setting{name: name, text: cmp.Or(b.host.Knob(name), fallback), pos: source.Pos{File: "configuration"}}
}

func (b *builder) knobIsTrue(name string, fallback bool) bool {
	s := b.knob(name, "")
	if isAmong(s.text, "yes no") {
		return isAmong(s.text, "yes")
	}
	return b.boolean(s, fallback)
}

// fail reports a mistake in a setting.
func (b *builder) fail(s setting, cause, remedy string) {
	b.failed = true
	if strings.Contains(cause, job.NodePlaceholder) {
		cause = strings.ReplaceAll(cause, job.NodePlaceholder, "$(Node)")
		if _, err := classad.Parse(job.ForNode(s.text, 0)); err == nil {
			cause = "$(Node) is filled in only at the start, too late for a number or an expression"
			remedy = "give each sort of node a queue statement of its own"
		}
	}
	b.note(&b.problems, s, source.Problem{Pos: s.pos, Remedy: remedy}, cause)
}

func (b *builder) warn(s setting, cause, remedy string) {
	b.note(&b.problems, s, source.Problem{Pos: s.pos, Remedy: remedy, Warning: true}, cause)
}

// note records a problem. One that recurs with every job is told only for the first few.
func (b *builder) note(list *source.Problems, s setting, p source.Problem, cause string) {
	p.Cause = s.name
	if b.repeats[p]++; b.repeats[p] <= 3 && !s.broken {
		p.Cause += ": " + cause
		list.Append(p)
	}
}

// report records an error from the macro language, if there is one.
func (b *builder) report(pos source.Pos, err error) {
	b.failed = b.failed || err != nil
	b.problems.Report(pos, err)
}

// need returns a command that the job cannot do without.
func (b *builder) need(command, who string) setting {
	s := b.get(command)
	if !s.given() {
		b.fail(s, "it is missing, and "+who+" needs it", "")
	}
	return s
}

// exclusive refuses two settings that contradict one another.
func (b *builder) exclusive(s, other setting) {
	if s.given() && other.given() {
		b.fail(s, "it cannot be used with "+other.name, "remove one of them")
	}
}

// expression parses a setting. It returns nil for an empty or a faulty one, as do the other conversions.
func (b *builder) expression(s setting) *classad.Expr {
	if !s.given() {
		return nil
	}
	e, err := classad.ParseOld(s.text)
	if err != nil {
		b.fail(s, quote(s.text)+" is not a ClassAd expression: "+syntaxMessage(err), expressionRemedy(s.text))
		return nil
	}
	return e
}

func syntaxMessage(err error) string {
	if syntax, ok := errors.AsType[*classad.SyntaxError](err); ok {
		return syntax.Msg
	}
	return err.Error()
}

func expressionRemedy(text string) string {
	if !strings.ContainsAny(text, `"()<>=+*&|`) && !strings.ContainsAny(text[:1], "0123456789") {
		return "put double quotes around text"
	}
	return ""
}

// evaluate returns the value of a setting that must be known at submit.
func (b *builder) evaluate(text string) classad.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return classad.Int(n)
	}
	e, _ := classad.ParseOld(text) // what does not parse is undefined, which no caller accepts
	return classad.Env{Now: b.host.Now}.Eval(e)
}

func (b *builder) integer(s setting) (n int64, ok bool) {
	if !s.given() {
		return 0, false
	}
	if n, ok = b.evaluate(s.text).AsInt(); !ok {
		b.fail(s, quote(s.text)+" is not a whole number", "")
	}
	return n, ok
}

// integerFrom is integer with a lower bound, which is also the value of an empty setting.
func (b *builder) integerFrom(s setting, least int64) int64 {
	n, ok := b.integer(s)
	if ok && n < least {
		b.fail(s, "it must be at least "+strconv.FormatInt(least, 10), "")
	}
	return max(n, least)
}

func (b *builder) boolean(s setting, fallback bool) bool {
	if !s.given() {
		return fallback
	}
	truth, ok := b.evaluate(s.text).AsBool()
	if !ok {
		b.fail(s, quote(s.text)+" is neither true nor false", "")
		return fallback
	}
	return truth
}

// choice returns the index of the setting among the choices, or -1.
func (b *builder) choice(s setting, choices ...string) int {
	for i, choice := range choices {
		if strings.EqualFold(s.text, choice) {
			return i
		}
	}
	if s.given() {
		b.fail(s, quote(s.text)+" is not a choice", "write one of "+strings.Join(choices, ", "))
	}
	return -1
}

// compose parses an expression that a rule has put together from parts that parse.
func (b *builder) compose(s setting, text string) *classad.Expr {
	return b.composed.get(text, func() *classad.Expr {
		e, err := classad.Parse(text)
		if err != nil {
			b.fail(s, syntaxMessage(err), "")
		}
		return e
	})
}

func number(n int64) *classad.Expr { return classad.Literal(classad.Int(n)) }
func text(s string) *classad.Expr  { return classad.Literal(classad.String(s)) }

var truths = sync.OnceValues(func() (no, yes *classad.Expr) {
	return classad.Literal(classad.Bool(false)), classad.Literal(classad.Bool(true))
})

func truth(t bool) *classad.Expr {
	no, yes := truths()
	if t {
		return yes
	}
	return no
}

// optional is text, or nothing for an empty string.
func optional(s string) *classad.Expr {
	if s == "" {
		return nil
	}
	return text(s)
}
