package cedar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// maxEditBytes bounds what one transaction's edits hold in memory.
const maxEditBytes = 64 << 20

// An edit is a run of calls that all have one constraint, or all name their jobs. Each job gets its attributes in one step.
type edit struct {
	constraint string
	matching   draft
	named      map[job.ID]*draft // nil with a constraint
}

func (e *edit) actions() (actions []*wire.Action) {
	if e.named == nil {
		return []*wire.Action{editOf(&wire.Selection{Constraint: e.constraint}, e.matching.packed())}
	}
	alike := map[job.Packed]*wire.Selection{}
	for _, id := range slices.SortedFunc(maps.Keys(e.named), job.ID.Compare) {
		set := e.named[id].packed()
		if alike[set] == nil {
			alike[set] = &wire.Selection{}
			actions = append(actions, editOf(alike[set], set))
		}
		alike[set].Ids = append(alike[set].Ids, id.Key())
	}
	return actions
}

func editOf(selection *wire.Selection, set job.Packed) *wire.Action {
	return &wire.Action{Verb: wire.Verb_EDIT, Selection: selection, Set: string(set)}
}

// set gives an attribute to one job or cluster. The schedd is asked at once only if the client waits to hear.
func (q *queueSession) set(ctx context.Context, r queueRequest) error {
	if q.submit != nil && r.id.Cluster >= q.submit.first && r.id.Cluster <= q.submit.cluster {
		if q.spoiled == nil {
			q.spoiled = q.submit.set(r)
		}
		return nil
	}
	name, text, err := attributeOf(r)
	if err == nil && r.flags&flagNoReply == 0 {
		_, err = q.rehearse(ctx, editOf(&wire.Selection{Ids: []int64{r.id.Key()}}, job.Packed(name+" = "+text+"\n")))
	}
	if err != nil || r.flags&flagDryRun != 0 {
		return q.refuse(r, err)
	}
	if len(q.edits) == 0 || q.edits[len(q.edits)-1].named == nil {
		q.edits = append(q.edits, edit{named: map[job.ID]*draft{}})
	}
	named := q.edits[len(q.edits)-1].named
	if named[r.id] == nil {
		named[r.id] = &draft{}
	}
	return q.note(named[r.id], name, text)
}

// setMatching gives an attribute to the caller's jobs that meet a constraint, and answers how many do now.
func (q *queueSession) setMatching(ctx context.Context, r queueRequest) {
	name, text, err := attributeOf(r)
	constraint, malformed := stream.FromOld(r.constraint)
	var count int64
	if err = errors.Join(err, malformed); err == nil {
		count, err = q.rehearse(ctx, editOf(&wire.Selection{Constraint: constraint}, job.Packed(name+" = "+text+"\n")))
	}
	if err == nil && count == 0 {
		err = fmt.Errorf("no job of %s meets the constraint: %w", q.user, errNoSuch)
	} else if err == nil && r.flags&flagDryRun == 0 {
		if last := len(q.edits) - 1; last < 0 || q.edits[last].named != nil || q.edits[last].constraint != constraint {
			q.edits, q.editBytes = append(q.edits, edit{constraint: constraint}), q.editBytes+len(constraint)
		}
		err = q.note(&q.edits[len(q.edits)-1].matching, name, text)
	}
	if q.refuse(r, err) != nil && r.flags&flagNoReply != 0 && !errors.Is(err, errNoSuch) {
		err = nil // such a client prints the words that come with the commit
	}
	q.putResult(count, err)
}

// refuse spoils the transaction, since condor_qedit commits even when it says that nothing was set. But condor_prio,
// which alone asks for an audit and an answer, means to pass over other users' jobs.
func (q *queueSession) refuse(r queueRequest, err error) error {
	if r.flags&(flagNoReply|flagAudited) != flagAudited {
		return q.spoil(err)
	}
	return err
}

func (q *queueSession) note(ad *draft, name, text string) error {
	const overhead = 256
	if q.editBytes += len(name) + len(text) + overhead; q.editBytes > maxEditBytes {
		q.edits = nil
		return q.spoil(fmt.Errorf("a transaction's edits are past the limit of %d MiB; select the jobs by a constraint", maxEditBytes>>20))
	}
	return q.spoil(ad.set(name, text))
}

// rehearse returns how many jobs an edit would change, or why it would fail.
func (q *queueSession) rehearse(ctx context.Context, action *wire.Action) (int64, error) {
	return q.change(ctx, &wire.Action{Verb: action.Verb, Selection: action.Selection, Set: action.Set, DryRun: true})
}

func (q *queueSession) change(ctx context.Context, action *wire.Action) (int64, error) {
	var outcome *wire.Outcome
	action.Itemize = len(action.Selection.Ids) > 0
	err := whileBusy(ctx, func() (err error) {
		outcome, err = q.queue.Act(ctx, action)
		return err
	})
	if err != nil {
		return 0, err
	}
	which := func(result wire.ActionResult) string {
		for key, its := range outcome.Jobs {
			if its == result {
				return "job " + job.FromKey(key).String()
			}
		}
		return "a job"
	}
	switch counts := outcome.Counts; {
	case counts[wire.ActionResult_NOT_FOUND] > 0:
		return 0, fmt.Errorf("%s is not in the queue: %w", which(wire.ActionResult_NOT_FOUND), errNoSuch)
	case counts[wire.ActionResult_DENIED] > 0:
		return 0, status.Errorf(codes.PermissionDenied, "%s is another user's, or its ad would grow too large", which(wire.ActionResult_DENIED))
	case counts[wire.ActionResult_WRONG_STATUS] > 0:
		return 0, fmt.Errorf("%s cannot be edited so in its present state: a run's lease, for one, cannot be shortened", which(wire.ActionResult_WRONG_STATUS))
	}
	return outcome.Counts[wire.ActionResult_DONE], nil
}

// carryOut rehearses every edit before it queues or changes anything, since the schedd takes them one at a time.
func (q *queueSession) carryOut(ctx context.Context) (warning string, err error) {
	var actions []*wire.Action
	for i := range q.edits {
		actions = append(actions, q.edits[i].actions()...)
	}
	for _, action := range actions {
		if _, err := q.rehearse(ctx, action); err != nil {
			return "", err
		}
	}
	if q.submit != nil {
		if warning, err = q.submit.commit(ctx); err != nil {
			return "", err
		}
	}
	for _, action := range actions {
		// A job that has left since the rehearsal might as well have left after the commit.
		if _, err := q.change(context.WithoutCancel(ctx), action); err != nil && !errors.Is(err, errNoSuch) {
			return "", fmt.Errorf("%s; the transaction's other changes may have been made", status.Convert(err).Message())
		}
	}
	return warning, nil
}
