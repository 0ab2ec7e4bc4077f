package trust

import (
	"bytes"
	"strings"
	"testing"
	"time"
)

// That a true holder passes is shown by HTCondor's own tools, in the scripts of cmd/kuntur.
func TestAChallengeYieldsNothingToOneWithoutTheSignature(t *testing.T) {
	ours, _ := NewAuthority(time.Now())
	theirs, _ := NewAuthority(time.Now())
	unsigned := func(by *Authority, made time.Time) string {
		token, err := by.Sign(Token{User: "ana@lab"}, "lab", made, time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		return token[:strings.LastIndexByte(token, '.')]
	}
	good, nonce := unsigned(ours, time.Now()), make([]byte, NonceBytes)
	for _, c := range []struct {
		unsigned, holder string
		nonce            []byte
		want             string
	}{
		{unsigned(theirs, time.Now()), "ana", nonce, "another pool"},
		{"the text of a certificate", "ana", nonce, "another pool"},
		{unsigned(ours, time.Now().Add(-2*time.Hour)), "ana", nonce, "expired"},
		{good, "ana", nil, "malformed"},
		{good, "ana\x00", nonce, "malformed"},
	} {
		if _, err := ours.Challenge(c.unsigned, c.holder, c.nonce); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the error is %v, want %q", err, c.want)
		}
	}
	first, _ := ours.Challenge(good, "ana", nonce)
	second, _ := ours.Challenge(good, "ana", nonce)
	for what, mac := range map[string][]byte{"nothing": nil, "the server's own MAC": second.MAC, "an earlier answer": first.expected} {
		if token, err := second.Redeem(mac); err == nil || token != "" {
			t.Errorf("%s was taken for proof", what)
		}
	}
	if token, err := second.Redeem(bytes.Clone(second.expected)); err != nil || !strings.HasPrefix(token, good+".") {
		t.Errorf("the right answer gave %q, %v", token, err)
	}
}
