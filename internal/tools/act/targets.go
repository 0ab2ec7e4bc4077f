package act

import (
	"errors"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// A group is a cluster, an owner's jobs, or, if it is empty, all jobs.
type group struct {
	pool.Selection
	name string // what follows "All jobs"
	test string // the same as an expression
}

func (o *options) operand(word string) error {
	if err := o.Operand(word); err != nil {
		return err
	}
	g := group{pool.Selection{Owners: []string{word}}, ` of user "` + word + `"`, query.OwnedBy([]string{word})[0]}
	if id, err := job.ParseID(word); err == nil {
		if id.Proc != job.AllProcs {
			return nil
		}
		g = group{pool.Selection{IDs: []job.ID{id}}, " in cluster " + id.String(), query.IsJob(id)}
	}
	if !slices.ContainsFunc(o.groups, func(other group) bool { return other.test == g.test }) {
		o.groups = append(o.groups, g)
	}
	return nil
}

// targets splits the command line into single jobs and groups.
func (o *options) targets() (jobs []job.ID, groups []group, err error) {
	named := len(o.IDs)+len(o.Owners)+len(o.Constraints) > 0
	switch {
	case o.all && named:
		return nil, nil, errors.New("-all cannot be used with ids, owners or a constraint")
	case !o.all && !named:
		return nil, nil, errors.New("name the jobs: by id, cluster or owner, or with -constraint or -all")
	}
	seen := map[job.ID]bool{}
	for _, id := range o.IDs {
		if id.Proc != job.AllProcs && !seen[id] {
			jobs, seen[id] = append(jobs, id), true
		}
	}
	if o.groups == nil && (o.all || o.Constraint != nil) {
		return jobs, []group{{}}, nil
	}
	return jobs, o.groups, nil
}

// phrase returns what follows "All jobs" in a sentence about the groups.
func (o *options) phrase(groups ...group) string {
	if len(groups) == 1 && o.Constraints == nil {
		return groups[0].name
	}
	var tests []string
	for _, g := range groups {
		tests = append(tests, g.test)
	}
	terms := slices.Clone(o.Constraints)
	if either := strings.Join(tests, " || "); either != "" {
		terms = append(terms, either)
	}
	if len(terms) == 1 {
		return " matching constraint (" + terms[0] + ")"
	}
	return " matching constraint ((" + strings.Join(terms, ") && (") + "))"
}
