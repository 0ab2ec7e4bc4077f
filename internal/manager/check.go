package manager

import (
	"errors"

	"github.com/kuntur-htc/kuntur/internal/daemon"
)

// Check returns all that a manager would refuse in its configuration.
func Check(env daemon.Env) error {
	_, port := portOf(env.Config)
	_, attributes := daemon.SiteAttributes(env.Config, "NEGOTIATOR")
	return errors.Join(port, attributes)
}
