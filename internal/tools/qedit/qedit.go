// Package qedit is condor_qedit, which sets attributes of jobs in the queue.
package qedit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

type options struct {
	query.Selector
	target   pool.Target
	file     query.File
	edits    *classad.Ad
	pending  string // a name whose value is the next word
	problems []error
}

func (o *options) syntax(call *cli.Call) cli.Syntax {
	return cli.Syntax{
		Summary:  `Set attributes of jobs. A value is an expression, so a string needs its quotes: Site='"lima"'.`,
		Operands: "{CLUSTER | CLUSTER.PROC}... | OWNER  {NAME VALUE | NAME=VALUE}...",
		Operand:  o.operand,
		Flags: slices.Concat([]cli.Flag{
			o.ConstraintFlag(),
			{Name: "o|wner", Args: "OWNER", Help: "edit only this user's jobs", Set: func(use cli.Use) error {
				o.Owners = append(o.Owners, use.Args[0])
				return nil
			}},
			{Name: "j|obids", Args: "ID,ID", Help: "edit only these jobs and clusters", Set: o.addIDs},
			o.file.Flag("e|dits", "take the attributes from the ad in this file"),
			query.Harmless("f|orward", "an edit always reaches a running job"),
			query.DebugFlag(), query.VersionFlag(call),
			query.NameFlag(&o.target), query.PoolFlag("p|ool", &o.target),
		}, query.Refused("dr|y-run")),
	}
}

func (o *options) addIDs(use cli.Use) error {
	words := report.Names(use.Args[0])
	if len(words) == 0 {
		return errors.New("the list is empty")
	}
	for _, word := range words {
		id, err := job.ParseID(word)
		if err != nil {
			return err
		}
		o.IDs = append(o.IDs, id)
	}
	return nil
}

func (o *options) selected() bool { return len(o.IDs)+len(o.Owners)+len(o.Constraints) > 0 }

func (o *options) operand(word string) error {
	name, value, isPair := strings.Cut(word, "=")
	_, notID := job.ParseID(word)
	switch {
	case o.pending != "":
		o.set(o.pending, strings.TrimPrefix(word, " "))
		o.pending = ""
	case isPair:
		o.set(strings.TrimSpace(name), value)
	case o.edits.Len() == 0 && (notID == nil || !o.selected()):
		return o.Operand(word)
	case word == "":
		return errors.New("an attribute's name is empty")
	default:
		o.pending = word
	}
	return nil
}

func (o *options) set(name, value string) {
	if ok, _ := regexp.MatchString(`^[A-Za-z_]\w*$`, name); !ok {
		o.problems = append(o.problems, fmt.Errorf("%q is not an attribute's name; use letters, digits and _, with no + or MY. in front", name))
	}
	expr, err := query.Expression(value)
	if err != nil {
		if unit := map[string]string{"requestmemory": "MiB", "requestdisk": "KiB"}[strings.ToLower(name)]; unit != "" {
			name += ", which is in " + unit
		}
		o.problems = append(o.problems, fmt.Errorf("the value of %s: %w", name, err))
		return
	}
	o.edits.Set(name, expr)
}

// shieldNegatives puts a space before each negative number, so that it is not taken for a flag.
func shieldNegatives(args []string) []string {
	args = slices.Clone(args)
	for i, word := range args {
		if len(word) > 1 && word[0] == '-' && strings.ContainsRune("0123456789.(", rune(word[1])) {
			args[i] = " " + word
		}
	}
	return args
}

func (o *options) parse(call *cli.Call) (pool.Action, error) {
	o.edits = classad.NewAd()
	shielded := *call
	shielded.Args = shieldNegatives(call.Args)
	if err := o.syntax(call).Parse(&shielded); err != nil {
		return pool.Action{}, err
	}
	if o.file.Path != "" {
		ads, err := o.file.Read(call.Stdin)
		if err != nil {
			return pool.Action{}, err
		}
		for _, ad := range ads {
			for name, expr := range ad.All() {
				o.edits.Set(name, expr)
			}
		}
	}
	switch {
	case !o.selected():
		o.problems = append(o.problems, errors.New("name the jobs first: by id, cluster or owner, or with -constraint"))
	case o.pending != "":
		o.problems = append(o.problems, fmt.Errorf("%s has no value; write NAME VALUE or NAME=VALUE after the jobs", o.pending))
	case o.edits.Len() == 0 && o.problems == nil:
		o.problems = append(o.problems, errors.New("there is nothing to set; write NAME VALUE or NAME=VALUE after the jobs"))
	}
	return pool.Action{Verb: pool.Edit, Selection: o.selection(), Set: o.edits}, errors.Join(o.problems...)
}

// selection makes owners narrow ids, where for other tools they add up.
func (o *options) selection() pool.Selection {
	if o.IDs == nil || o.Owners == nil {
		return o.Selection
	}
	return pool.Selection{IDs: o.IDs, Constraint: query.And(o.Constraint, query.AnyOf(query.OwnedBy(o.Owners)))}
}

// Run is the command.
func Run(ctx context.Context, call *cli.Call) error {
	var o options
	action, err := o.parse(call)
	if err != nil {
		return err
	}
	queue, _, err := query.Connect(o.target)
	if err != nil {
		return err
	}
	defer queue.Close()
	if err := findAll(ctx, queue, action.IDs); err != nil {
		return err
	}
	outcome, err := queue.Act(ctx, action)
	if err != nil {
		return err
	}
	edited := outcome.Counts[pool.Done]
	if edited > 0 {
		var names []string
		for name := range action.Set.All() {
			names = append(names, name)
		}
		slices.SortFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
		for _, name := range names {
			fmt.Fprintf(call.Stdout, "Set attribute %q for %d matching jobs.\n", name, edited)
			if meant := submit.AttributeOf(name); strings.Contains(name, "_") && meant != "" && !strings.EqualFold(meant, name) {
				fmt.Fprintf(call.Stderr, "warning: %s is a submit command, and has no effect as an attribute; set %s\n", name, meant)
			}
		}
	}
	switch {
	case outcome.Counts[pool.Denied] > 0:
		return fmt.Errorf("permission denied for %d of the jobs, which another user owns", outcome.Counts[pool.Denied])
	case outcome.Counts[pool.WrongStatus] > 0:
		return fmt.Errorf("%d of the jobs can no longer be edited", outcome.Counts[pool.WrongStatus])
	case edited == 0:
		return errors.New("no job in the queue matches, so nothing was set")
	}
	return nil
}

// findAll fails unless each id names a job, so that a mistyped one among several edits nothing.
func findAll(ctx context.Context, queue *pool.Pool, ids []job.ID) error {
	if len(ids) < 2 {
		return nil
	}
	idOf, found := query.IDs(), map[job.ID]bool{}
	for ad, err := range queue.Jobs(ctx, pool.Query{Selection: pool.Selection{IDs: ids}, Attributes: []string{"ClusterId", "ProcId"}}) {
		if err != nil {
			return err
		}
		id := idOf(ad)
		found[id], found[job.ID{Cluster: id.Cluster, Proc: job.AllProcs}] = true, true
	}
	if missing := slices.DeleteFunc(slices.Clone(ids), func(id job.ID) bool { return found[id] }); len(missing) > 0 {
		return fmt.Errorf("not in the queue: %s; nothing was set", strings.Trim(fmt.Sprint(missing), "[]"))
	}
	return nil
}
