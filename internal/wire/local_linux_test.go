package wire

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type stoppable struct{ UnimplementedMasterServer }

func (stoppable) Stop(context.Context, *StopRequest) (*StopReply, error) { return &StopReply{}, nil }

func TestAServerKnowsItsCaller(t *testing.T) {
	// Deeper than a socket's name may be. The second server finds the first one's file in its way.
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep", 30))
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for shift, want := range []codes.Code{codes.OK, codes.PermissionDenied} {
		server := NewServer(func(caller Identity, method string) error {
			caller.UID += shift // to pass for somebody else
			return OnlySelf(caller, method)
		})
		RegisterMasterServer(server, stoppable{})
		listener, err := Listen(filepath.Join(dir, "socket"))
		if err != nil {
			t.Fatal(err)
		}
		go func() { _ = server.Serve(listener) }() // the call fails if this does
		conn, err := Dial(filepath.Join(dir, "socket"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := NewMasterClient(conn).Stop(t.Context(), &StopRequest{}); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
		conn.Close()
		server.Stop()
	}
}
