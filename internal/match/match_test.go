package match

import (
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// ad reads attributes that are separated by "; ".
func ad(t *testing.T, text string) *classad.Ad {
	t.Helper()
	parsed, err := job.Packed(strings.ReplaceAll(text, "; ", "\n") + "\n").Unpack(nil)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

var now = time.Unix(1000, 0)

func TestFitsNeedsBothSides(t *testing.T) {
	slot := ad(t, `Memory = 512; Requirements = TARGET.Project == "tides"`)
	for text, want := range map[string]bool{
		`Project = "tides"; Requirements = Memory > 256`:             true,
		`Project = "tides"; Requirements = time() == 1000`:           true,
		`Project = "tides"; Memory = 1; Requirements = Memory > 256`: false,
		`Project = "tides"; Requirements = HasTelescope`:             false,
		`Project = "tides"; Requirements = "a" > 1`:                  false,
		`Project = "tides"`:                      false,
		`Project = "dunes"; Requirements = true`: false,
		`Requirements = true`:                    false,
	} {
		if got := Fits(ad(t, text), slot, now); got != want {
			t.Errorf("%s: fits is %v", text, got)
		}
	}
}

func TestRank(t *testing.T) {
	for text, want := range map[string]float64{"Memory": 512, "-Memory / 2.0": -256, "Memory > 1": 1, "Missing": 0, `"high"`: 0} {
		if got := Rank(ad(t, "Rank = "+text), ad(t, "Memory = 512"), now); got != want {
			t.Errorf("Rank = %s is %v, want %v", text, got, want)
		}
	}
}

func TestConsumptionRoundsUpWithinTheSlot(t *testing.T) {
	slot := ad(t, "Cpus = 4; Memory = 1000; Disk = 50; ConsumptionCpus = RequestCpus; ConsumptionMemory = quantize(RequestMemory, {128}); ConsumptionDisk = RequestDisk")
	for text, want := range map[string]Resources{
		"RequestCpus = 2; RequestMemory = 129; RequestDisk = 7":  {2, 256, 7, ""},
		"RequestCpus = 4; RequestMemory = 999; RequestDisk = 50": {4, 1000, 50, ""},
		"RequestCpus = 0; RequestDisk = -5":                      {1, 1, 1, ""},
	} {
		if got := Consumption(ad(t, text), slot, now); got != want {
			t.Errorf("%s takes %v, want %v", text, got, want)
		}
	}
}

func TestFollow(t *testing.T) {
	for _, c := range []struct {
		ad, own, target string
		volatile        bool
	}{
		{"Requirements = TARGET.Memory > Need; Need = MY.Size * 2; Other = Disk", "need requirements size", "memory", false},
		{"Requirements = Memory > 1", "memory requirements", "memory", false}, // an edit could give the ad its own
		{"Requirements = A; A = B; B = A", "a b requirements", "", false},
		{"Requirements = Later; Later = time() > 5", "later requirements", "", true},
		{`Requirements = eval("Mem" + "ory")`, "* requirements", "*", true},
		{`Requirements = TARGET[Wanted]; Wanted = "Memory"`, "* requirements target wanted", "* target", true},
	} {
		got := Follow(ad(t, c.ad), NamesOf("Requirements"))
		own, target := strings.Join(got.Own.Sorted(), " "), strings.Join(got.Target.Sorted(), " ")
		if own != c.own || target != c.target || got.Volatile != c.volatile {
			t.Errorf("%s: own %q, target %q, volatile %v", c.ad, own, target, got.Volatile)
		}
	}
}
