package wire

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// Starter is the key by which a schedd knows the daemon that runs its local jobs.
const Starter = ".starter"

const starterMark = "starter"

// DialAsStarter is [Dial] for that daemon, which has the same identity as the startd beside it.
func DialAsStarter(path string) (*grpc.ClientConn, error) {
	mark := func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
		return open(metadata.AppendToOutgoingContext(ctx, starterMark, "yes"), desc, conn, method, options...)
	}
	return newClient(func(ctx context.Context) (net.Conn, error) { return Connect(ctx, path) }, grpc.WithStreamInterceptor(mark))
}

// FromStarter reports whether a stream says that it is the starter's.
func FromStarter(ctx context.Context) bool {
	return metadata.ValueFromIncomingContext(ctx, starterMark) != nil
}
