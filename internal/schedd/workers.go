package schedd

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A connection is one stream from a startd. The writer heeds only the latest from each.
type connection struct {
	name   string
	orders *wire.Mailbox[*wire.Order]
	end    context.CancelCauseFunc
}

var errReplaced = errors.New("another connection has taken this startd's name")

// Work serves a startd.
func (s *schedd) Work(stream grpc.BidiStreamingServer[wire.Reports, wire.Orders]) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if len(first.Reports) == 0 || first.Reports[0].GetHello().GetName() == "" {
		return invalid(errors.New("a startd must start by giving its name"))
	}
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	hello := first.Reports[0].GetHello()
	c := &connection{name: hello.Name, orders: wire.NewMailbox[*wire.Order](), end: end}
	if err := s.writer.post(ctx, command{urgent: true, run: func(t *turn) { t.connect(c, hello) }}); err != nil {
		return err
	}
	go func() { end(s.hear(ctx, c, first.Reports[1:], stream)) }()
	go func() {
		end(c.orders.Drain(ctx, func(orders []*wire.Order) error {
			for batch := range wire.Batches(orders) {
				if err := stream.Send(&wire.Orders{Orders: batch}); err != nil {
					return err
				}
			}
			return nil
		}))
	}()
	<-ctx.Done()
	s.env.Logger.Info("startd disconnected", "startd", c.name, "why", context.Cause(ctx))
	// If this cannot be posted the schedd is stopping, and the next one starts with no connections.
	_ = s.writer.post(context.WithoutCancel(ctx), command{urgent: true, run: func(t *turn) { t.disconnect(c) }})
	return context.Cause(ctx)
}

func (s *schedd) hear(ctx context.Context, c *connection, reports []*wire.Report, stream grpc.BidiStreamingServer[wire.Reports, wire.Orders]) error {
	for {
		heard := reports
		// A start and a measurement keep no slot waiting.
		urgent := slices.ContainsFunc(heard, func(r *wire.Report) bool { return r.GetStarted() == nil && r.GetMeasured() == nil })
		if err := s.writer.post(ctx, command{urgent: urgent, run: func(t *turn) { t.report(c, heard) }}); err != nil {
			return err
		}
		next, err := stream.Recv()
		if err != nil {
			return err
		}
		reports = next.Reports
	}
}

func (t *turn) connect(c *connection, hello *wire.Hello) {
	if err := t.queue.Connect(t.now, hello); err != nil {
		c.end(invalid(err))
		return
	}
	if earlier := t.workers[c.name]; earlier != nil {
		earlier.end(errReplaced)
	}
	t.workers[c.name] = c
}

func (t *turn) report(c *connection, reports []*wire.Report) {
	for _, report := range reports {
		if t.workers[c.name] != c {
			return
		}
		if err := t.queue.Report(t.now, c.name, report); err != nil {
			c.end(invalid(err))
			t.disconnect(c)
		}
	}
}

func (t *turn) disconnect(c *connection) {
	if t.workers[c.name] == c {
		delete(t.workers, c.name)
		t.queue.Disconnect(t.now, c.name)
	}
}
