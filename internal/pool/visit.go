package pool

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// NoRun says why a job has no run to visit.
type NoRun string

func (n NoRun) Error() string { return string(n) }

// ErrCutOff says that a shell has lost its connection, and so its life.
var ErrCutOff = errors.New("the connection to the job was lost, which ends its shell")

// Visit reaches into a running job, and has talk use the frames up to their outro. If a connection breaks while
// files are read, it visits again, so talk should keep the visit up to date with what it has got.
func (p *Pool) Visit(ctx context.Context, visit *wire.Visit, talk func(*wire.Intro, wire.Frames) error) error {
	return p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := wire.NewAttachClient(conn).Open(ctx)
		if err != nil {
			return err
		}
		_ = stream.Send(&wire.Frame{Visit: visit}) // if it fails, Recv says why
		first, err := stream.Recv()
		if err != nil {
			return err
		}
		if first.Intro == nil {
			return NoRun(first.Outro.GetError())
		}
		err = talk(first.Intro, stream)
		if visit.Shell != nil && status.Code(err) == codes.Unavailable {
			return ErrCutOff
		}
		return err
	})
}
