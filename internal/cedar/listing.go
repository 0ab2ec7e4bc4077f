package cedar

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// What the queries for jobs, history and the pool's ads have in common.

// allOf joins constraints, of which any may be empty.
func allOf(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return "(" + a + ") && (" + b + ")"
}

// whileBusy repeats a call that the schedd turns away, but for less than the 20 seconds after which clients give up.
func whileBusy(ctx context.Context, try func() error) error {
	const longest, pause = 15 * time.Second, 200 * time.Millisecond
	for began := time.Now(); ; {
		if err := try(); !wire.Busy(err) || time.Since(began) > longest || !flow.Pause(ctx, pause) {
			return err
		}
	}
}

type adStream = grpc.ServerStreamingClient[wire.AdBatch]

// relay passes on each ad of a listing, and returns its totals if it has any.
func relay(ctx context.Context, open func() (adStream, error), pass func(shared, own job.Packed) error) (totals *wire.JobTotals, err error) {
	var ads adStream
	var batch *wire.AdBatch
	err = whileBusy(ctx, func() (err error) {
		if ads, err = open(); err == nil {
			batch, err = ads.Recv()
		}
		return err
	})
	var shared job.Packed
	for ; err == nil; batch, err = ads.Recv() {
		totals = batch.Totals
		for _, group := range batch.Groups {
			if !group.Continued {
				shared = job.Packed(group.Shared)
			}
			for _, own := range group.Own {
				if err := pass(shared, job.Packed(own)); err != nil {
					return nil, err
				}
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return totals, nil
	}
	return nil, err
}

// endListing sends the ad that ends a schedd's listing. It has a number for its Owner, and the cause of a failure.
func (c *call) endListing(last *job.Changes, failure error) error {
	last.Int("Owner", 0)
	if failure != nil {
		last.Int("ErrorCode", 1)
		last.Text("ErrorString", status.Convert(failure).Message())
	} else {
		last.Int("ErrorCode", 0)
	}
	c.PutAd(last.Packed())
	if err := c.End(); failure == nil {
		return err
	}
	return failure
}

// layers is an ad as it comes from a service.
type layers struct{ shared, own job.Packed }

func (l layers) Lookup(name classad.Name) *classad.Expr {
	if expr := l.own.Lookup(name); expr != nil {
		return expr
	}
	return l.shared.Lookup(name)
}

// A projection cuts ads down to some attributes and those that they refer to. One with no attributes leaves them whole.
type projection struct {
	roots, names match.Names // names is the roots, followed through whole
	whole, kept  job.Packed  // what the last ad shared
}

func projectionTo(attributes []string) *projection {
	roots := match.NamesOf(attributes...)
	return &projection{roots: roots, names: roots}
}

func (p *projection) of(shared, own job.Packed) (_, _ job.Packed) {
	if len(p.roots) == 0 {
		return shared, own
	}
	if shared != p.whole {
		p.whole, p.names = shared, match.Follow(shared, p.roots).Own
		p.kept = shared.Filter(p.names.Has)
	}
	kept := own.Filter(p.names.Has)
	for _, text := range kept.All() {
		if !match.MentionsNothing(text) {
			names := match.Follow(layers{shared, own}, p.roots).Own
			return shared.Filter(names.Has), own.Filter(names.Has)
		}
	}
	return p.kept, kept
}
