package cedar

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// What became of a job, in HTCondor's numbers.
const (
	actFailed = iota
	actDone
	actNotFound
	actWrongStatus
	actAlreadyDone
	actDenied
	actTooOften
	actResults
)

// actOnJobs reports an outcome, which the client confirms if any job changed. HTCondor commits only then; here the change is on disk
// before the report, since no client ever declines, and one that is slow to answer must not hold up the queue.
func (c *call) actOnJobs(ctx context.Context) error {
	asked, err := c.request()
	if err != nil {
		return err
	}
	var totals *wire.JobTotals
	var outcome *wire.Outcome
	action, failure := actionOf(asked)
	if failure == nil {
		totals, failure = c.totals(ctx, noJob())
	}
	if failure == nil {
		failure = whileBusy(ctx, func() (err error) {
			outcome, err = wire.NewQueueClient(c.services).Act(ctx, action)
			return err
		})
	}
	report, changed := reportOf(asked, action, outcome, failure)
	if failure == nil { // clients take an empty queue for a success
		report.Int("TotalJobAds", int64(countsOf(totals.GetAll()).Total()))
	} else {
		report.Int("TotalJobAds", -1)
	}
	if c.PutAd(report.Packed()); c.End() != nil || !changed {
		return cmp.Or(failure, c.Err())
	}
	c.Int()
	_ = c.Done() // the error stays
	c.PutInt(1)
	return c.End()
}

// actionOf returns the action that a client's ad describes. It is never nil, and never picks every job unless a constraint says so.
func actionOf(asked literals) (*wire.Action, error) {
	const longResults = 1
	action := &wire.Action{
		Verb: map[int64]wire.Verb{
			1: wire.Verb_HOLD, 2: wire.Verb_RELEASE, 3: wire.Verb_REMOVE, 4: wire.Verb_FORCE_REMOVE,
			5: wire.Verb_VACATE, 6: wire.Verb_VACATE_FAST, 8: wire.Verb_SUSPEND, 9: wire.Verb_CONTINUE,
		}[asked.number("JobAction")],
		Selection: &wire.Selection{Constraint: asked.expr("ActionConstraint")},
		Reason:    cmp.Or(asked.text("HoldReason"), asked.text("ReleaseReason"), asked.text("RemoveReason"), asked.text("VacateReason")),
		Subcode:   asked.number("HoldReasonSubCode"),
		Itemize:   asked.number("ActionResultType") == longResults,
	}
	for _, text := range asked.names("ActionIds") {
		id, err := job.ParseID(text)
		if err != nil {
			return action, err
		}
		action.Selection.Ids = append(action.Selection.Ids, id.Key())
	}
	switch byID := len(action.Selection.Ids) > 0; {
	case action.Verb == wire.Verb_VERB_UNSPECIFIED:
		return action, fmt.Errorf("this schedd does not know the action %d", asked.number("JobAction"))
	case byID == (action.Selection.Constraint != ""):
		return action, errors.New("an action needs either job ids or a constraint")
	case byID:
		return action, nil
	}
	// Clients name a cluster by a constraint. Only for ids does the schedd say that jobs are another user's.
	constraint, err := classad.Parse(action.Selection.Constraint)
	if err != nil {
		return action, fmt.Errorf("the constraint: %w", err)
	}
	for _, id := range job.Named(constraint) {
		action.Selection.Ids = append(action.Selection.Ids, id.Key())
	}
	return action, nil
}

// resultOf returns HTCondor's number for a result, or false for a job that a constraint passes over without a word.
func resultOf(action *wire.Action, result wire.ActionResult) (_ int, reported bool) {
	byID := action.Selection.Constraint == ""
	switch result {
	case wire.ActionResult_DONE:
		return actDone, true
	case wire.ActionResult_NOT_FOUND:
		return actNotFound, byID
	case wire.ActionResult_WRONG_STATUS, wire.ActionResult_KEPT_SUSPENDED:
		return actWrongStatus, byID
	case wire.ActionResult_ALREADY_DONE:
		if action.Verb == wire.Verb_SUSPEND || action.Verb == wire.Verb_CONTINUE {
			return actWrongStatus, byID
		}
		return actAlreadyDone, byID || action.Verb == wire.Verb_HOLD
	case wire.ActionResult_DENIED:
		return actDenied, true
	case wire.ActionResult_TOO_OFTEN:
		return actTooOften, true
	default:
		return actFailed, true
	}
}

func reportOf(asked literals, action *wire.Action, outcome *wire.Outcome, failure error) (report *job.Changes, changed bool) {
	report = &job.Changes{}
	var counts [actResults]int64
	for result, count := range outcome.GetCounts() {
		if number, reported := resultOf(action, wire.ActionResult(result)); reported {
			counts[number] += count
		}
	}
	for key, result := range outcome.GetJobs() {
		if number, reported := resultOf(action, result); reported && job.FromKey(key).Proc != job.AllProcs {
			report.Int(fmt.Sprintf("job_%d_%d", job.FromKey(key).Cluster, job.FromKey(key).Proc), int64(number))
		}
	}
	if failure != nil {
		counts[actFailed] = 1
		report.Text("ErrorString", status.Convert(failure).Message())
	}
	for number, count := range counts {
		report.Int(fmt.Sprintf("result_total_%d", number), count)
	}
	report.Int("JobAction", asked.number("JobAction"))
	report.Int("ActionResultType", asked.number("ActionResultType"))
	report.Int("ActionResult", min(counts[actDone], 1))
	return report, counts[actDone] > 0
}
