package schedd

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A connection is one stream from a startd. The writer heeds only the latest from each.
type connection struct {
	name   string        // as the queue knows it
	member *trust.Member // nil for the one on this machine
	orders *flow.Mailbox[*wire.Order]
	inbox  inbox
	ctx    context.Context
	end    context.CancelCauseFunc
	// A startd says hello only once its stream has been answered, so this orders its greetings, however late one arrives.
	number  int64
	greeted atomic.Bool // and the queue has taken note
}

var errReplaced = errors.New("another connection has taken this startd's name")

// startdOf returns the key by which the queue knows a caller. A name would not do: once its machine is
// revoked another may take it, and would then inherit its runs.
func startdOf(ctx context.Context) string {
	if member := access.CallerOf(ctx).Member; member != nil {
		return member.ID
	}
	if wire.FromStarter(ctx) {
		return wire.Starter
	}
	return wire.LocalStartd
}

// Work serves a startd.
func (s *schedd) Work(stream grpc.BidiStreamingServer[wire.Reports, wire.Orders]) error {
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	c := &connection{name: startdOf(ctx), member: access.CallerOf(ctx).Member, orders: flow.NewMailbox[*wire.Order](), ctx: ctx, end: end}
	c.number = s.lastConnection.Add(1)
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	greeted := false
	hear := func(message *wire.Reports) error {
		urgent := false
		for _, report := range message.Reports {
			if (report.GetHello() != nil) == greeted {
				return invalid(errors.New("a startd must say hello first, and once"))
			}
			abridge(report)
			if err := c.check(report); err != nil {
				return err
			}
			greeted, urgent = true, urgent || wire.Pressing(report)
			// It is answered here, so that a queue that cannot be written costs no job its lease.
			if report.GetPing() != 0 && c.greeted.Load() {
				c.pong(report)
			}
		}
		// Measurements come again, so they are dropped rather than left to block the pings behind them.
		forQueue := func(r *wire.Report) bool {
			return r.GetPing() == 0 && (r.GetMeasured() == nil || !s.writer.crowded() && !c.inbox.crowded())
		}
		if c.greeted.Load() && !slices.ContainsFunc(message.Reports, forQueue) {
			return nil
		}
		if first, err := c.inbox.put(ctx, message.Reports, urgent); !first {
			return err
		}
		return s.writer.postReport(ctx, command{run: c.emptyInbox})
	}
	err := flow.Converse(ctx, stream.Recv, hear, c.orders, wire.InBatches(func(batch []*wire.Order) error {
		return stream.Send(&wire.Orders{Orders: batch})
	}))
	end(err)
	s.env.Logger.Info("a startd disconnected", "startd", access.CallerOf(ctx).User, "why", err)
	// If this cannot be posted the schedd is stopping, and the next one starts with no connections.
	_ = s.writer.postReport(context.WithoutCancel(ctx), command{urgent: true, run: func(t *turn) { t.disconnect(c) }})
	return err
}

// abridge cuts the text that a startd wants in a job's ad to a size that every reader of it can take.
func abridge(report *wire.Report) {
	const longestText, mostNames = 4096, 64
	var texts []*string
	switch report := report.Report.(type) {
	case *wire.Report_Started:
		texts = append(texts, &report.Started.Scratch)
	case *wire.Report_Stalled:
		texts = append(texts, &report.Stalled.Reason)
	case *wire.Report_Finished:
		end := report.Finished
		texts, end.LeftBehind = append(texts, &end.Interruption), end.LeftBehind[:min(len(end.LeftBehind), mostNames)]
		for i := range end.LeftBehind {
			texts = append(texts, &end.LeftBehind[i])
		}
		end.Outputs = end.Outputs[:min(len(end.Outputs), mostNames)]
		for i := range end.Outputs {
			texts = append(texts, &end.Outputs[i])
		}
		if thrown := end.Exit.GetException(); thrown != nil {
			texts = append(texts, &thrown.Name, &thrown.Type, &thrown.Hierarchy, &thrown.Message)
		}
		if end.Failure != nil {
			texts = append(texts, &end.Failure.Reason)
		}
	}
	for _, text := range texts {
		*text = (*text)[:min(len(*text), longestText)]
	}
}

func (c *connection) pong(ping *wire.Report) {
	c.orders.Put(&wire.Order{Order: &wire.Order_Pong{Pong: ping.GetPing()}})
}

// check refuses a report in which a startd poses as another machine, or offers to run jobs that it may not have.
func (c *connection) check(report *wire.Report) error {
	if c.member == nil || report.GetMachine() == "" && report.GetHello() == nil && report.GetGranted() == nil {
		return nil
	}
	ads := []string{report.GetMachine(), report.GetHello().GetMachine()}
	for _, claim := range slices.Concat(report.GetHello().GetClaims(), report.GetGranted().GetClaims()) {
		ads = append(ads, claim.Slot, claim.Root)
		if !c.member.MayRun(claim.User) {
			return status.Errorf(codes.PermissionDenied, "the machine %s may run only the jobs of %s", c.member.Name, c.member.Serves)
		}
	}
	return wire.CheckAds(c.member, c.member.Name, ads...)
}

func (c *connection) emptyInbox(t *turn) {
	reports, urgent := c.inbox.take()
	t.urgent = t.urgent || urgent
	t.report(c, reports)
}

func (t *turn) report(c *connection, reports []*wire.Report) {
	for _, report := range reports {
		var err error
		switch hello := report.GetHello(); {
		case hello != nil:
			err = t.connect(c, hello)
		case t.workers[c.name] != c:
		case report.GetPing() != 0:
			c.pong(report)
		default:
			err = t.queue.Report(t.now, c.name, report)
		}
		if err != nil {
			c.end(invalid(err))
			t.disconnect(c)
			return
		}
	}
}

// makeRoomFor gives a schedd with many startds a few threads more than a small machine has cores. Otherwise the writer,
// after each call that blocks, waits for a thread behind hundreds of connections. With few startds they would only cost wake-ups.
func makeRoomFor(startds int) {
	const many, threads = 100, 4
	if startds == many && runtime.GOMAXPROCS(0) < threads {
		runtime.GOMAXPROCS(threads)
	}
}

func (t *turn) connect(c *connection, hello *wire.Hello) error {
	if c.number < t.latest[c.name] {
		return errReplaced
	}
	makeRoomFor(len(t.workers))
	if err := t.queue.Connect(t.now, c.name, hello); err != nil {
		return err
	}
	if earlier := t.workers[c.name]; earlier != nil {
		earlier.end(errReplaced)
	}
	t.workers[c.name], t.latest[c.name] = c, c.number
	c.greeted.Store(true)
	return nil
}

func (t *turn) disconnect(c *connection) {
	if t.workers[c.name] == c {
		delete(t.workers, c.name)
		t.queue.Disconnect(t.now, c.name)
	}
}
