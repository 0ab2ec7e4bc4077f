package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzThaw(f *testing.F) {
	f.Add("A = 1\nA = $(A) 2\nSTARTD.A = $(A) 3\nB = $(A) \xff $(DOLLAR)(A)\nEMPTY =\nNUM_CPUS = $(NUM_CPUS) + 1\n")
	f.Add("T @=end\n one\n two\n@end\nif $(IsStartd)\nC = here\nendif\nuse ROLE : Execute\n")
	f.Fuzz(func(t *testing.T, text string) {
		if upper := strings.ToUpper(text); strings.Contains(upper, "INCLUDE") || strings.Contains(upper, "RANDOM") || strings.Contains(upper, "ENV") {
			t.Skip("it would depend on more than its text")
		}
		cfg, err := parse(text, Options{Subsystem: "STARTD", Environ: []string{}})
		if err != nil {
			return
		}
		thawed, err := Thaw(cfg.Portrait())
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range cfg.Definitions() {
			same, _ := thawed.table.Assigned(d.Name)
			if got, want := thawed.Get(d.Name), cfg.Get(d.Name); got != want || same.Pos != d.Pos {
				t.Errorf("%s is %q at %v, and was %q at %v", d.Name, got, same.Pos, want, d.Pos)
			}
		}
	})
}

func TestAFrozenConfigurationKeepsTheFilesThatItRead(t *testing.T) {
	cfg, _ := Parse("")
	path := filepath.Join(t.TempDir(), "map")
	if err := os.WriteFile(path, []byte("as it was"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := cfg.ReadFile(path); err != nil || os.Remove(path) != nil {
		t.Fatal(err)
	}
	thawed, _ := Thaw(cfg.Freeze())
	if text, err := thawed.ReadFile(path); text != "as it was" {
		t.Errorf("the file is %q: %v", text, err)
	}
}

func TestKnobsKeepTheirEarlierValues(t *testing.T) {
	earlier, _ := Parse("X = 1\nSLOT_TYPE_1 = $(X) $(DOLLAR)(X)\nSLOT_TYPE_2 = same\nSLOT_TYPE_3 = gone\n")
	cfg, _ := Parse("X = 2\nSLOT_TYPE_1 = $(X)\nslot_type_2 = same\nTOOL.SLOT_TYPE_4 = new\n")
	changed := cfg.Differences(earlier, "SLOT_TYPE_*", "NUM_CPUS")
	if want := []string{"SLOT_TYPE_1", "SLOT_TYPE_3", "SLOT_TYPE_4"}; !slices.Equal(changed, want) {
		t.Errorf("the differences are %v, want %v", changed, want)
	}
	cfg.Keep(earlier, changed...)
	if left := cfg.Differences(earlier, "*"); !slices.Equal(left, []string{"X"}) {
		t.Errorf("afterwards %v differ, want only X", left)
	}
}
