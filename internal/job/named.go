package job

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

// Named returns, in order, the jobs and clusters outside which a constraint cannot be true, such as 5.2 for
// ClusterId == 5 && ProcId == 2 && Owner == "ana". It is nil if any job might do. An index finds those jobs,
// and the constraint still decides among them.
func Named(constraint *classad.Expr) []ID {
	if constraint == nil {
		return nil
	}
	ids := named(constraint.String(), 0)
	slices.SortFunc(ids, ID.Compare)
	return slices.Compact(ids)
}

// maxNamedDepth keeps the work linear. Parentheses nested deeper are taken to allow any job.
const maxNamedDepth = 16

// named works on the printed form of an expression, since package classad keeps its trees to itself.
func named(text string, depth int) (ids []ID) {
	if depth > maxNamedDepth {
		return nil
	}
	for _, alternative := range operands(text, "||") {
		more := namedByAll(operands(alternative, "&&"), depth)
		if more == nil {
			return nil
		}
		ids = append(ids, more...)
	}
	return ids
}

// namedByAll takes the ids of the first term that has any, and narrows their clusters by a term about ProcId.
func namedByAll(terms []string, depth int) (ids []ID) {
	proc := AllProcs
	for _, term := range terms {
		if n, ok := equated(term, "ProcId"); ok {
			proc = n
		} else if ids != nil {
			continue
		} else if n, ok := equated(term, "ClusterId"); ok {
			ids = []ID{{Cluster: n, Proc: AllProcs}}
		} else if inner, ok := parenthesized(term); ok {
			ids = named(inner, depth+1)
		}
	}
	for i := range ids {
		if ids[i].Proc == AllProcs {
			ids[i].Proc = proc
		}
	}
	return ids
}

// equated returns the number that a term such as "(MY.ProcId == 2)" compares an attribute with.
func equated(term, attribute string) (int, bool) {
	words := strings.Fields(strings.Trim(term, "( )"))
	if len(words) != 3 || !slices.Contains([]string{"==", "=?=", "is"}, words[1]) {
		return 0, false
	}
	for _, sides := range [][2]string{{words[0], words[2]}, {words[2], words[0]}} {
		if strings.EqualFold(sides[0], attribute) || strings.EqualFold(sides[0], "MY."+attribute) {
			n, err := strconv.ParseUint(sides[1], 10, 30)
			return int(n), err == nil
		}
	}
	return 0, false
}

func parenthesized(term string) (inner string, ok bool) {
	term = strings.TrimSpace(term)
	for at := range outermost(term) {
		if at > 0 { // the first is the opening parenthesis
			return "", false
		}
	}
	if !strings.HasPrefix(term, "(") {
		return "", false
	}
	return term[1 : len(term)-1], true
}

// operands splits an expression at an operator. It gives none for one with a conditional, which binds more loosely.
func operands(text, operator string) (parts []string) {
	from := 0
	for at := range outermost(text) {
		if text[at] == '?' && !strings.HasPrefix(text[at:], "?=") {
			return nil
		}
		if at >= from && strings.HasPrefix(text[at:], operator) {
			parts, from = append(parts, text[from:at]), at+len(operator)
		}
	}
	return append(parts, text[from:])
}

// outermost yields the offset of each byte that follows no open bracket or quote.
func outermost(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at, depth := range Unquoted(text) {
			if depth == 0 && !strings.ContainsRune(")]}", rune(text[at])) && !yield(at) {
				return
			}
		}
	}
}
