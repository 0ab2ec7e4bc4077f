package access

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func load(t *testing.T, settings ...string) (*Policy, error) {
	t.Helper()
	environ := []string{"CONDOR_CONFIG=ONLY_ENV", "HOME=" + t.TempDir(), "_CONDOR_UID_DOMAIN=lab"}
	for _, setting := range settings {
		environ = append(environ, "_CONDOR_"+setting)
	}
	cfg, err := config.Load(config.Options{Environ: environ})
	if err != nil {
		t.Fatal(err)
	}
	return LoadPolicy(cfg)
}

func policyOf(t *testing.T, settings ...string) *Policy {
	t.Helper()
	policy, err := load(t, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestPatterns(t *testing.T) {
	v4 := Peer{User: "alice@lab.example", Address: netip.MustParseAddr("10.1.2.3"), Hosts: []string{"Node7.lab.example"}}
	v6 := Peer{User: "alice@lab.example", Address: netip.MustParseAddr("fd00::7")}
	for _, c := range []struct {
		peer         Peer
		match, other string
	}{
		{v4, "* */* alice@lab.example alice@LAB.example *@lab.example a*@* alice/*", "bob@* Alice@* alice@lab alic?@* [a]lice@* alice"},
		{v4, "10.1.2.3 10.1.* 10.0.0.0/8 alice@*/10.1.0.0/16 10.1.0.0/255.255.0.0 alice@*/10.1.2.0/255.255.255.0",
			"10.1.2.30 10.2.* 10.2.0.0/16 bob@*/10.0.0.0/8 10.2.0.0/255.255.0.0 fd00::/8"},
		{v4, "node7.lab.example *.LAB.example */node* alice@*/*.example", "node7 *.other.example bob@*/node7.lab.example"},
		{v6, "* fd00::7 [fd00::7] fd00:0::7 fd00::/8 alice@*/fd00::/8 fd00:*", "fd00::8 10.* fe80::/10 *.example"},
	} {
		for entry := range strings.FieldsSeq(c.match + " " + c.other) {
			if want := strings.Contains(" "+c.match+" ", " "+entry+" "); c.peer.matches(patterns([]string{entry})[0]) != want {
				t.Errorf("%s covers %v: want %v", entry, c.peer, want)
			}
		}
	}
}

func TestWhoHasWhichLevels(t *testing.T) {
	const machine = "DAEMON ADVERTISE_STARTD"
	user := func(name string, limits ...string) Caller {
		return Caller{Peer: Peer{User: name + "@lab"}, Owner: name, limits: limits}
	}
	member := func(role trust.Role) Caller {
		return Caller{Peer: Peer{User: "condor@w1"}, Member: &trust.Member{Name: "w1", Roles: []trust.Role{role}}}
	}
	for _, c := range []struct {
		caller   Caller
		personal bool
		settings string
		want     string
	}{
		{user("alice"), false, "", "READ WRITE"},
		{user("root"), false, "", "READ WRITE ADMINISTRATOR"},
		{user("alice"), false, "ALLOW_READ=x@y ALLOW_WRITE=x@y", ""},
		{user("alice"), false, "ALLOW_READ=x@y ALLOW_WRITE=x@y ALLOW_ADMINISTRATOR=alice@lab", "READ WRITE ADMINISTRATOR"},
		{user("root"), false, "DENY_ADMINISTRATOR=*", "READ WRITE"},
		{user("root"), false, "DENY_WRITE=*", "READ"},
		{user("root"), false, "DENY_READ=*", ""},
		{user("root", "READ"), false, "", "READ"},
		{user("root", "WRITE"), false, "", "READ WRITE"},
		{user("root", "DAEMON"), false, "", ""},
		{user("alice", "ADMINISTRATOR"), false, "", "READ WRITE"},
		{user("alice"), true, "", "READ WRITE"},
		{user("root"), true, "", ""},
		{member(trust.Execute), false, "ALLOW_ADMINISTRATOR=*", machine},
		{member(trust.Execute), true, "DENY_READ=*", machine},
		{member(trust.Access), false, "", "DAEMON ADVERTISE_SCHEDD"},
		{member(trust.Execute), false, "DENY_ADVERTISE_STARTD=condor@w1", "DAEMON"},
		{member(trust.Execute), false, "DENY_DAEMON=condor@w*", ""},
		{member(trust.Execute), false, "ALLOW_DAEMON=condor@w2", ""},
		{Caller{Self: true}, false, "DENY_READ=* DENY_DAEMON=*", "READ WRITE ADMINISTRATOR " + machine + " ADVERTISE_SCHEDD"},
	} {
		guard := NewGuard(Site{Shared: !c.personal, Self: account.Account{Name: "alice"}}, policyOf(t, strings.Fields(c.settings)...))
		var has []string
		for _, level := range Levels() {
			if guard.Check(c.caller, level) == nil {
				has = append(has, string(level))
			}
		}
		if got := strings.Join(has, " "); got != c.want {
			t.Errorf("%s limited to %v, personal %v, with %q: has %q, want %q", c.caller.User, c.caller.limits, c.personal, c.settings, got, c.want)
		}
	}
}

func TestSuperusers(t *testing.T) {
	policy := policyOf(t, "QUEUE_SUPER_USERS=alice, bob@other")
	for user, want := range map[string]bool{"alice@lab": true, "alice@other": false, "bob@other": true, "bob@lab": false, "root@lab": false} {
		if policy.Superuser(user, "lab") != want {
			t.Errorf("%s: want %v", user, want)
		}
	}
}

func TestAFileThatAKnobNamesMustBeUsable(t *testing.T) {
	for _, setting := range []string{"CERTIFICATE_MAPFILE=absent", "AUTH_SSL_SERVER_CAFILE=absent", "AUTH_SSL_SERVER_CAFILE=policy.go"} {
		knob, file, _ := strings.Cut(setting, "=")
		if _, err := load(t, setting); err == nil || !strings.Contains(err.Error(), knob) || !strings.Contains(err.Error(), file) {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestACallNeedsARuleAndAnIdentity(t *testing.T) {
	admit := NewGuard(Site{Self: account.Account{UID: 7}}, policyOf(t)).Admitting(map[string]Rule{"read": Needs(Read), "open": {Anyone: true}})
	for _, c := range []struct {
		uid    int
		method string
		want   codes.Code
	}{{7, "read", codes.OK}, {7, "new", codes.PermissionDenied}, {0, "read", codes.Unauthenticated}, {8, "open", codes.OK}} {
		ctx := peer.NewContext(t.Context(), &peer.Peer{AuthInfo: wire.Proof{Local: true, UID: c.uid}})
		if _, _, err := admit(ctx, c.method); status.Code(err) != c.want {
			t.Errorf("%s by %d: %v", c.method, c.uid, err)
		}
	}
}

func TestACallEndsWithItsMembersRights(t *testing.T) {
	guard := NewGuard(Site{Shared: true}, policyOf(t))
	call := func(name string) (context.Context, error) {
		caller := Caller{Peer: Peer{User: "condor@" + name}, Member: &trust.Member{ID: name}}
		ctx, _, err := guard.follow(t.Context(), caller, Needs(Daemon))
		return ctx, err
	}
	revoked, _ := call("revoked")
	denied, _ := call("denied")
	other, _ := call("other")
	guard.Revoke([]string{"revoked"})
	guard.Use(policyOf(t, "DENY_DAEMON=condor@denied"))
	if !errors.Is(context.Cause(revoked), wire.ErrRevoked) || status.Code(context.Cause(denied)) != codes.PermissionDenied || other.Err() != nil {
		t.Errorf("the calls ended with %v, %v and %v", context.Cause(revoked), context.Cause(denied), other.Err())
	}
	for _, name := range []string{"revoked", "denied"} {
		if _, err := call(name); err == nil {
			t.Errorf("the %s machine may call again", name)
		}
	}
}
