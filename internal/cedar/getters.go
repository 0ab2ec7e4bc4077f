package cedar

import (
	"context"
	"errors"
	"iter"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

var errEnough = errors.New("no more jobs are wanted")

// eachJob yields the jobs that a query lists, and then its error if it has one.
func (q *queueSession) eachJob(ctx context.Context, query *wire.Query) iter.Seq2[layers, error] {
	return func(yield func(layers, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		_, err := relay(ctx, func() (adStream, error) { return q.queue.Jobs(ctx, query) }, func(shared, own job.Packed) error {
			if !yield(layers{shared, own}, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(layers{}, err)
		}
	}
}

// jobAd returns a queued job, or what the jobs of a cluster share, with this transaction's edits of it by id.
func (q *queueSession) jobAd(ctx context.Context, id job.ID) (layers, error) {
	for ad, err := range q.eachJob(ctx, &wire.Query{Selection: &wire.Selection{Ids: []int64{id.Key()}}, Limit: 1}) {
		if id.Proc == job.AllProcs {
			ad.own = ""
		}
		for i := range q.edits {
			if pending := q.edits[i].named[id]; pending != nil {
				ad.own = ad.own.With(pending.packed().Changes())
			}
		}
		return ad, err
	}
	return layers{}, errNoSuch
}

func (q *queueSession) putJob(ad layers, err error) {
	if q.putResult(0, err); err == nil {
		q.PutAd(ad.shared, ad.own)
	}
}

// getAttribute answers with an attribute's expression, or with its value if that is of the type asked for.
func (q *queueSession) getAttribute(ctx context.Context, r queueRequest) {
	ad, err := q.jobAd(ctx, r.id)
	if err != nil {
		q.putResult(0, err)
		return
	}
	expr, value := ad.Lookup(classad.NameOf(r.name)), job.Attributes{My: ad}.Value(r.name)
	text, isText := value.AsString()
	whole, isNumber := value.AsInt()
	switch {
	case r.call == callGetExpr && expr != nil:
		q.PutInt(0)
		q.PutText(expr.OldString())
	case r.call == callGetString && isText:
		q.PutInt(0)
		q.PutText(text)
	case r.call == callGetInt && isNumber:
		q.PutInt(0, whole)
	default:
		q.putResult(0, errNoSuch)
	}
}

func (q *queueSession) matching(ctx context.Context, constraint string) iter.Seq2[layers, error] {
	constraint, err := stream.FromOld(constraint)
	if err != nil {
		return func(yield func(layers, error) bool) { yield(layers{}, err) }
	}
	return q.eachJob(ctx, &wire.Query{Selection: &wire.Selection{Constraint: constraint}})
}

// A walk goes through the queue as it was when the client began, a job at each call.
type walk struct {
	next func() (layers, error, bool)
	stop func()
}

func (w *walk) end() {
	if w.stop != nil {
		w.stop()
	}
}

func (q *queueSession) nextJob(ctx context.Context, constraint string, begin bool) {
	if begin || q.walk.next == nil {
		q.walk.end()
		q.walk.next, q.walk.stop = iter.Pull2(q.matching(ctx, constraint))
	}
	ad, err, ok := q.walk.next()
	if !ok {
		err = errNoSuch
	}
	q.putJob(ad, err)
}

// allJobs answers in one message, which a failure ends.
func (q *queueSession) allJobs(ctx context.Context, r queueRequest) {
	wanted := projectionTo(splitList(r.name))
	for ad, err := range q.matching(ctx, r.constraint) {
		ad.shared, ad.own = wanted.of(ad.shared, ad.own)
		if q.putJob(ad, err); err != nil || q.Err() != nil {
			return
		}
	}
	q.putResult(0, errNoSuch)
}
