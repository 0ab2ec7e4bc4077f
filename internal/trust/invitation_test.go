package trust

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func invitations() *rapid.Generator[Invitation] {
	word := rapid.StringMatching(`[^ ]{1,40}`)
	address := rapid.StringMatching(`([a-z0-9][a-z0-9.-]{0,30}|\[::[0-9a-f]{1,4}\]):[1-9][0-9]{0,3}`)
	return rapid.Custom(func(t *rapid.T) Invitation {
		return Invitation{Addresses: rapid.SliceOfN(address, 1, 7).Draw(t, "addresses"), Pin: Pin(word.Draw(t, "pin")), Secret: word.Draw(t, "secret")}
	})
}

func TestAnInvitationSurvivesBeingMailed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := invitations().Draw(t, "invitation")
		token := want.String()
		if err := CheckName(token[:min(len(token), 253)]); err != nil {
			t.Fatalf("the token has characters that a shell may mind: %v", err)
		}
		fold := rapid.IntRange(0, len(token)).Draw(t, "fold")
		if got, err := ParseInvitation(" " + token[:fold] + "\r\n\t" + token[fold:] + "\n"); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestADamagedInvitationIsRefused(t *testing.T) {
	token := Invitation{Addresses: []string{"head:9618", "[::1]:9618"}, Pin: "pin", Secret: "secret"}.String()
	for at := range len(token) {
		other := map[bool]string{true: "B", false: "A"}[token[at] == 'A']
		for _, damaged := range []string{token[:at], token[:at] + token[at+1:], token[:at] + other + token[at+1:]} {
			want := map[bool]string{true: "damaged", false: "not a token"}[strings.HasPrefix(damaged, invitationPrefix)]
			if _, err := ParseInvitation(damaged); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", damaged, err)
			}
		}
	}
}

func FuzzParseInvitation(f *testing.F) {
	f.Add(Invitation{Addresses: []string{"head:9618"}, Pin: "pin", Secret: "secret"}.String())
	f.Add(invitationPrefix)
	f.Add(invitationPrefix + "ICAg")
	f.Fuzz(func(t *testing.T, token string) {
		if got, err := ParseInvitation(token); err == nil && (got.String() != strings.Join(strings.Fields(token), "") || len(got.Addresses) == 0) {
			t.Errorf("%q was read as %#v", token, got)
		}
	})
}
