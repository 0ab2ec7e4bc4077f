package startd

import (
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// Check returns all that a startd would refuse in its configuration, short of running its commands and measuring its disk.
func Check(env daemon.Env) error {
	_, err := configure(env, false, func(k *knobs) provision { return k.provide(match.MaxAmount, takeNothing) })
	return err
}

// CheckStarter is [Check] for [RunStarter].
func CheckStarter(env daemon.Env) error {
	_, err := configure(env, true, (*knobs).undivided)
	return err
}
