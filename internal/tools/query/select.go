package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// A Selector gathers the words of a command line that select ads.
// Ids and owners add up, and each constraint narrows the result.
type Selector struct {
	pool.Selection
	Constraints []string // as the user wrote them
}

// Operand takes a cluster, a job id or an owner.
func (s *Selector) Operand(word string) error {
	id, err := job.ParseID(word)
	switch {
	case err == nil:
		s.IDs = append(s.IDs, id)
	case strings.Trim(word, "0123456789.") == "": // also the empty word of an unset shell variable
		return err
	default:
		s.Owners = append(s.Owners, word)
	}
	return nil
}

// ConstraintFlag returns -constraint.
func (s *Selector) ConstraintFlag() cli.Flag {
	return cli.Flag{Name: "c|onstraint", Args: "EXPR", Help: "select only where this is true", Set: func(use cli.Use) error {
		s.Constraints = append(s.Constraints, use.Args[0])
		return Narrow(&s.Constraint)(use)
	}}
}

// Narrow returns a Set function that adds the flag's expression to a constraint.
func Narrow(constraint **classad.Expr) func(cli.Use) error {
	return func(use cli.Use) error {
		expr, err := Expression(use.Args[0])
		*constraint = And(*constraint, expr)
		return err
	}
}

// Expression parses a word of the command line.
func Expression(text string) (*classad.Expr, error) {
	expr, err := classad.ParseOld(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not an expression: %w", text, err)
	}
	return expr, nil
}

// And returns an expression that is true where both are. Either may be nil.
func And(a, b *classad.Expr) *classad.Expr { return report.And(a, b) }

// AnyOf returns an expression that is true where one of the tests, in the new syntax, is.
func AnyOf(tests []string) *classad.Expr { return classad.MustParse(strings.Join(tests, " || ")) }

// IsJob returns the text of an expression that is true for the jobs of an id.
func IsJob(id job.ID) string {
	if id.Proc == job.AllProcs {
		return fmt.Sprintf("ClusterId == %d", id.Cluster)
	}
	return fmt.Sprintf("ClusterId == %d && ProcId == %d", id.Cluster, id.Proc)
}

// OwnedBy returns, for each owner, the text of an expression that is true for their jobs.
func OwnedBy(owners []string) (tests []string) {
	for _, owner := range owners {
		tests = append(tests, "Owner == "+classad.Literal(classad.String(owner)).String())
	}
	return tests
}

// IDs returns a function that reads the id of a job's ad.
func IDs() func(*classad.Ad) job.ID {
	cluster, proc := report.AttrOf("ClusterId"), report.AttrOf("ProcId")
	return func(ad *classad.Ad) job.ID { return job.ID{Cluster: cluster.Int(ad), Proc: proc.Int(ad)} }
}

// Filter does for ads at hand what a daemon does with a query, apart from choosing their order and attributes.
func Filter(ads []*classad.Ad, query pool.Query) Ads {
	idOf, owner := IDs(), report.AttrOf("Owner")
	ids := map[job.ID]bool{}
	for _, id := range query.IDs {
		ids[id] = true
	}
	named := func(ad *classad.Ad) bool {
		id := idOf(ad)
		return len(query.IDs)+len(query.Owners) == 0 || ids[id] || ids[job.ID{Cluster: id.Cluster, Proc: job.AllProcs}] ||
			slices.ContainsFunc(query.Owners, func(name string) bool { return strings.EqualFold(name, owner.Text(ad)) })
	}
	if query.ScanLimit > 0 {
		ads = ads[:min(len(ads), query.ScanLimit)]
	}
	return func(yield func(*classad.Ad, error) bool) {
		found := 0
		for _, ad := range ads {
			if classad.Eval(query.Since, ad).IsTrue() {
				return
			}
			if !named(ad) || query.Constraint != nil && !classad.Eval(query.Constraint, ad).IsTrue() {
				continue
			}
			if found++; !yield(ad, nil) || found == query.Limit {
				return
			}
		}
	}
}

// BatchHint returns the end of a message about a word that looks like a batch's name, such as wc+12, or "" for another word.
func BatchHint(word string) string {
	at := strings.LastIndexByte(word, '+')
	if _, err := strconv.ParseUint(word[at+1:], 10, 31); at < 1 || err != nil {
		return ""
	}
	return "; for the batch of that name, give its cluster, " + word[at+1:]
}
