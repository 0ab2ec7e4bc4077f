package cedar

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An endless service takes each call, and never answers.
func endless(t *testing.T, begun chan<- struct{}) *grpc.ClientConn {
	t.Helper()
	server := wire.NewServer(nil, func(ctx context.Context, _ string) (context.Context, func(), error) { return ctx, func() {}, nil },
		grpc.UnknownServiceHandler(func(_ any, call grpc.ServerStream) error {
			begun <- struct{}{}
			<-call.Context().Done()
			return nil
		}))
	t.Cleanup(server.Stop)
	services, err := wire.NewInside(t.Context(), server).Dial(wire.Proof{Local: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { services.Close() })
	return services
}

func TestWorkEndsWhenItsClientHangsUp(t *testing.T) {
	env, begun := lonelyServer(t).env, make(chan struct{})
	services := endless(t, begun)
	query := func(client *stream.Stream) { client.PutAd("Requirements = Slow\n") }
	for number, ask := range map[int64]func(*stream.Stream){
		515: query,
		516: query,
		1112: func(client *stream.Stream) {
			client.PutInt(callSetFlagged, 1, 0)
			client.PutText("1")
			client.PutText("Name")
			_, _ = client.Write([]byte{flagNoReply})
			_ = client.End()
			client.PutInt(callCommit)
		},
	} {
		near, far := net.Pipe()
		go func() {
			client := stream.New(far)
			ask(client)
			_, _ = client.End(), client.Flush()
			<-begun
			far.Close()
		}()
		c := &call{Stream: stream.New(near), env: env, logger: slog.New(slog.DiscardHandler), services: services}
		if find(number).serve(c, t.Context()) == nil {
			t.Errorf("%s was served to the end", nameOf(number))
		}
	}
}

func TestAClientThatWaitsIsHeardAfterwards(t *testing.T) {
	near, far := net.Pipe()
	c := &call{Stream: stream.New(near)}
	_, stop := c.whileAwaited(t.Context())
	stop()
	go func() {
		client := stream.New(far)
		client.PutInt(7)
		_, _ = client.End(), client.Flush()
	}()
	if got := c.Int(); got != 7 {
		t.Errorf("it read %d, with the error %v", got, c.Err())
	}
}
