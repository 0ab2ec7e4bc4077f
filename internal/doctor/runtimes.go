package doctor

import (
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Runtimes judges the self-tests of Java and of containers on this machine. Most machines need neither, so nothing here fails.
func Runtimes(slots []*classad.Ad) Section {
	s := Section{Name: "runtimes"}
	if len(slots) == 0 {
		return s.skip("no startd is known to run here")
	}
	slot := job.Of(slots[0])
	if slot.Bool("HasJava", false) {
		s.note("Java %s works", slot.Text("JavaVersion"))
	}
	if slot.Bool("HasContainer", false) {
		s.note("containers work")
	}
	if slot.Text(job.SelfTestsPending) != "" {
		s.note("the first self-tests are not over")
	}
	for name := range slots[0].All() {
		switch test, offline := strings.CutSuffix(name, job.OfflineSuffix); {
		case !offline || test == "":
		case strings.HasPrefix(slot.Text(name), job.Withheld):
			s.note("%s is %s", test, slot.Text(name))
		default:
			remedy := "mend that and run `condor_reconfig`"
			if test != job.SIFTest {
				remedy += ", or leave " + test + " out of STARTD_SELF_TESTS"
			}
			s.warn(remedy, "the self-test of %s failed: %s", test, slot.Text(name))
		}
	}
	if s.Summary == "" && len(s.Problems) == 0 {
		return s.skip("this machine offers neither Java nor containers")
	}
	return s
}
