package join

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// enlist gets a machine that has joined as a manager the pool's key and the settings for etcd, unless it has them.
func (j *joiner) enlist(ctx context.Context, membership *trust.Membership) error {
	dirs := layout.Dirs{Spool: filepath.Join(j.dir, "spool")}
	if _, err := os.Stat(dirs.Registry()); err == nil && !j.admitted || !membership.Member().Has(trust.Manager) {
		return nil
	}
	var mandate *wire.Mandate
	conn, err := wire.DialAs(ctx, membership, wire.Target{Addresses: membership.Managers, Role: trust.Manager})
	if err == nil {
		defer conn.Close()
		mandate, err = wire.NewLeaderClient(conn).Enlist(ctx, &wire.Empty{})
	}
	if err != nil {
		return fmt.Errorf("this machine has joined, but has yet to get the pool's key: %s; run `kuntur join` again", status.Convert(err).Message())
	}
	settings := [][2]string{{"DAEMON_LIST", "MASTER, COLLECTOR"}}
	for _, knob := range slices.Sorted(maps.Keys(mandate.Knobs)) {
		if value := mandate.Knobs[knob]; value != "" {
			settings = append(settings, [2]string{knob, macro.Escape(value)})
		}
	}
	if err := j.set(settings); err != nil {
		return err
	}
	return manager.Commission(dirs, mandate)
}
