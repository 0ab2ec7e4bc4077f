package manager

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestAStandbyTellsACallerThatItCannotName(t *testing.T) {
	c := &candidate{}
	c.env.Logger = slog.New(slog.DiscardHandler)
	c.link.Set(link{leader: wire.NewLeaderClient(nil)})
	refusers := c.newRefusers(t.Context())
	conn, err := grpc.NewClient("passthrough:standby", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			go c.forward(t.Context(), far, func(net.Conn) (string, error) { return "", account.Absent{} }, refusers)
			return near, nil
		}))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := wire.NewLeaderClient(conn).Stand(t.Context(), &wire.Candidature{}); err == nil || !strings.Contains(err.Error(), "no account for your uid") {
		t.Errorf("the caller is told %v", err)
	}
}

func TestAMisspeltKnobNeedsNoRestart(t *testing.T) {
	before, _ := config.Parse("") // neither has a fault
	after, _ := config.Parse("ETCD_ENDPOINT = http://etcd:2379\nETCD_PREFIX = /other\n")
	if changed := after.Differences(before, fixedKnobs...); !slices.Equal(changed, []string{"ETCD_PREFIX"}) {
		t.Errorf("a restart is asked for %v", changed)
	}
}
