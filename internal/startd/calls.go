package startd

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// errBroken marks a call that failed with its connection, and not through anything about the job.
var errBroken = errors.New("the connection to the schedd broke")

// mostScheddFailures is how often a call is made that a schedd fails by itself, and not through its connection.
const mostScheddFailures = 10

// persist tries again for as long as it is the connection that fails.
func persist(ctx context.Context, try func() error) error {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if err := try(); !errors.Is(err, errBroken) || !flow.Pause(ctx, pause) {
			return err
		}
	}
}

// connection waits until the schedd is connected, for a call on behalf of a run.
func (l *link) connection(ctx context.Context) (claims wire.ClaimsClient, attach wire.AttachClient, _ error) {
	err := l.await(ctx, func() bool {
		if claims, attach = l.claims, l.attach; claims != nil {
			l.reports.Flush()
		}
		return claims != nil
	})
	return claims, attach, err
}

type frameCall = grpc.BidiStreamingClient[wire.Frame, wire.Frame]

// call makes a call for the run, and returns when the schedd has taken it. It waits for a schedd that is away.
func (r *run) call(ctx context.Context, method func(wire.AttachClient, context.Context, ...grpc.CallOption) (frameCall, error), first *wire.Frame) (stream frameCall, err error) {
	first.Run = r.ID
	err = persist(ctx, func() error {
		_, client, err := r.link.connection(ctx)
		if err != nil {
			return err
		}
		if stream, err = method(client, ctx); err == nil {
			_ = stream.Send(first) // if it fails, Recv says why
			_, err = stream.Recv()
		}
		switch status.Code(err) {
		case codes.OK:
			return nil
		case codes.PermissionDenied, codes.OutOfRange:
			return errors.New(status.Convert(err).Message())
		}
		return errBroken
	})
	return stream, err
}
