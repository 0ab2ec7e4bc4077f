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

func (stoppable) Stop(context.Context, *Empty) (*Empty, error) { return &Empty{}, nil }

func TestAServerKnowsItsCaller(t *testing.T) {
	// Deeper than a socket's name may be. The second server finds the first one's file in its way.
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep", 30))
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for shift, want := range []codes.Code{codes.OK, codes.PermissionDenied} {
		server := NewServer(nil, func(ctx context.Context, _ string) (context.Context, func(), error) {
			if proof := ProofOf(ctx); !proof.Local || proof.UID != os.Getuid()+shift {
				return nil, nil, status.Error(codes.PermissionDenied, "somebody else")
			}
			return ctx, func() {}, nil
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
		if _, err := NewMasterClient(conn).Stop(t.Context(), &Empty{}); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
		conn.Close()
		server.Stop()
	}
}
