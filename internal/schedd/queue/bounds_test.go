package queue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestSubstitutionIsBounded(t *testing.T) {
	for _, c := range [][2]string{
		{`Args = "` + strings.Repeat("$$(Cpus)", 5000) + "\"\n", "Start0"},
		{numbered("A%d = \"$$(Cpus)\"\n", 5000), "Start0"},
		{`Args = "` + strings.Repeat("$$([1])", 5000) + "\"\n", "012 Release"},
		{`Args = "` + numbered("$$(A%d:)", 5000) + "\"\n", "012 Release"},
	} {
		if got := newStage(t, job.Packed(c[0])).tell("grant"); got != c[1] {
			t.Errorf("%.30s gives %q, want %q", c[0], got, c[1])
		}
	}
}

func TestAJobRemembersOnlySoMuchOfMachines(t *testing.T) {
	s := newStage(t, job.Packed(`JobMachineAttrs = "`+numbered("A%dx,", 60)+"\"\nJobMachineAttrsHistoryLength = 60\n"))
	for range 20 {
		s.tell("grant hello")
	}
	if kept := strings.Count(string(s.first().Own), "\nMachineAttr"); kept < 120 || kept > mostRemembered {
		t.Errorf("it keeps %d values", kept)
	}
}

func TestALargeEditReplacesInAnyLetterCase(t *testing.T) {
	s := newStage(t, job.Packed(numbered("name%d = 1\n", 200)))
	s.act(&wire.Action{Verb: wire.Verb_EDIT, Set: numbered("NAME%d = 2\n", 100)})
	s.check(s.first().Own.Check())
	if has := job.Of(s.first()); has.Int("Name99") != 2 || has.Int("Name100") != 1 {
		t.Errorf("the job has %s", s.first().Own)
	}
}

func BenchmarkStartOfAJobWithManySubstitutions(b *testing.B) {
	own := job.Packed(numbered("A%d = \"$$(Cpus)\"\n", 20_000))
	for b.Loop() {
		newStage(b, own).tell("grant")
	}
}
