package pool

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Explain returns what the schedd knows of a job or a cluster: its lots, and then the message that closes them.
// A brief answer leaves out the jobs that are ahead in line.
func (p *Pool) Explain(ctx context.Context, id job.ID, brief bool) (lots []*wire.Lot, closing *wire.Lot, _ error) {
	err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
		lots = nil
		stream, err := wire.NewExplainerClient(conn).Explain(ctx, &wire.Question{Id: id.Key(), Brief: brief})
		for err == nil {
			var lot *wire.Lot
			if lot, err = stream.Recv(); lot.GetJob() != "" {
				lots = append(lots, lot)
			} else if err == nil {
				closing = lot
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return lots, closing, err
}

// Flags returns those with which one of HTCondor's tools reaches the same daemons.
func (p *Pool) Flags() (flags []string) {
	if p.target.Pool != "" {
		flags = append(flags, "-pool", p.target.Pool)
	}
	if p.target.Schedd != "" {
		flags = append(flags, "-name", p.target.Schedd)
	}
	return flags
}
