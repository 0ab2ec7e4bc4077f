package registry

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
)

var (
	now   = time.Unix(1000, 0)
	site  = Site{Host: "head", UIDDomain: "lab", Shared: true}
	byAnn = Terms{Role: trust.Execute, InvitedBy: "ann@lab"}
)

func invited(t *testing.T, terms Terms, uses int64) Registry {
	t.Helper()
	r, err := Registry{}.Invite(now, "secret", terms, time.Hour, uses)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func applicant(name, key string) Applicant {
	return Applicant{Secret: "secret", Name: name, Key: []byte(key)}
}

func joined(t *testing.T, r Registry, a Applicant, id string) (Registry, Machine) {
	t.Helper()
	r, machine, err := r.Join(now, site, a, id)
	if err != nil {
		t.Fatal(err)
	}
	return r, machine
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		applicant Applicant
		uses      int64
		later     time.Duration
		want      string
	}{
		{Applicant{Secret: "wrong", Name: "new"}, 2, 0, "does not know this token"},
		{applicant("new", "b"), 1, 0, "used up"},
		{applicant("new", "b"), 2, 2 * time.Hour, "expired"},
		{applicant("NODE", "b"), 2, 0, "already"},
		{applicant("Head", "b"), 2, 0, "already"},
		{applicant("lab", "b"), 2, 0, "already"},
		{applicant("localhost", "b"), 2, 0, "already"},
		{applicant("a b", "b"), 2, 0, "not a valid name"},
	} {
		r, _ := joined(t, invited(t, byAnn, c.uses), applicant("node", "a"), "1")
		after, _, err := r.Join(now.Add(c.later), site, c.applicant, "2")
		if err == nil || !strings.Contains(err.Error(), c.want) || len(after.Machines) != 1 || after.Invitations[0].Uses != c.uses-1 {
			t.Errorf("%s: got %v, want %q and nothing changed", c.applicant.Name, err, c.want)
		}
	}
}

func TestJoinMayBeRepeated(t *testing.T) {
	before := invited(t, byAnn, 1)
	r, _ := joined(t, before, applicant("node", "a"), "1")
	if r, again := joined(t, r, applicant("node", "a"), "2"); again.ID != "1" || len(r.Machines) != 1 {
		t.Errorf("a second try made the machine %s, one of %d", again.ID, len(r.Machines))
	}
	if before.Invitations[0].Uses != 1 || len(before.Machines) != 0 {
		t.Error("joining changed the earlier registry")
	}
}

func TestWhomAMachineServes(t *testing.T) {
	for _, c := range []struct {
		switches, sharedAccount bool
		serves, want            string
	}{
		{want: "ann@lab"},
		{switches: true},
		{sharedAccount: true},
		{switches: true, serves: "bob@lab", want: "bob@lab"},
	} {
		terms, a := byAnn, applicant("node", "a")
		terms.SharedAccount, terms.Serves, a.SwitchesUsers = c.sharedAccount, c.serves, c.switches
		if _, m := joined(t, invited(t, terms, 1), a, "1"); m.Serves != c.want || m.SharedAccount != c.sharedAccount || m.UIDDomain != "node" {
			t.Errorf("%+v: got %+v", c, m.Member)
		}
	}
}

func TestRevokingFreesTheName(t *testing.T) {
	before, _ := joined(t, invited(t, byAnn, 2), applicant("node", "a"), "1")
	r := before.Revoke("1")
	if r.Invitations[0].Uses != 0 || before.Invitations[0].Uses != 1 {
		t.Errorf("its invitation has %d uses left, and had %d", r.Invitations[0].Uses, before.Invitations[0].Uses)
	}
	r.Invitations = before.Invitations
	r, _ = joined(t, r, applicant("node", "b"), "2")
	if m, _ := r.Named("Node"); m.ID != "2" || !slices.Equal(r.Revoked(), []string{"1"}) || before.Revoked() != nil {
		t.Errorf("the name is that of %q, and %v are revoked", m.ID, r.Revoked())
	}
}

func TestOpenInvitationsAreLimited(t *testing.T) {
	var r Registry
	var err error
	for i := 0; err == nil && i <= maxInvitations; i++ {
		r, err = r.Invite(now, fmt.Sprint(i), byAnn, time.Hour, 1)
	}
	if err == nil || len(r.Invitations) != maxInvitations {
		t.Fatalf("got %d invitations and %v, want the limit", len(r.Invitations), err)
	}
	if _, err := r.Invite(now, "bob's", Terms{InvitedBy: "bob@lab"}, time.Hour, 1); err != nil {
		t.Errorf("another user: %v", err)
	}
	if _, err := r.Invite(now.Add(2*time.Hour), "later", byAnn, time.Hour, 1); err != nil {
		t.Errorf("once they have expired: %v", err)
	}
	if _, err := r.Invite(now.Add(2*rememberFor), "much later", byAnn, time.Hour, 1); err != nil {
		t.Errorf("once they are forgotten: %v", err)
	}
}
