package manager

import (
	"errors"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/manager/rooster"
	"github.com/kuntur-htc/kuntur/internal/manager/sharing"
)

// Check returns all that a manager would refuse in its configuration.
func Check(env daemon.Env) error {
	_, port := portOf(env.Config)
	_, failover := readEtcdSettings(env.Config)
	_, attributes := daemon.SiteAttributes(env.Config, "NEGOTIATOR")
	_, shares := sharing.Load(env.Config)
	_, waking := rooster.Load(env.Config)
	_, _, exporting := metricsAddress(env.Config)
	return errors.Join(port, exporting, failover, checkAlone(env), attributes, waking, shares)
}
