package manager

import (
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/manager/rooster"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestAJobThatFitsNoFreeSlotWakesASleeper(t *testing.T) {
	p := newPool(t)
	p.addMachines(1, false)
	sleeper, err := rooster.Parse(rooster.Record{
		Name: "bench", Shared: []byte("Offline = true\nUnhibernate = MachineLastMatchTime =!= undefined\n"),
		Slots: [][]byte{[]byte("Special = true\nCpus = 1\nMemory = 1000\nDisk = 1000\nRequirements = true\n")},
	})
	p.must(err)
	settings, err := rooster.Load(p.env.Config)
	p.must(err)
	p.demand(&wire.Demand{Kinds: []*wire.Kind{{Id: 1, Idle: 1, User: "ana@" + domain, Ad: "RequestCpus = 1\nRequirements = TARGET.Special\n"}}})
	for cycles := range 3 {
		if chosen := rooster.Choose(p.unserved(time.Now()), settings, []*rooster.Sleeper{{Machine: sleeper}}, 1); len(chosen) != 1 {
			t.Fatalf("after %d cycles, no machine is woken", cycles)
		}
		p.negotiate(time.Now(), false)
	}
}
