package policy

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestMeterKnowsItsCoresAtOnceAndItsLoadSlowly(t *testing.T) {
	m := NewMeter(epoch, 0)
	for at := 5 * time.Second; at <= time.Minute; at += 5 * time.Second {
		if m.Note(epoch.Add(at), 2*at); math.Abs(m.Cores()-2) > 1e-9 {
			t.Fatalf("after %v it says %v cores", at, m.Cores())
		}
	}
	if want := 2 * (1 - 1/math.E); math.Abs(m.Load()-want) > 1e-9 {
		t.Errorf("after a minute the load is %v, want %v", m.Load(), want)
	}
}

func TestAJobsWaitingThreadsAreNotTheOwners(t *testing.T) {
	if got := JobsLoad(16, 4, 4); got != 16 {
		t.Errorf("with all of the processor time, jobs have %v of a load of 16", got)
	}
	if got := JobsLoad(4, 1, 4); got != 1 {
		t.Errorf("with a quarter of it, they have %v of 4", got)
	}
}

func TestTheOwnersLoadFillsFreeCoresFirst(t *testing.T) {
	for total, want := range map[float64][]float64{2.5: {0, 0.5, 0}, 4.5: {0.5, 2, 0}, 9: {1, 2, 4}} {
		slots := []Bearer{{Cpus: 1, Busy: true, Used: 1}, {Cpus: 2}, {Cpus: 1, Busy: true, Used: 1}}
		Spread(total, 2, slots)
		if got := []float64{slots[0].Owners, slots[1].Owners, slots[2].Owners}; !slices.Equal(got, want) || slots[0].Jobs != 1 || slots[1].Jobs != 0 {
			t.Errorf("a load of %v is spread as %+v, want %v", total, slots, want)
		}
	}
}
