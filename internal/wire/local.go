package wire

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
)

// maxMessage has room for a batch that ends in two ads of the largest size.
const maxMessage = 40 << 20

// window is how much a stream may send unread. Setting it turns off gRPC's probing, which adds a ping to every message.
const window = 1 << 20

// Listen opens a daemon's socket. The caller holds that daemon's lock, so a file in the way is stale.
// Anyone who can reach the directory may connect: the server decides by identity.
func Listen(path string) (net.Listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := withShortPath(path, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // by then the name may be a successor's
	return listener, os.Chmod(path, 0o666)
}

// Connect opens a plain connection to a daemon's socket.
func Connect(ctx context.Context, path string) (net.Conn, error) {
	return withShortPath(path, func(path string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
}

// Dial returns a client for a daemon's socket. It connects on first use, and again soon after a loss.
func Dial(path string) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///local",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return Connect(ctx, path) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 2 * time.Millisecond, Multiplier: 1.3, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: time.Minute,
		}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(4*window),
		grpc.WithDisableRetry(), grpc.WithIdleTimeout(0))
}

// NewServer returns a server that knows who each caller is, and refuses those for whom admit returns an error.
func NewServer(admit func(caller Identity, method string) error) *grpc.Server {
	return grpc.NewServer(
		grpc.Creds(peerCredentials{insecure.NewCredentials()}),
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(4*window),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if err := admit(Caller(ctx), call.FullMethod); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, call *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			if err := admit(Caller(stream.Context()), call.FullMethod); err != nil {
				return err
			}
			return handle(server, stream)
		}))
}
