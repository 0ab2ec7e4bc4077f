package pool

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An Uploader takes the files of a submit, as package spool packs them. The sink of [Pool.Submit] is one.
type Uploader interface {
	io.Writer
	// Area returns where the schedd will keep them, once a cluster has been reserved.
	Area() string
}

func (s *submission) Area() string { return s.area }

func (s *submission) Write(data []byte) (int, error) {
	s.step.Files = append(s.step.Files, data...)
	return len(data), s.grew(len(data))
}

// Fetch passes a spooled job's outputs, or else its event log, to a sink. After a lost connection it starts again.
func (p *Pool) Fetch(ctx context.Context, id job.ID, log bool, sink transfer.Sink) error {
	return p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := wire.NewSpoolClient(conn).Fetch(ctx, &wire.FetchRequest{Job: id.Key(), Log: log})
		if err != nil {
			return err
		}
		schedd := &wire.Parcels{Stream: receiveOnly{stream}}
		err = transfer.Receive(ctx, schedd, sink, transfer.Receiving{Persist: true})
		_, _ = io.Copy(io.Discard, schedd) // up to the result
		switch failure := schedd.Result.GetFailure(); {
		case schedd.Err != nil:
			return schedd.Err
		case failure != nil:
			return errors.New(failure.Reason)
		}
		return err
	})
}

type receiveOnly struct {
	grpc.ServerStreamingClient[wire.Parcel]
}

func (receiveOnly) Send(*wire.Parcel) error { return errors.ErrUnsupported }
