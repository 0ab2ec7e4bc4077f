package wire

import (
	"context"
	"errors"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

// maxMessage has room for a batch that ends in two ads of the largest size.
const maxMessage = 40 << 20

// window is how much a stream may send unread. Setting it turns off gRPC's probing, which adds a ping to every message.
const window = 1 << 20

// Dial returns a client for a daemon's socket, which connects on first use.
func Dial(path string) (*grpc.ClientConn, error) {
	return newClient(func(ctx context.Context) (net.Conn, error) { return Connect(ctx, path) })
}

// Over returns a client that uses one connection, and never makes another. With a token, each call carries it.
func Over(conn net.Conn, token string) (*grpc.ClientConn, error) {
	unused := make(chan net.Conn, 1)
	unused <- conn
	options := []grpc.DialOption{grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: quietFor, Timeout: answerWithin, PermitWithoutStream: true})}
	if token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer(token)))
	}
	client, err := newClient(func(context.Context) (net.Conn, error) {
		select {
		case conn := <-unused:
			return conn, nil
		default:
			return nil, errors.New("the connection has closed")
		}
	}, options...)
	if err != nil {
		conn.Close()
		return nil, err
	}
	client.Connect() // so that closing the client closes the connection
	return client, nil
}

func newClient(connect func(context.Context) (net.Conn, error), options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///kuntur", append(options,
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return connect(ctx) }),
		// Whatever makes the connection has secured it.
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: time.Minute}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(4*window),
		grpc.WithDisableRetry(), grpc.WithIdleTimeout(0))...)
}

// A connection over the network that is quiet for this long is tested, and closed if that gets no answer.
const (
	quietFor     = 10 * time.Second
	answerWithin = 10 * time.Second
)
