package manager

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestOnlyTheNextJobOfAClaimGoesUnchecked(t *testing.T) {
	const before = "Name = \"slot1_1@node\"\nRemoteUser = \"ann\"\nJobId = \"1.0\"\nCpus = 1\nJobStart = 5\n"
	s := readSlot("slot1_1@node", before)
	for _, c := range []struct {
		old, new string
		want     bool
	}{
		{`"1.0"`, `"22.7"`, true}, {"5", "1798590215", true}, {"JobStart = 5\n", "", true}, {"Cpus", "TotalClaimRunTime = 9\nCpus", true},
		{`"ann"`, `"bob"`, false}, {"Cpus = 1", "Cpus = 2", false}, {"Cpus = 1\n", "", false}, {"Cpus = 1\n", "Cpus = 1\nCpus = 1\n", false},
		{"Cpus = 1", "JobStart = 1", false}, {"5\n", "5\nMachine = \"other\"\n", false}, {"5\n", "5", false}, {" = 5", "", false}, {" = 5", " 5", false},
		{"5\n", "5\nJobStart = 6\n", false},
		{"5", "(", false}, {`"1.0"`, `"1"0"`, false}, {"1.0", strings.Repeat("1", 1<<20), false}, {before, "", false},
	} {
		if got := s.continues(job.Packed(strings.Replace(before, c.old, c.new, 1))); got != c.want {
			t.Errorf("with %.30q for %.30q, it continues: %v", c.new, c.old, got)
		}
	}
}

func TestAStartdsNextJobContinuesItsSlot(t *testing.T) {
	w := fullPool(t, 1).workers[0]
	w.Rest(time.Now().Add(time.Minute), w.claims[9])
	revisions, err := w.seen.read(w.turnOver(9, 7))
	if continuing := slices.DeleteFunc(revisions, func(r revision) bool { return !r.continues }); len(continuing) != 10 || err != nil {
		t.Errorf("%d slots continue: %v", len(continuing), err)
	}
}
