package match

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const usualSlot = `Arch = "X86_64"; Start = TARGET.Owner != "bob"; Requirements = START && WithinResourceLimits; ` +
	`WithinResourceLimits = MY.Cpus > 0 && TARGET.RequestCpus <= MY.Cpus && TARGET.RequestMemory <= MY.Memory`

func TestANeedKnowsTheUsualClauses(t *testing.T) {
	slot := Resources{Cpus: 1, Memory: 1, Disk: 1}.Over(ad(t, usualSlot))
	for text, want := range map[string]Need{
		`Owner = "ann"; Requirements = (TARGET.Arch == "X86_64") && (TARGET.Disk >= 2.5 * RequestMemory)`: {cpus: 2, memory: 100, disk: 250},
		`Owner = "ann"; Requirements = 300 < Memory`:                                                      {cpus: 2, memory: 300},
		`Owner = "ann"; Disk = 5; Requirements = Disk >= 4 && (Memory > 300 || Cpus > 4)`:                 {cpus: 2, memory: 100},
		`Owner = "ann"; Requirements = Arch == "ARM"`:                                                     {never: true},
		`Owner = "ann"`:                      {never: true},
		`Owner = "bob"; Requirements = true`: {never: true},
	} {
		if got := NeedOf(ad(t, "RequestCpus = 2; RequestMemory = 100; "+text), slot, now); got != want {
			t.Errorf("%s: the need is %+v, want %+v", text, got, want)
		}
	}
}

func TestANeedAllowsWhateverFits(t *testing.T) {
	clauses := rapid.SliceOfN(rapid.SampledFrom([]string{
		"true", "Missing", "Memory >= 2", "2 <= TARGET.Cpus", "Disk > 1.5", "Memory < 3", "Memory >= Cpus", "MY.Disk >= 2", "Memory", "!(Cpus >= 2)",
		"(Cpus >= 3 || Disk >= 2)", "Memory - 1 >= Cpus", "Half >= 1", "Loop", `eval("Memory") >= 2`, `TARGET["Cpus"] >= 2`, `Cpus >= "2"`, "Cpus >= true",
		"size(TARGET) >= 1", "Roomy", "isError(Loop)", "Cpus >= 1 >= 1",
	}), 1, 4)
	amounts := rapid.Custom(func(t *rapid.T) Resources {
		amount := rapid.Int64Range(1, 3)
		return Resources{Cpus: amount.Draw(t, "cpus"), Memory: amount.Draw(t, "memory"), Disk: amount.Draw(t, "disk")}
	})
	rapid.Check(t, func(r *rapid.T) {
		requires := func() string { return "; Requirements = " + strings.Join(clauses.Draw(r, "clauses"), " && ") }
		jobAd := ad(t, "Disk = 2; Loop = Loop && Loop"+requires())
		slot := ad(t, "Half = Memory / 2; Roomy = Memory >= 2 && Disk >= 2"+requires())
		need := NeedOf(jobAd, amounts.Draw(r, "analysed").Over(slot), now)
		for _, has := range rapid.SliceOfN(amounts, 10, 10).Draw(r, "tried") {
			if Fits(jobAd, has.Over(slot), now) && !need.Allows(has) {
				r.Fatalf("%+v rules out %+v, which fits", need, has)
			}
		}
	})
}
