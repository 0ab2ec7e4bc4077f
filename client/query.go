package client

import (
	"context"
	"iter"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// A Query asks for ads. The zero Query asks for everyone's, whole.
type Query struct {
	Selection
	// Attributes, if there are any, limits each ad to these and those that they refer to.
	Attributes []string
	// Limit is the most ads to yield, or 0 for all.
	Limit int
}

// Jobs yields the ads of the jobs that are in the queue at one moment, in the order of their ids.
func (c *Client) Jobs(ctx context.Context, query Query) iter.Seq2[*classad.Ad, error] {
	return c.ads(ctx, query, (*pool.Pool).Jobs)
}

// History yields the ads of the jobs that have left the queue, the latest first. A job is there from the moment it leaves.
func (c *Client) History(ctx context.Context, query Query) iter.Seq2[*classad.Ad, error] {
	return c.ads(ctx, query, (*pool.Pool).History)
}

// Slots yields the ads of the pool's slots, machine by machine. The query must have no Jobs or Owners.
func (c *Client) Slots(ctx context.Context, query Query) iter.Seq2[*classad.Ad, error] {
	if len(query.Jobs)+len(query.Owners) > 0 {
		return func(yield func(*classad.Ad, error) bool) {
			yield(nil, invalid("slots are selected by a constraint alone"))
		}
	}
	return c.ads(ctx, query, (*pool.Pool).Slots)
}

func (c *Client) ads(ctx context.Context, query Query, list func(*pool.Pool, context.Context, pool.Query) iter.Seq2[*classad.Ad, error]) iter.Seq2[*classad.Ad, error] {
	if len(query.Attributes) == 0 {
		query.Attributes = nil
	}
	return stream(ctx, c, func(ctx context.Context, p *pool.Pool) (iter.Seq2[*classad.Ad, error], error) {
		selection, err := query.internal()
		if query.Limit < 0 {
			err = invalid("the limit of %d is negative", query.Limit)
		}
		return list(p, ctx, pool.Query{Selection: selection, Attributes: query.Attributes, Limit: query.Limit}), err
	})
}

// Events yields the events of some jobs, each once it is on the schedd's disk, and stops when all of the jobs have ended.
// A held job has not ended. The jobs need no log, and may have left the queue.
//
// Each job's events come in order. The first is one [eventlog.Submit], and the last one [eventlog.Terminated] or
// [eventlog.Aborted], whenever the loop begins and however often the schedd restarts. What happened before the loop began,
// while the schedd was out of reach, or while the loop was 200,000 events behind, comes as a recap: the event that brought
// the job to its present state, made from its ad and so with fewer details. A hold that was released by then is thus not seen.
//
// A schedd on this machine is waited for a minute, and one elsewhere five seconds. Then comes [ErrUnavailable],
// and a new loop starts with a recap.
func (c *Client) Events(ctx context.Context, jobs ...JobID) iter.Seq2[eventlog.Event, error] {
	if len(jobs) == 0 {
		return func(func(eventlog.Event, error) bool) {}
	}
	return stream(ctx, c, func(ctx context.Context, p *pool.Pool) (iter.Seq2[eventlog.Event, error], error) {
		selection, err := Selection{Jobs: jobs}.internal()
		return p.Events(ctx, selection.IDs), err
	})
}
