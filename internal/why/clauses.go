package why

import (
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// An expression is taken apart in its printed form, which is exact and puts a blank on each side of an operator.

const (
	// Past these, what is left of an expression counts as one clause.
	maxClauses, maxDepth, maxSplitBytes = 256, 32, 64 << 10
	// clauseSteps bounds the evaluation of one clause, which happens for each machine.
	clauseSteps = 20_000
)

// A Clause is one of the conditions that an expression joins with &&.
type Clause struct {
	Expr *classad.Expr
	// Through lists the attributes that lead to it; it is written in the last, between from and to.
	Through  []string
	from, to int
}

func (c Clause) attribute() string { return c.Through[len(c.Through)-1] }

// Split returns the clauses of an attribute, looking through parentheses and through the ad's other attributes.
func Split(ad *classad.Ad, attribute string) []Clause {
	s := splitter{ad: ad}
	s.enter([]string{attribute}, 0)
	return s.clauses
}

type splitter struct {
	ad      *classad.Ad
	clauses []Clause
}

func (s *splitter) enter(through []string, depth int) {
	expr := s.ad.Get(through[len(through)-1])
	if text := expr.String(); len(text) > maxSplitBytes {
		s.clauses = append(s.clauses, Clause{expr, through, 0, len(text)})
	} else {
		s.split(through, text, 0, depth)
	}
}

func (s *splitter) split(through []string, text string, at, depth int) {
	inner := unwrap(text)
	text, at = inner, at+(len(text)-len(inner))/2
	deeper := depth < maxDepth && len(s.clauses) < maxClauses
	if joints := joints(text); deeper && len(joints) > 0 {
		from := 0
		for _, joint := range joints[:min(len(joints), maxClauses-len(s.clauses))] {
			s.split(through, text[from:joint], at+from, depth+1)
			from = joint + len(" && ")
		}
		s.split(through, text[from:], at+from, depth+1)
		return
	}
	expr, _ := classad.Parse(text) // it is a whole operand of what was printed
	ref, isRef := reference(expr)
	_, constant := s.ad.Lookup(ref.Name).Constant()
	circular := slices.ContainsFunc(through, func(name string) bool { return strings.EqualFold(name, ref.Spelling) })
	if deeper && isRef && ownedBy(s.ad, ref) && s.ad.Lookup(ref.Name) != nil && !constant && !circular {
		s.enter(append(slices.Clip(through), ref.Spelling), depth+1)
		return
	}
	s.clauses = append(s.clauses, Clause{expr, through, at, at + len(text)})
}

// unwrap takes off the parentheses that enclose the whole text.
func unwrap(text string) string {
	pairs := len(text) - len(strings.TrimLeft(text, "("))
	for i, depth := range job.Unquoted(text) {
		if depth < pairs && i >= pairs && i < len(text)-pairs {
			pairs = depth
		}
	}
	pairs = min(pairs, len(text)-len(strings.TrimRight(text, ")")))
	return text[pairs : len(text)-pairs]
}

// outermost returns where any of some operators stands outside all brackets, counting from the blank before it.
func outermost(text string, operators ...string) (found []int) {
	for i, depth := range job.Unquoted(text) {
		if depth == 0 && text[i] == ' ' && slices.ContainsFunc(operators, func(op string) bool { return strings.HasPrefix(text[i+1:], op+" ") }) {
			found = append(found, i)
		}
	}
	return found
}

// joints returns where the text has an && that nothing binds more loosely than.
func joints(text string) []int {
	if outermost(text, "||", "?") != nil {
		return nil
	}
	return outermost(text, "&&")
}

// reference returns the attribute that an expression consists of.
func reference(expr *classad.Expr) (classad.Reference, bool) {
	for ref := range expr.References() {
		text := strings.ToLower(expr.String())
		return ref, strings.TrimPrefix(strings.TrimPrefix(text, "my."), "target.") == ref.Name.String()
	}
	return classad.Reference{}, false
}

func ownedBy(ad *classad.Ad, ref classad.Reference) bool {
	return ref.Scope == classad.My || ref.Scope == classad.Unscoped && ad.Lookup(ref.Name) != nil
}

// A comparison is a clause such as Memory >= 2048.
type comparison struct {
	left, right *classad.Expr
	operator    string
}

func compare(expr *classad.Expr) (comparison, bool) {
	text := expr.String()
	at := outermost(text, "<", "<=", ">", ">=", "==", "!=", "=?=", "=!=")
	if len(at) != 1 || outermost(text, "&&", "||", "?", "&", "|", "^") != nil {
		return comparison{}, false
	}
	operator, rest, _ := strings.Cut(text[at[0]+1:], " ")
	left, _ := classad.Parse(unwrap(text[:at[0]]))
	right, _ := classad.Parse(unwrap(rest))
	return comparison{left, right, operator}, true
}

func (c comparison) flipped() comparison {
	return comparison{c.right, c.left, strings.NewReplacer("<", ">", ">", "<").Replace(c.operator)}
}

// A pair is the ad that an expression belongs to, and the other one.
type pair struct {
	my, target *classad.Ad
	now        time.Time
}

func (p pair) eval(expr *classad.Expr) classad.Value {
	return classad.Env{My: p.my, Target: p.target, Now: p.now, MaxSteps: clauseSteps}.Eval(expr)
}

func (p pair) swapped() pair { return pair{p.target, p.my, p.now} }

// failing returns the clauses that are not true.
func (p pair) failing(clauses []Clause) (failed []Clause) {
	for _, c := range clauses {
		if !p.eval(c.Expr).IsTrue() {
			failed = append(failed, c)
		}
	}
	return failed
}

// A use is an attribute that an expression depends on.
type use struct {
	name string
	own  bool // it is looked for in the expression's own ad
	expr *classad.Expr
}

// uses returns all that an expression depends on in either ad, and whether it may change by itself.
func (p pair) uses(expr *classad.Expr) (found []use, volatile bool) {
	type key struct {
		name classad.Name
		own  bool
	}
	seen := map[key]bool{}
	for next, at := (use{own: true, expr: expr}), 0; ; next, at = found[at], at+1 {
		volatile = volatile || next.expr.Volatile()
		home := p
		if !next.own {
			home = p.swapped()
		}
		for ref := range next.expr.References() {
			own, ad := next.own, home.my
			if !ownedBy(ad, ref) {
				own, ad = !own, home.target
			}
			if k := (key{ref.Name, own}); !seen[k] && ref.Name.String() != "currenttime" {
				seen[k], found = true, append(found, use{ref.Spelling, own, ad.Lookup(ref.Name)})
			}
		}
		if at == len(found) {
			return found, volatile
		}
	}
}

// values returns "NAME is VALUE" for each attribute that an expression depends on.
func (p pair) values(expr *classad.Expr) (values []string) {
	uses, _ := p.uses(expr)
	for _, u := range uses {
		home := p
		if !u.own {
			home = p.swapped()
		}
		values = append(values, u.name+" is "+showValue(home.eval(u.expr)))
	}
	return values
}

// Mentions returns the attributes of its own ad, and of the other, that an ad's Requirements depend on.
func Mentions(ad, other *classad.Ad) (own, others []string) {
	uses, _ := pair{my: ad, target: other}.uses(ad.Get("Requirements"))
	for _, u := range uses {
		if u.own && u.expr != nil {
			own = append(own, u.name)
		} else if u.expr != nil {
			others = append(others, u.name)
		}
	}
	return own, others
}
