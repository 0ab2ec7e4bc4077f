package queue

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestTheClaimOfANodeWaitsForTheNext(t *testing.T) {
	enter := func(s *stage, cluster int, ad job.Packed) {
		admission, err := Admit(s.site, s.now, "ann", cluster, ad)
		s.check(err)
		j, err := admission.Next("")
		s.check(err)
		s.Enter(Record{Job: j})
	}
	const node = sharedAd + "DAGRunId = \"run\"\n"
	for _, c := range []struct {
		name         string
		before       string
		next         job.Packed
		after, wants string
	}{
		{"the next node starts with no grant", "", node, "judge", "Start0"},
		{"a node with a Rank goes to the manager", "", node + "Rank = TARGET.Memory\n", "judge", "Release"},
		{"it goes back if none comes", "", "", "minute", "Release"},
		{"it ends with its connection", "lose hello", node, "judge minute", "|"},
	} {
		s := newStage(t)
		enter(s, 1, node)
		if got := s.tell("grant start exit"); got != "Start0 | 001 | 005 Ack history" {
			t.Fatalf("the first node gives %q", got)
		}
		if due, _ := s.NextTick(); due.Sub(s.now) != parkedFor {
			t.Errorf("the next tick is in %v", due.Sub(s.now))
		}
		if c.before != "" {
			s.tell(c.before)
		}
		if c.next != "" {
			enter(s, 2, c.next)
		}
		if got := s.tell(c.after); got != c.wants {
			t.Errorf("%s: got %q, want %q", c.name, got, c.wants)
		}
	}
}
