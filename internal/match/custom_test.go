package match

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

func drawCustom(t *rapid.T, label string) Custom {
	return Amount("Cogs", rapid.Int64Range(0, 5).Draw(t, label)).
		Plus(Devices("GPUs", rapid.SliceOfDistinct(rapid.IntRange(0, 11), rapid.ID).Draw(t, label)...))
}

func TestCustomHasOneFormForEachAmount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawCustom(t, "a"), drawCustom(t, "b")
		if a.Plus(b) != b.Plus(a) || a.Plus(b).Minus(b) != a || a.Minus(b).Plus(b) != a || a.Minus(a) != "" || parseCustom(string(a)) != a {
			t.Fatalf("the sums of %q and %q disagree", a, b)
		}
		if both := a.Within(b); both != b.Within(a) || both.Count("Cogs") != min(a.Count("Cogs"), b.Count("Cogs")) {
			t.Fatalf("%q and %q have %q in common", a, b, both)
		}
	})
}

func FuzzParseCustom(f *testing.F) {
	f.Add("Cogs=3 GPUs#2=1 GPUs#0=1 x#-4=2 =7 a=-1")
	f.Fuzz(func(t *testing.T, text string) {
		if c := parseCustom(text); c != c.positive() || c.Minus(c) != "" {
			t.Errorf("%q reads as %q", text, c)
		}
	})
}

// gpuSlot has a large, a small and a middling device, whose ids start with the prefix.
func gpuSlot(t *testing.T, prefix string) *classad.Ad {
	text := `Cpus = 4; Memory = 9; Disk = 9; MachineResources = "Cpus Memory Disk Cogs GPUs"; CustomResources = ""; GPUsIds = "X0,X1,X2"; ` +
		`ConsumptionCogs = TARGET.RequestCogs; ConsumptionGPUs = TARGET.RequestGPUs; Requirements = ` + DeviceTest("GPUs", "AvailableGPUs", "1")
	slot := ad(t, strings.ReplaceAll(text, "X", prefix))
	for i, mb := range []int{80, 8, 24} {
		slot.Set(fmt.Sprint("GPUs_", prefix, i), classad.MustParse(fmt.Sprintf(`[Id = "%s%d"; GlobalMemoryMb = %d]`, prefix, i, mb)))
	}
	return Resources{4, 9, 9, Amount("Cogs", 3).Plus(Devices("GPUs", 0, 1, 2))}.Over(slot)
}

func TestAJobTakesTheLeastDevicesThatSuitIt(t *testing.T) {
	for text, want := range map[string]Custom{
		"RequestCpus = 1":                           "",
		"RequestCogs = 1.5":                         "Cogs=2",
		"RequestCogs = 9; RequestGPUs = -1":         "Cogs=3",
		"RequestGPUs = 1":                           "GPUs#1=1",
		"RequestGPUs = 2; RequireGPUs = undefined":  "GPUs#1=1 GPUs#2=1",
		`RequestGPUs = 1; RequireGPUs = Id == "a0"`: "GPUs#0=1",
		"RequestGPUs = 1; Least = 10; RequireGPUs = GlobalMemoryMb >= Least": "GPUs#2=1",
	} {
		if got := Consumption(ad(t, text), gpuSlot(t, "a"), now).Custom; got != want {
			t.Errorf("%s takes %q, want %q", text, got, want)
		}
	}
}

func TestASharedDeviceIsTakenTwiceOnlyIfNeedBe(t *testing.T) {
	slot := gpuSlot(t, "a")
	slot.SetValue("GPUsIds", classad.String("a1,a1,a2"))
	if got := Consumption(ad(t, "RequestGPUs = 2"), slot, now).Custom; got != "GPUs#0=1 GPUs#2=1" {
		t.Errorf("two of them are %q", got)
	}
}

func TestIdsTellMachinesApartOnlyForJobsThatReadThem(t *testing.T) {
	signature := func(prefix string, read ...string) job.Packed {
		signature, _ := Signature(gpuSlot(t, prefix), NamesOf(read...))
		return signature
	}
	if a, b := signature("a", "AvailableGPUs", "GlobalMemoryMb"), signature("b", "AvailableGPUs", "GlobalMemoryMb"); a != b {
		t.Errorf("machines of one model have the signatures\n%s\n%s", a, b)
	}
	if signature("a", "AvailableGPUs", "Id") == signature("b", "AvailableGPUs", "Id") {
		t.Error("a job that reads Id cannot tell the machines apart")
	}
}
