package manager

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/manager/negotiator"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// fullPool has jobs that wait, and has done all that it can for them.
func fullPool(t *testing.T, machines int) *pool {
	p := newPool(t)
	p.addMachines(machines, false)
	p.submit(2, 1000)
	if started := p.settle(); started != machines*coresEach {
		t.Fatalf("%d jobs started", started)
	}
	p.negotiate(time.Now(), true)
	return p
}

func TestReusedClaimsAskForNoCycle(t *testing.T) {
	p := fullPool(t, 2)
	p.must(p.update(p.workers[0].seen, p.workers[0].turnOver(10, 1)))
	p.demand(&wire.Demand{
		Kinds: []*wire.Kind{{Id: 1, Idle: 500, First: 500}},
		Held:  []*wire.Held{{Startd: p.workers[0].Name(), Lots: []*wire.HeldLot{{Submitter: "user1@" + domain, Weight: 1, Count: 3}}}},
	})
	if len(p.wake) > 0 {
		t.Error("a cycle was asked for")
	}
	if p.release(p.workers[1]); p.settle() != 1 {
		t.Error("a freed slot was not granted")
	}
}

func TestAnOfferOutlastsAGrantThatFallsThrough(t *testing.T) {
	p := newPool(t)
	p.addMachines(1, false)
	p.submit(1, 1000)
	r := p.prepare(time.Now(), false)
	outcome := p.catalog.Cycle(r.Snapshot)
	p.demand(&wire.Demand{Kinds: []*wire.Kind{{Id: 1}, kindOf(2, 1000)}})
	p.apply(r, outcome)
	if started := p.settle(); started != coresEach {
		t.Errorf("%d jobs started", started)
	}
}

func TestClaimsCountOnceWhileTheirMachineComesAndGoes(t *testing.T) {
	p := newPool(t)
	p.addMachines(1, false)
	p.submit(1, 3)
	p.settle()
	w, charge := p.workers[0], negotiator.Charge{Submitter: "user1@" + domain, Schedd: p.schedd.address.Name, Weight: 1}
	tell := func(count int64) {
		p.demand(&wire.Demand{Held: []*wire.Held{{Startd: w.Name(), Lots: []*wire.HeldLot{{Submitter: charge.Submitter, Weight: 1, Count: count}}}}})
	}
	for _, step := range []struct {
		name       string
		do         func()
		held, size int64
	}{
		{"the schedd says so too", func() { tell(3) }, 3, coresEach},
		{"its stream is replaced", func() { old := w.seen; p.connect(w); p.leave(old) }, 3, coresEach},
		{"it leaves", func() { p.leave(w.seen) }, 3, 0},
		{"a job ends meanwhile", func() { tell(2) }, 2, 0},
		{"it is back", func() { w.Release(time.Now(), w.claims[0]); p.connect(w) }, 2, coresEach},
		{"it leaves with a grant unseen", func() { p.submit(1, 1); p.negotiate(time.Now(), false); p.leave(w.seen) }, 2, 0},
	} {
		step.do()
		if r := p.survey(time.Now()); !maps.Equal(r.Held, tally{charge: step.held}) || r.Size != float64(step.size) {
			t.Errorf("after %s, %v is held of %v", step.name, r.Held, r.Size)
		}
	}
}

func TestAnAwaitedMachineIsAskedOnce(t *testing.T) {
	p := newPool(t)
	p.addMachines(3, false)
	awaited := []string{"node0000." + domain, "node0001." + domain, "node0003." + domain}
	p.demand(&wire.Demand{Awaited: awaited})
	p.demand(&wire.Demand{Awaited: awaited[1:]})
	p.addMachines(2, false)
	var asked []int
	for _, w := range p.workers {
		asked = append(asked, len(slices.DeleteFunc(w.orders(), func(order *wire.MachineOrder) bool { return order.GetContact() == nil })))
	}
	if want := []int{1, 1, 0, 1, 0}; !slices.Equal(asked, want) {
		t.Errorf("the machines were asked %v times, want %v", asked, want)
	}
}

func TestASlowScheddGetsLongerForItsGrants(t *testing.T) {
	p := newPool(t)
	p.addMachines(2, false)
	p.submit(1, 2*coresEach)
	p.negotiate(time.Now(), false)
	for _, g := range p.schedd.unsettled {
		g.made = g.made.Add(-4 * time.Second)
	}
	p.obey(p.workers[0])
	if p.sweep(time.Now().Add(grantPatience / 2)); len(p.schedd.unsettled) != 1 {
		t.Error("the manager gave up on a grant that was about as late as the last")
	}
	if p.sweep(time.Now().Add(grantPatience + time.Second)); len(p.schedd.unsettled) != 0 {
		t.Error("the manager still waits for a schedd that has fallen silent")
	}
}

func TestTheNodesOfAParallelJobCountAsMatches(t *testing.T) {
	p, gang := newPool(t), kindOf(1, 1)
	p.addMachines(1, false)
	gang.Parts = []*wire.Part{{Ad: gang.Ad, Nodes: 3}}
	p.demand(&wire.Demand{Kinds: []*wire.Kind{gang}})
	p.negotiate(time.Now(), false)
	if last := p.lastCycle.Load(); last.matches != 3 || last.rejections != 0 {
		t.Errorf("the cycle made %d matches and %d rejections", last.matches, last.rejections)
	}
}
