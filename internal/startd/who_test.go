package startd

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/startd/claims"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestWhoTellsARunThatLentItsStaticSlotFromTheOneThatHasIt(t *testing.T) {
	const ad = "Cpus = 1\nMemory = 100\nDisk = 100\nStart = true\nRequirements = true\nName = \"slot1@node\"\n"
	machine, err := slots.New(time.Now(), "node", ad, slots.Slot{ID: 1, Whole: true})
	if err != nil {
		t.Fatal(err)
	}
	s := &startd{machine: machine}
	l := &link{startd: s, book: claims.New(machine, "ap", -1), runs: map[*claims.Run]*run{}}
	s.links = map[string]*link{"ap": l}
	l.book.Connected(now(), true)
	for i, user := range []string{"ann", "bob"} {
		l.book.Grant(now(), &wire.Grant{User: user, Job: "Requirements = true\n", Count: 1})
		reports := l.book.Take().Reports
		start := &wire.Start{Claim: reports[len(reports)-1].GetGranted().Claims[0].Id, Run: &wire.RunId{Job: int64(i)}, Own: fmt.Sprintf("User = %q\n", user)}
		if err := l.book.Obey(now(), &wire.Order{Order: &wire.Order_Start{Start: start}}); err != nil {
			t.Fatal(err)
		}
		ordered := l.book.Take().Launch[0]
		if l.runs[ordered] = newRun(l, ordered); user == "ann" {
			l.book.Stalled(ordered, "its files hang")
		}
	}
	answer, err := s.who(t.Context(), &wire.Command{})
	for _, user := range []string{"ann", "bob"} {
		if count := strings.Count(string(answer.GetResult()), fmt.Sprintf("RemoteUser = %q", user)); err != nil || count != 1 {
			t.Errorf("%s has %d jobs; error %v", user, count, err)
		}
	}
}
