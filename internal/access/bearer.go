package access

import (
	"context"
	"net/netip"

	"google.golang.org/grpc/peer"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Bearer returns who holds a token that came from an address by another way than gRPC. The caller checks their level.
func (g *Guard) Bearer(ctx context.Context, token string, from netip.Addr) (Caller, error) {
	return g.identify(peer.NewContext(ctx, &peer.Peer{AuthInfo: wire.Proof{Token: token, Address: from}}))
}
