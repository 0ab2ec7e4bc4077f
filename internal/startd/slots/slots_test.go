package slots

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
)

const machineAd = `Cpus = 4
Memory = 1000
Disk = 100
ConsumptionCpus = TARGET.RequestCpus
ConsumptionMemory = TARGET.RequestMemory
ConsumptionDisk = 1
Requirements = TARGET.RequestCpus <= Cpus && TARGET.RequestMemory <= Memory
`

var now = time.Unix(1000, 0)

func asking(cpus, memory int64) job.Packed {
	return job.Packed(fmt.Sprintf("ClusterId = 3\nProcId = 1\nRequirements = true\nRequestCpus = %d\nRequestMemory = %d\n", cpus, memory))
}

func newMachine(t rapid.TB) *Machine {
	m, err := New(now, "node", machineAd)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// apply does to a view of the slots what the manager does.
func apply(view, update map[string]string) map[string]string {
	maps.Copy(view, update)
	maps.DeleteFunc(view, func(_, ad string) bool { return ad == "" })
	return view
}

// The slots always add up to the machine, and a manager that follows the updates sees what a new one is told.
func TestSlotsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, view, whole := newMachine(t), map[string]string{}, match.Of(job.Packed(machineAd))
		free := whole
		var claims []*Claim
		pick := func(t *rapid.T) int {
			if len(claims) == 0 {
				t.Skip("no claims")
			}
			return rapid.IntRange(0, len(claims)-1).Draw(t, "claim")
		}
		t.Repeat(map[string]func(*rapid.T){
			"carve": func(t *rapid.T) {
				asks := match.Resources{Cpus: rapid.Int64Range(1, 3).Draw(t, "cpus"), Memory: rapid.Int64Range(1, 600).Draw(t, "memory"), Disk: 1}
				c := m.Carve(now, 1, asking(asks.Cpus, asks.Memory), "ann", "schedd")
				if fits := asks.Cpus <= free.Cpus && asks.Memory <= free.Memory; fits != (c != nil) {
					t.Fatalf("asking %v of %v gave %v", asks, free, c)
				} else if fits {
					claims, free = append(claims, c), free.Minus(asks)
				}
			},
			"occupy": func(t *rapid.T) { m.Occupy(now, claims[pick(t)], job.Of(asking(1, 1))) },
			"rest":   func(t *rapid.T) { m.Rest(now, claims[pick(t)]) },
			"release": func(t *rapid.T) {
				i := pick(t)
				m.Release(now, claims[i])
				free = free.Plus(claims[i].Size())
				claims = slices.Delete(claims, i, i+1)
			},
			"update": func(t *rapid.T) {
				apply(view, m.Update(false).Slots)
				var sum match.Resources
				for _, ad := range view {
					sum = sum.Plus(match.Of(job.Packed(ad)))
				}
				if fresh := apply(map[string]string{}, m.Update(true).Slots); !maps.Equal(view, fresh) || sum != whole || len(view) != len(claims)+1 {
					t.Fatalf("with %d claims the manager sees %q, and a new one %q", len(claims), view, fresh)
				}
			},
		})
	})
}

func TestASlotsNameIsUsedAgainButNotItsClaimsID(t *testing.T) {
	m := newMachine(t)
	first, second := m.Carve(now, 1, asking(1, 1), "ann", "schedd"), m.Carve(now, 1, asking(1, 1), "ann", "schedd")
	m.Release(now, first)
	third := m.Carve(now, 1, asking(1, 1), "bob", "schedd")
	m.Recall("slot1_2@node")
	if third.Name != "slot1_1" || third.ID <= second.ID || third.Recalled || !second.Recalled {
		t.Errorf("the claims are %+v and %+v", second, third)
	}
}

func TestClaimsSeeANewDescriptionAndKeepTheirSize(t *testing.T) {
	m := newMachine(t)
	c := m.Carve(now, 1, asking(2, 100), "ann", "schedd")
	m.Update(false)
	if err := m.Describe(machineAd + "Room = 204\n"); err != nil {
		t.Fatal(err)
	}
	if has := job.Of(c.Ad); has.Int("Room") != 204 || has.Int("Cpus") != 2 {
		t.Errorf("the slot is %v", c.Ad)
	}
	if first, second := m.Update(false), m.Update(false); first.Ad != string(m.Ad()) || second.Ad != "" || len(second.Slots) != 0 {
		t.Errorf("the updates are %v and %v", first, second)
	}
}

func TestAJobIsMatchedWithTheSlotThatIsAdvertised(t *testing.T) {
	m := newMachine(t)
	picky := asking(1, 1).With(job.Packed("Requirements = TARGET.NumDynamicSlots < 1 && time() - TARGET.EnteredCurrentState >= 60\n").Changes())
	for i, c := range []struct {
		after time.Duration
		fits  bool
	}{{0, false}, {time.Minute, true}, {time.Minute, false}} {
		if got := m.Carve(now.Add(c.after), 1, picky, "ann", "schedd") != nil; got != c.fits {
			t.Errorf("try %d gives %v", i, got)
		}
	}
}

func TestADeviceThatGoesOfflineGetsNoOtherJob(t *testing.T) {
	scopes, _ := ParseResource("Scopes", "north south")
	base := job.Packed(machineAd + "WithinResourceLimits = true\n")
	m, err := New(now, "node", Stock(base, []Resource{scopes}))
	if err != nil {
		t.Fatal(err)
	}
	wants := asking(1, 1) + "RequestScopes = 1\n"
	north, south := m.Carve(now, 1, wants, "ann", "schedd"), m.Carve(now, 1, wants, "ann", "schedd")
	scopes.Offline = []string{"north"}
	if err := m.Configure(Stock(base, []Resource{scopes}), Undivided(), Copied{}); err != nil || north.Open() || !south.Open() {
		t.Errorf("north is open: %v; south is: %v; error: %v", north.Open(), south.Open(), err)
	}
}
