package slots

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/match"
)

const threeGPUs = `DetectedGPUs="GPU-a, GPU-b, GPU-c"
Common=[ Capability=7.5; ]
GPU_a=[ id="GPU-a"; ]
GPU_b=[ id="GPU-b"; Capability=8.0; ]
GPU_c=[ id="GPU-c"; Capability=8.0; ]
`

// divided takes types such as "2x cpus=1", with a p for the x if they are partitionable.
func divided(t rapid.TB, texts ...string) (*Machine, error) {
	gpus, err := ParseInventory("GPUs", threeGPUs)
	if err != nil {
		t.Fatal(err)
	}
	inventory := []Resource{{Name: "Cogs", Count: 6}, gpus}
	var types []Type
	for i, text := range texts {
		shape, err := ParseShape(text[2:], []string{"Cogs", "GPUs"})
		if err != nil {
			return nil, err
		}
		types = append(types, Type{i + 1, int(text[0] - '0'), text[1] == 'p', shape, fmt.Sprint("SLOT_TYPE_", i+1), source.Pos{File: "f", Line: i + 1}})
	}
	ad := Stock(`Cpus = 8
Memory = 4096
Disk = 1000
ConsumptionCpus = TARGET.RequestCpus
Requirements = WithinResourceLimits
WithinResourceLimits = TARGET.RequestCpus <= Cpus
`, inventory)
	layout, err := Divide(match.Of(ad), inventory, types)
	if err != nil {
		return nil, err
	}
	return New(now, "node", ad, layout...)
}

func TestDivide(t *testing.T) {
	for _, c := range []struct {
		types []string
		want  string // the cores, memory, disk, cogs and GPUs of each slot, or a part of the error
	}{
		{[]string{"1p"}, "8 4096 1000 6 [a b c]"},
		{[]string{"4x"}, "2 1024 250 2 [a], 2 1024 250 2 [b], 2 1024 250 1 [c], 2 1024 250 1 []"},
		{[]string{"1x 1/4", "1x 25 %", "1x auto"}, "2 1024 250 1 [], 2 1024 250 1 [], 4 2048 500 4 [a b c]"},
		{[]string{"1x c=1/2, RAM = 1 GB, d=10%, swap=1/2, cogs=5", "1x"}, "4 1024 100 5 [a b], 4 3072 900 1 [c]"},
		{[]string{"1x cpus=1, disk=auto, 50%", "1x disk=100"}, "1 2048 900 3 [a], 7 2048 100 3 [b c]"},
		{[]string{"1x cpus = 8 - 2 mem=64 gpus=0"}, "6 64 1000 6 []"},
		{[]string{"1x 1%"}, "1 40 10 0 []"},
		{[]string{"1x gpus=1", "1p GPUs = 1 : member(Capability, {8.0, 9.0})\n25%", `1x gpus=1:"GPU-b", cpus=1`}, "5 1536 375 3 [a], 2 1024 250 1 [c], 1 1536 375 2 [b]"},
		{[]string{"1x cpus=6", "2x cpus=2"}, "f:2: SLOT_TYPE_2: the slots need 10 cores in all, and the machine has 8"},
		{[]string{"9x"}, "f:1: SLOT_TYPE_1: the slots need 9 cores"},
		{[]string{"1x mem=100%", "1x"}, "f:2: SLOT_TYPE_2: the slots need 4097 MiB"},
		{[]string{"3x disk=40%"}, "with slot3, the slots need more disk"},
		{[]string{"1x disk=100%", "1x"}, "no disk is left for slot2"},
		{[]string{"2x gpus=2"}, "the slots need 4 of GPUs in all, and the machine has 3"},
		{[]string{"1x gpus=2 : Capability < 8"}, "slot1 needs 2 of GPUs that meet Capability < 8, and 1 are left"},
		{[]string{"1x cogz=1"}, `"cogz" is none of this machine's resources, which are Cpus, Memory, Disk, Cogs, GPUs`},
		{[]string{"1x 2"}, "must be a fraction, a percentage or auto"},
		{[]string{"1x mem=3/2"}, "at most the whole"},
		{[]string{"1x mem=1/0"}, "at most the whole"},
		{[]string{"1x cpus=many"}, `in "cpus=many", a share is a number`},
		{[]string{"1x cpus=1.5"}, "a whole number"},
		{[]string{"1x cpus=1, c=2"}, "an earlier item"},
		{[]string{"1x cpus=1 : true"}, "only a custom resource"},
	} {
		m, err := divided(t, c.types...)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q: %v; want %s", c.types, err, c.want)
			}
			continue
		}
		var sizes []string
		for _, r := range m.roots {
			has := match.Of(r.ad)
			sizes = append(sizes, fmt.Sprint(has.Cpus, has.Memory, has.Disk, has.Custom.Count("Cogs"), has.Custom.IDs(r.ad, "GPUs")))
		}
		if got := strings.ReplaceAll(strings.Join(sizes, ", "), "GPU-", ""); got != c.want {
			t.Errorf("%q gives %s, want %s", c.types, got, c.want)
		}
	}
}

