package startd

import (
	"errors"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
)

// Check returns all that a startd would refuse in its configuration.
func Check(env daemon.Env) error {
	_, err := configure(env, nil)
	_, failed := chirp.LoadSite(env.Config)
	return errors.Join(err, failed)
}

// CheckStarter is [Check] for [RunStarter].
func CheckStarter(env daemon.Env) error { return Check(env) }
