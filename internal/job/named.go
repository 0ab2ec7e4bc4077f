package job

import (
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
)

// Named returns, in order, the jobs and clusters outside which a constraint cannot be true, such as 5.2 for
// ClusterId == 5 && ProcId == 2 && Owner == "ana". It is nil if any job might do. An index finds those jobs,
// and the constraint still decides among them.
func Named(constraint *classad.Expr) []ID {
	ids := named(constraint)
	slices.SortFunc(ids, ID.Compare)
	return slices.Compact(ids)
}

func named(e *classad.Expr) []ID {
	switch operator, operands := e.Operands(); operator {
	case "||":
		return namedByAny(operands)
	case "&&":
		return namedByAll(operands)
	}
	if cluster, ok := equated(e, "clusterid"); ok {
		return []ID{{Cluster: cluster, Proc: AllProcs}}
	}
	return nil
}

func namedByAny(alternatives []*classad.Expr) (ids []ID) {
	for _, alternative := range alternatives {
		more := named(alternative)
		if more == nil {
			return nil
		}
		ids = append(ids, more...)
	}
	return ids
}

// namedByAll takes the ids of the first term that has any, and narrows their clusters by a term about ProcId.
func namedByAll(terms []*classad.Expr) (ids []ID) {
	proc := AllProcs
	for _, term := range terms {
		if n, ok := equated(term, "procid"); ok {
			proc = n
		} else if ids == nil {
			ids = named(term)
		}
	}
	for i := range ids {
		if ids[i].Proc == AllProcs {
			ids[i].Proc = proc
		}
	}
	return ids
}

// equated returns the number that a term such as "(MY.ProcId == 2)" compares an attribute with. Its name is in lower case.
func equated(term *classad.Expr, attribute string) (int, bool) {
	const beyondAnyID = 1 << 30
	operator, sides := term.Operands()
	if operator != "==" && operator != "=?=" {
		return 0, false
	}
	for i, side := range sides {
		if r, ok := side.Reference(); ok && r.Scope != classad.Target && r.Name.String() == attribute {
			value, _ := sides[1-i].Constant()
			n, _ := value.AsInt()
			return int(n), value.Kind() == classad.IntKind && 0 <= n && n < beyondAnyID
		}
	}
	return 0, false
}
