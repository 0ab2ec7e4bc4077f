package shared

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestASweepPutsNoSecretsInItsAds(t *testing.T) {
	isolated(t, func(t *testing.T) {
		alice := testpool.NewShared(t).As("alice").With("SECRET=swordfish", "TZ=America/Lima")
		const script = `--shell -- 'echo {} $(id -un) $TZ ${SECRET:-unset}' ::: a b 2>/dev/null | xargs`
		equal(t, "by default", sh(t, alice, "kuntur run -k "+script), "a alice America/Lima unset b alice America/Lima unset")
		equal(t, "when asked", sh(t, alice, "kuntur run -k getenv=true "+script), "a alice America/Lima swordfish b alice America/Lima swordfish")
		equal(t, "what is left", sh(t, alice, "ls ~/.cache/kuntur"), "")
	})
}
