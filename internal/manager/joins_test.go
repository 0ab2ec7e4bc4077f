package manager

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/statefile"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestMachinesThatJoinTogetherAreJudgedInTurn(t *testing.T) {
	p := newPool(t)
	a := &authority{manager: p.manager}
	var err error
	a.registry, err = a.registry.Invite(time.Now(), "secret", registry.Terms{Role: trust.Execute}, time.Hour, 2)
	p.must(err)
	apply := func() (admitted []bool) {
		for i, name := range []string{"unfit", "first", "first", "second", "late"} {
			a.applications = append(a.applications, &application{JoinRequest: &wire.JoinRequest{Secret: []byte("secret"), Name: name, PublicKey: []byte{byte(i)}}})
		}
		all := a.applications
		all[0].UnfitForJobs = "it has no scratch directory"
		a.decide()
		for _, each := range all {
			admitted = append(admitted, each.refusal == nil)
		}
		return admitted
	}
	if got := apply(); slices.Contains(got, true) || len(a.registry.Machines) > 0 {
		t.Errorf("with nowhere to record them, they are admitted: %v", got)
	}
	p.must(os.MkdirAll(filepath.Dir(a.env.Dirs.Registry()), 0o700))
	if got, want := apply(), []bool{false, true, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("they are admitted: %v, want %v", got, want)
	}
	var stored registry.Registry
	if p.must(statefile.Read(a.env.Dirs.Registry(), registry.Format, &stored)); len(stored.Machines) != 2 {
		t.Errorf("%d machines are on record", len(stored.Machines))
	}
}
