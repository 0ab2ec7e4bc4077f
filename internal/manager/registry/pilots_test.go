package registry

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

func invitePilot(t *testing.T, r Registry, now time.Time, name string) Registry {
	t.Helper()
	terms := Terms{Role: trust.Execute, InvitedBy: "ana@lab", Serves: "ana@lab", Passage: &Passage{Fleet: "f", Name: name, Stay: time.Hour}}
	r, err := r.Prune(now).Invite(now, "secret of "+name, terms, time.Minute, 1)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestThousandsOfPilotsLeaveNoTrace(t *testing.T) {
	r, now := Registry{}, time.Unix(1_900_000_000, 0)
	for i := range 5000 {
		name := fmt.Sprint("pilot-", i)
		r, now = invitePilot(t, r, now, name), now.Add(30*time.Second)
		if i%4 != 0 { // the others never start
			var err error
			if r, _, err = r.Join(now, Site{}, Applicant{Secret: "secret of " + name, Name: name, Key: []byte(name)}, name); err != nil {
				t.Fatal(err)
			}
		}
		if i%4 != 1 { // the controller misses the others' ends
			r = r.Dismiss("f", []string{name}, i%2 == 0)
		}
		if len(r.Machines) > 140 || len(r.Invitations) > 3 {
			t.Fatalf("after %d pilots, %d machines and %d invitations are on record", i, len(r.Machines), len(r.Invitations))
		}
	}
	if r = r.Prune(now.Add(2 * time.Hour)); len(r.Machines)+len(r.Invitations)+len(r.Revoked()) > 0 {
		t.Errorf("this is left: %+v", r)
	}
}

func TestAPilotsInvitationIsForItsNameAndItsFleet(t *testing.T) {
	now := time.Unix(1_900_000_000, 0)
	r, later := invitePilot(t, Registry{}, now, "p"), now.Add(24*time.Hour)
	for _, c := range []struct {
		Registry
		name, refusal string
	}{
		{r, "p", "expired"},
		{r.Extend("other", []string{"p"}, later), "p", "expired"},
		{r.Extend("f", []string{"p"}, later), "head", "for the pilot p alone"},
		{r.Extend("f", []string{"p"}, later).Dismiss("f", []string{"p"}, false), "p", "does not know"},
		{r.Prune(later).Extend("f", []string{"p"}, later).Dismiss("other", []string{"p"}, true), "p", ""},
	} {
		_, machine, err := c.Join(later, Site{}, Applicant{Secret: "secret of p", Name: c.name}, "id")
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("got %v, want %q", err, c.refusal)
		} else if err == nil && (machine.Over(later.Add(time.Hour-time.Second)) || !machine.Over(later.Add(time.Hour))) {
			t.Errorf("its membership ends at %d", machine.Ends)
		}
	}
}
