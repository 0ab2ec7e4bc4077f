package manager

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestOnlyTheNextJobOfAClaimGoesUnchecked(t *testing.T) {
	const before = "Name = \"slot1_1@node\"\nRemoteUser = \"ann\"\nJobId = \"1.0\"\nCpus = 1\nJobStart = 5\n"
	s := readSlot("slot1_1@node", before)
	for _, c := range []struct {
		old, new string
		want     bool
	}{
		{`"1.0"`, `"22.7"`, true}, {"5", "1798590215", true},
		{`"ann"`, `"bob"`, false}, {"Cpus = 1", "Cpus = 2", false}, {"Cpus = 1\n", "", false}, {"JobStart = 5\n", "", false},
		{"Cpus = 1", "JobStart = 1", false}, {"5\n", "5\nMachine = \"other\"\n", false}, {"5\n", "5", false}, {" = 5", "", false},
		{"5", "(", false}, {`"1.0"`, `"1"0"`, false}, {"1.0", strings.Repeat("1", 1<<20), false}, {before, "", false},
	} {
		if got := s.continues(job.Packed(strings.Replace(before, c.old, c.new, 1))); got != c.want {
			t.Errorf("with %.30q for %.30q, it continues: %v", c.new, c.old, got)
		}
	}
}

func TestAStartdsNextJobContinuesItsSlot(t *testing.T) {
	p := fullPool(t, 1)
	w := p.workers[0]
	p.must(p.update(w.seen, w.turnOver(10, 6)))
	if changed, continued, err := w.seen.read(w.turnOver(10, 7)); len(continued) != 10 || err != nil {
		t.Errorf("%d slots continue and %d have changed: %v", len(continued), len(changed), err)
	}
}
