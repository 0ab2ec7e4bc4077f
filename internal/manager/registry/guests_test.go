package registry

import (
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

func TestAGuestCannotPassForTheOwnerOfAMachine(t *testing.T) {
	now, desk := time.Unix(1_900_000_000, 0), trust.Member{ID: "1", Name: "desk", UIDDomain: "desk", Serves: "bob@partner.test"}
	r, err := Registry{Machines: []Machine{{Member: desk}}}.Invite(now, "secret", Terms{Role: trust.Flock}, time.Hour, 1)
	if err != nil {
		t.Fatal(err)
	}
	_, guest, err := r.Join(now, Site{}, Applicant{Secret: "secret", Name: "partner.test", Key: []byte("key"), Guest: true}, "2")
	if err != nil || desk.MayRun("bob@"+guest.UIDDomain) {
		t.Errorf("the guest has the domain %s, and the error is %v", guest.UIDDomain, err)
	}
}
