package startd

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestOnlyAManagerOnThisMachineMakesAScheddLocal(t *testing.T) {
	for daemons, local := range map[string]bool{"MASTER COLLECTOR SCHEDD STARTD": true, "MASTER SCHEDD STARTD": false} {
		dir := t.TempDir()
		cfg, err := config.Load(config.Options{Environ: []string{"CONDOR_CONFIG=ONLY_ENV", "HOME=" + dir, "_CONDOR_DAEMON_LIST=" + daemons}, SiteOnly: true})
		if err != nil {
			t.Fatal(err)
		}
		// With no membership, it can reach nobody but by a socket. Being shared, it starts no delegate ahead.
		site := access.Site{Shared: true, Keeper: trust.NewKeeper(filepath.Join(dir, "membership"))}
		stopped, stop := context.WithCancel(t.Context())
		stop()
		s := &startd{env: daemon.Env{Site: site, Config: cfg}, ctx: stopped, links: map[string]*link{}}
		for _, order := range []string{"first", "later"} {
			s.obey(&wire.MachineOrder{Order: &wire.MachineOrder_Contact{Contact: &wire.ScheddAddress{Name: "ap", Socket: filepath.Join(dir, "socket")}}})
			l := s.links[" ap"]
			conn, err := l.dial(t.Context(), l.schedd)
			if err == nil {
				conn.Close()
			}
			r := newRun(l, &claims.Run{})
			r.as.owner = true
			if (err == nil) != local || isLocal(l.schedd) != local || r.direct() != local {
				t.Errorf("with %s, after the %s order: dialling gives %v, local is %v, files go directly %v", daemons, order, err, isLocal(l.schedd), r.direct())
			}
		}
	}
}
