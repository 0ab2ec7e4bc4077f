package match

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Names is a set of attribute names.
type Names map[classad.Name]bool

// Everything, as a member of [Names], stands for all names: an expression reads attributes that it does not spell out.
var Everything = classad.NameOf("*")

// NamesOf returns the set of the given names.
func NamesOf(spellings ...string) Names {
	names := make(Names, len(spellings))
	for _, spelling := range spellings {
		names[classad.NameOf(spelling)] = true
	}
	return names
}

// Has reports whether the set includes a name, in any letter case.
func (n Names) Has(spelling string) bool { return n[classad.NameOf(spelling)] || n[Everything] }

// Add includes more names, and reports whether any was new.
func (n Names) Add(more Names) bool {
	before := len(n)
	maps.Copy(n, more)
	return len(n) > before
}

// Sorted returns the names in lower case.
func (n Names) Sorted() []string {
	sorted := make([]string, 0, len(n))
	for name := range n {
		sorted = append(sorted, name.String())
	}
	slices.Sort(sorted)
	return sorted
}

// Mentions is all that some attributes of an ad depend on.
type Mentions struct {
	Own      Names // those attributes, and the ones they lead to, whether or not the ad has them
	Target   Names // what they may read from the other ad
	Volatile bool  // their values may change while both ads stay the same
}

// Follow returns what the named attributes of an ad depend on.
func Follow(ad classad.Scope, roots Names) Mentions {
	found := Mentions{Own: maps.Clone(roots), Target: Names{}}
	for pending := slices.Collect(maps.Keys(roots)); len(pending) > 0; {
		expr := ad.Lookup(pending[len(pending)-1])
		pending = pending[:len(pending)-1]
		if expr == nil {
			continue
		}
		found.noteVolatile(expr)
		for ref := range expr.References() {
			if ref.Scope == classad.Target || ref.Scope == classad.Unscoped && ad.Lookup(ref.Name) == nil {
				found.Target[ref.Name] = true
			}
			if ref.Scope != classad.Target && !found.Own[ref.Name] {
				found.Own[ref.Name] = true
				pending = append(pending, ref.Name)
			}
		}
	}
	return found
}

func (m *Mentions) noteVolatile(expr *classad.Expr) {
	if !expr.Volatile() {
		return
	}
	m.Volatile = true
	// Of the volatile forms, only these can reach an attribute by a computed name.
	if text := strings.ToLower(expr.String()); strings.Contains(text, "eval") || strings.Contains(text, "[") {
		m.Own[Everything], m.Target[Everything] = true, true
	}
}

// MentionsNothing reports whether an expression's text is sure to mention no attribute, so that it need not be parsed and followed.
func MentionsNothing(text string) bool {
	return job.IsPlain(text) || text == "true" || text == "false" || text == "undefined" || strings.Trim(text, "0123456789.") == ""
}

// FollowAll returns what any attribute of an ad depends on.
func FollowAll(ad *classad.Ad) Mentions { return followEach(ad, ad.All()) }

// FollowOwn is [FollowAll] for the attributes that an ad does not inherit.
func FollowOwn(ad *classad.Ad) Mentions { return followEach(ad, ad.Own()) }

func followEach(ad *classad.Ad, attributes iter.Seq2[string, *classad.Expr]) Mentions {
	roots := Names{}
	for name, expr := range attributes {
		if _, constant := expr.Constant(); !constant {
			roots[classad.NameOf(name)] = true
		}
	}
	return Follow(ad, roots)
}

// Demands are the attributes in which the jobs of one of condor_q's autoclusters agree.
const Demands = "Owner JobUniverse Requirements Rank RequestCpus RequestMemory RequestDisk RequestGPUs ConcurrencyLimits"

// JobRoots returns the attributes of a job that matter on any machine.
func JobRoots() Names {
	return NamesOf("Requirements", "Rank", "RequestCpus", "RequestMemory", "RequestDisk")
}

// Select yields the named attributes of an ad in a fixed order, so that equal selections pack to equal text.
func Select(ad classad.Scope, sorted []string) iter.Seq2[string, *classad.Expr] {
	return func(yield func(string, *classad.Expr) bool) {
		for _, name := range sorted {
			if expr := ad.Lookup(classad.NameOf(name)); expr != nil && !yield(name, expr) {
				return
			}
		}
	}
}
