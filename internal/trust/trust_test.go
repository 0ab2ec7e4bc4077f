package trust

import (
	"crypto/ed25519"
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/statefile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func joined(authority *Authority, member Member, now time.Time) *Membership {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	return &Membership{Key: key, Certificate: must(authority.Issue(member, key.Public(), now, time.Hour)), Authority: authority.Certificate}
}

func TestACertificateSaysWhoAndUntilWhen(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	ours, other := must(NewAuthority(now)), must(NewAuthority(now))
	want := Member{ID: "7", Name: "w1", Roles: []Role{Execute}, UIDDomain: "lab", Serves: "zoë &role=manager#@lab", SharedAccount: true}
	certificate := joined(ours, want, now).Certificate
	for after, wantExpired := range map[time.Duration]bool{0: false, -23 * time.Hour: false, time.Hour: false, time.Hour + time.Second: true} {
		if got, expired, err := Verify(certificate.Certificate, ours.Certificate.Certificate, now.Add(after)); err != nil || expired != wantExpired || !reflect.DeepEqual(got, want) {
			t.Errorf("after %v: %v, expired %v, %v", after, got, expired, err)
		}
	}
	if _, _, err := Verify(certificate.Certificate, ours.Certificate.Certificate, now.Add(-25*time.Hour)); err == nil || !strings.Contains(err.Error(), "clocks") {
		t.Errorf("a day early: %v", err)
	}
	if at := certificate.RenewAt(); !at.Equal(now.Add(30 * time.Minute)) {
		t.Errorf("it is renewed after %v", at.Sub(now))
	}
	for name, leaf := range map[string]Certificate{"another pool's": joined(other, want, now).Certificate, "the authority's own": ours.Certificate} {
		for _, when := range []time.Time{now, now.Add(2 * time.Hour)} {
			if _, _, err := Verify(leaf.Certificate, ours.Certificate.Certificate, when); !errors.Is(err, ErrStranger) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]bool{"w1": true, "slot1@w1": true, "xw1": false, "slot1@xw1": false, "w1@other": false, "": false} {
		if (Member{Name: "w1"}).Owns(name) != want {
			t.Errorf("w1 owns %q: want %v", name, want)
		}
	}
	for name, want := range map[string]bool{
		"Node-7_b.lab": true, strings.Repeat("a", 253): true, strings.Repeat("a", 254): false,
		"": false, ".": false, "-x": false, "a@b": false, "a b": false, "a\nb": false, "a/b": false, "$(X)": false, "é": false, "a[": false, "a`": false,
	} {
		if err := CheckName(name); (err == nil) != want {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestTokens(t *testing.T) {
	now := time.Now()
	ours, other := must(NewAuthority(now)), must(NewAuthority(now))
	for _, c := range []struct {
		token    Token
		by       *Authority
		lifetime time.Duration // from an hour ago
		refusal  string
	}{
		{Token{User: "alice@lab"}, ours, 0, ""},
		{Token{User: "alice@lab", Levels: []string{"READ", "WRITE"}, Expires: true}, ours, 2 * time.Hour, ""},
		{Token{User: "alice@lab"}, ours, time.Minute, "expired"},
		{Token{User: "alice@lab"}, other, 0, "not signed by this pool"},
		{Token{User: "alice@lab"}, other, time.Minute, "not signed by this pool"},
	} {
		text := must(c.by.Sign(c.token, "lab", now.Add(-time.Hour), c.lifetime))
		got, err := VerifyToken(text, ours.Certificate.Certificate)
		if c.refusal == "" && (err != nil || !reflect.DeepEqual(got, c.token)) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%v for %v: got %v, %v", c.token, c.lifetime, got, err)
		}
		if pin, expired := PeekToken(text); pin != PinOf(c.by.Certificate.Certificate) || expired != (c.lifetime == time.Minute) {
			t.Errorf("%v for %v: a peek gives %v, %v", c.token, c.lifetime, pin, expired)
		}
	}
	if pin, _ := PeekToken("# a comment"); pin != "" {
		t.Errorf("a comment is a token of %v", pin)
	}
}

func TestAKeeperSeesWhatAnotherHasSaved(t *testing.T) {
	path, authority := filepath.Join(t.TempDir(), "membership.json"), must(NewAuthority(time.Now()))
	reader := NewKeeper(path)
	if _, err := reader.Current(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before joining: %v", err)
	}
	for _, id := range []string{"1", "2", "3"} {
		if err := NewKeeper(path).Save(joined(authority, Member{ID: id}, time.Now())); err != nil {
			t.Fatal(err)
		}
		if got := must(reader.Current()); got.Member().ID != id || got.Pin() != PinOf(authority.Certificate.Certificate) {
			t.Errorf("after saving %s it has %v", id, got.Member())
		}
	}
	if err := statefile.Write(path, membershipFormat, struct{}{}); err != nil {
		t.Fatal(err)
	}
	if _, err := reader.Current(); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("with no key: %v", err)
	}
}