// No device is in two claims, a static slot has one claim that is not lent, and a manager that follows the updates sees
// what a new one is told.
func TestRootsKeepTheirOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, err := divided(t, "1p cpus=4, gpus=2", "1x cpus=2, gpus=1", "1x")
		if err != nil {
			t.Fatal(err)
		}
		view := map[string]string{}
		var claims []*Claim
		pick := func(t *rapid.T) *Claim {
			if len(claims) == 0 {
				t.Skip("no claims")
			}
			return claims[rapid.IntRange(0, len(claims)-1).Draw(t, "claim")]
		}
		t.Repeat(map[string]func(*rapid.T){
			"carve": func(t *rapid.T) {
				gpus := rapid.Int64Range(0, 2).Draw(t, "gpus")
				asks := asking(rapid.Int64Range(1, 3).Draw(t, "cpus"), 1) + job.Packed(fmt.Sprintf("RequestGPUs = %d\n", gpus))
				if c := m.Carve(now, rapid.IntRange(0, 4).Draw(t, "slot"), asks, "ann", "schedd"); c != nil {
					if claims = append(claims, c); c.Size().Custom.Count("GPUs") < gpus || m.Find(c.Name+"@node") != c {
						t.Fatalf("%s has %v for %d GPUs", c.Name, c.Size(), gpus)
					}
				}
			},
			"lend":    func(t *rapid.T) { m.Lend(pick(t)) },
			"reclaim": func(t *rapid.T) { m.Reclaim(pick(t)) },
			"release": func(t *rapid.T) {
				c := pick(t)
				m.Release(now, c)
				claims = slices.DeleteFunc(claims, func(other *Claim) bool { return other == c })
			},
			"update": func(t *rapid.T) {
				if apply(view, m.Update(false).Slots); !maps.Equal(view, apply(map[string]string{}, m.Update(true).Slots)) {
					t.Fatalf("the manager sees %q, and a new one %q", view, m.Update(true).Slots)
				}
			},
			"": func(t *rapid.T) {
				var devices []int
				cores := map[int]int64{}
				for _, c := range claims {
					if devices = append(devices, c.Size().Custom.Numbers("GPUs")...); !c.Lent {
						cores[c.SlotID()] += c.Size().Cpus
					}
				}
				if slices.Sort(devices); len(slices.Compact(slices.Clone(devices))) < len(devices) {
					t.Fatalf("the claims have the devices %v", devices)
				}
				if over := cores[1] > 4 || cores[2] > 2 || cores[3] > 2; over && !m.Overdrawn() {
					t.Fatalf("the claims have the cores %v", cores)
				}
			},
		})
	})
}

func TestSlotsSeeEachOtherAtOnce(t *testing.T) {
	m, err := divided(t, "2x")
	if err != nil {
		t.Fatal(err)
	}
	layout := []Slot{{Attributes: "Requirements = slot2_State =!= \"Claimed\"\n"}, {}}
	if err := m.Configure(m.Ad(), layout, Copied{FromSlots: []string{"State", "Tag"}, FromJob: []string{"Tag", "Cpus", "Huge"}}); err != nil {
		t.Fatal(err)
	}
	c := m.Carve(now, 2, asking(1, 1), "ann", "schedd")
	m.Occupy(now, c, job.Of(job.Packed(fmt.Sprintf("Tag = 7\nCpus = 99\nHuge = %q\n", strings.Repeat("x", longestCopy)))))
	slot := job.Packed(m.Update(false).Slots["slot2@node"])
	if _, huge := slot.Text("Huge"); huge || slot.Check() != nil || job.Of(slot).Int("Cpus") != 4 || job.Of(m.Ad()).Int("slot2_Tag") != 7 {
		t.Errorf("the slot is\n%s\nof the machine\n%s", slot, m.Ad())
	}
	if m.Carve(now, 1, asking(1, 1), "bob", "schedd") != nil {
		t.Error("slot1 did not see that slot2 is claimed")
	}
	if m.Release(now, c); m.Carve(now, 1, asking(1, 1), "bob", "schedd") == nil {
		t.Error("slot1 did not see that slot2 is free")
	}
}

func FuzzDivide(f *testing.F) {
	f.Add("cpus=1, 50%", `GPUs = 1 : "GPU-a"`)
	f.Add("m=1G d=1/3", "cogs=1/0")
	f.Fuzz(func(t *testing.T, first, second string) {
		m, err := divided(t, "1p"+first, "2x"+second)
		if err != nil {
			return
		}
		left := match.Of(m.ad)
		for _, r := range m.roots {
			left = left.Minus(r.size)
		}
		if left.Cpus < 0 || left.Memory < 0 || left.Disk < -2 || strings.Contains(string(left.Custom), "-") {
			t.Errorf("%q and %q leave %v", first, second, left)
		}
	})
}

func FuzzParseInventory(f *testing.F) {
	f.Add(threeGPUs)
	f.Add("\uFEFFDetectedGPUs = 3\r\nRack = 4\r\n-\r\n")
	f.Add("DetectedGPUs = \"a a b\"\nOfflineGPUs = \"b\"\n")
	f.Fuzz(func(t *testing.T, output string) {
		if r, err := ParseInventory("GPUs", output); err == nil {
			if ad := Stock("WithinResourceLimits = true\n", []Resource{r}); ad.Check() != nil || match.Of(ad).Custom != r.online() {
				t.Errorf("%q gives the ad\n%s\n%v", output, ad, ad.Check())
			}
		}
	})
}
