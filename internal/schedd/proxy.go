package schedd

import (
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// slotsProxy lets the users of an access point see the pool's slots without a token for its manager.
type slotsProxy struct {
	wire.UnimplementedManagerServer
	uplink *daemon.Uplink
}

func (p slotsProxy) Slots(query *wire.Query, to grpc.ServerStreamingServer[wire.AdBatch]) error {
	manager, err := p.uplink.Manager()
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	from, err := manager.Slots(to.Context(), query)
	return passOn(from, err, to)
}

// adsProxy is the same for the other ads.
type adsProxy struct {
	wire.UnimplementedAdminServer
	uplink *daemon.Uplink
}

func (p adsProxy) Ads(query *wire.AdQuery, to grpc.ServerStreamingServer[wire.AdBatch]) error {
	manager, err := p.uplink.Admin()
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	from, err := manager.Ads(to.Context(), query)
	return passOn(from, err, to)
}

func passOn(from grpc.ServerStreamingClient[wire.AdBatch], err error, to grpc.ServerStreamingServer[wire.AdBatch]) error {
	for err == nil {
		var batch *wire.AdBatch
		if batch, err = from.Recv(); err == nil {
			err = to.Send(batch)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return status.Errorf(codes.FailedPrecondition, "the pool's manager: %s", status.Convert(err).Message())
}
