package pool

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Selection picks the jobs that any of IDs and Owners names (all jobs, if both are empty)
// and for which Constraint, if there is one, is true.
type Selection struct {
	IDs        []job.ID // job.AllProcs picks a whole cluster
	Owners     []string
	Constraint *classad.Expr
}

// A Query asks for the ads of jobs.
type Query struct {
	Selection
	// Attributes limits each ad to these, and those that they refer to. Nil asks for all.
	Attributes []string
	Limit      int // 0 for none

	// Factories asks for the clusters that materialize late, in place of jobs.
	Factories bool

	// History is read newest first, unless Forwards is set, and up to the first job for which Since is true.
	Forwards bool
	Since    *classad.Expr
	// ScanLimit is the most history records to look at, or 0 for all.
	ScanLimit int

	Page *wire.Page // or nil
}

// Totals counts the jobs in the queue.
type Totals struct{ Selected, Mine, All job.Counts }

// Schedd describes the daemon that keeps the queue.
type Schedd struct {
	Name    string
	Address string // in HTCondor's <host:port?...> form
	Caller  string // the Owner that it takes this client for
}

type adStream = grpc.ServerStreamingClient[wire.AdBatch]

// Jobs yields the jobs in the queue at one moment, in the order of their ids.
func (p *Pool) Jobs(ctx context.Context, query Query) iter.Seq2[*classad.Ad, error] {
	return p.ads(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (adStream, error) {
		return wire.NewQueueClient(conn).Jobs(ctx, query.message())
	})
}

// History yields the jobs that have left the queue.
func (p *Pool) History(ctx context.Context, query Query) iter.Seq2[*classad.Ad, error] {
	return p.ads(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (adStream, error) {
		return wire.NewQueueClient(conn).History(ctx, query.message())
	})
}

// Slots yields the pool's slots by machine. Of the query, it heeds Constraint, Attributes and Limit.
func (p *Pool) Slots(ctx context.Context, query Query) iter.Seq2[*classad.Ad, error] {
	return p.ads(ctx, p.lister(), func(ctx context.Context, conn *grpc.ClientConn) (adStream, error) {
		return wire.NewManagerClient(conn).Slots(ctx, query.message())
	})
}

// lister returns the daemon to ask for the pool's ads.
func (p *Pool) lister() string {
	if p.target.Pool == "" && !layout.Runs(p.cfg, layout.Manager) && layout.Runs(p.cfg, layout.Schedd) {
		return layout.Schedd // which asks on behalf of its users
	}
	return layout.Manager
}

func (p *Pool) ads(ctx context.Context, daemon string, open func(context.Context, *grpc.ClientConn) (adStream, error)) iter.Seq2[*classad.Ad, error] {
	return func(yield func(*classad.Ad, error) bool) {
		err := p.call(ctx, daemon, func(ctx context.Context, conn *grpc.ClientConn) error {
			stream, err := open(ctx, conn)
			if err != nil {
				return err
			}
			return receiveAds(stream, yield)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func receiveAds(stream adStream, yield func(*classad.Ad, error) bool) error {
	var shared *classad.Ad
	for first := true; ; first = false {
		batch, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && first:
			return err
		case err != nil:
			return final{err} // a second try would repeat ads
		}
		for _, group := range batch.Groups {
			if !group.Continued {
				if shared, err = job.Packed(group.Shared).Unpack(nil); err != nil {
					return err
				}
			}
			for _, own := range group.Own {
				ad, err := job.Packed(own).Unpack(shared)
				if err != nil || !yield(ad, nil) {
					return err
				}
			}
		}
	}
}

// Schedd describes the daemon that keeps the queue.
func (p *Pool) Schedd(ctx context.Context) (Schedd, error) {
	var info *wire.ScheddInfo
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		info, err = wire.NewQueueClient(conn).Describe(ctx, &wire.DescribeRequest{})
		return err
	})
	return Schedd{Name: info.GetName(), Address: info.GetAddress(), Caller: info.GetCaller()}, err
}

// Totals counts the jobs in the queue without fetching them.
func (p *Pool) Totals(ctx context.Context, selection Selection) (Totals, error) {
	var totals *wire.JobTotals
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		totals, err = wire.NewQueueClient(conn).Totals(ctx, selection.message())
		return err
	})
	return Totals{counts(totals.GetSelected()), counts(totals.GetMine()), counts(totals.GetAll())}, err
}

// Watch reports how many jobs of the clusters are in the queue, in each state, whenever that changes.
// It returns once none of them is idle or running, and outlasts restarts of the schedd.
func (p *Pool) Watch(ctx context.Context, clusters []Submitted, report func(job.Counts)) error {
	request := &wire.WatchRequest{}
	for _, cluster := range clusters {
		request.Clusters = append(request.Clusters, int64(cluster.Cluster))
	}
	return p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := wire.NewQueueClient(conn).Watch(ctx, request)
		if err != nil {
			return err
		}
		return ended(receive(stream, func(progress *wire.Progress) { report(counts(progress.Counts)) }))
	})
}

func counts(byStatus []int64) (counts job.Counts) {
	for status := range min(len(byStatus), len(counts)) {
		counts[status] = int(byStatus[status])
	}
	return counts
}

func (s Selection) message() *wire.Selection {
	message := &wire.Selection{Owners: s.Owners, Constraint: text(s.Constraint)}
	for _, id := range s.IDs {
		message.Ids = append(message.Ids, id.Key())
	}
	return message
}

func (q Query) message() *wire.Query {
	return &wire.Query{
		Selection: q.Selection.message(), Projected: q.Attributes != nil, Attributes: q.Attributes,
		Limit: int64(q.Limit), Forwards: q.Forwards, Since: text(q.Since), ScanLimit: int64(q.ScanLimit), Factories: q.Factories, Page: q.Page,
	}
}

func text(expr *classad.Expr) string {
	if expr == nil {
		return ""
	}
	return expr.String()
}
