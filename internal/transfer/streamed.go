package transfer

import "github.com/kuntur-htc/kuntur/internal/wire"

// StreamDestination returns the path or URL at which a standard stream arrives, given its name in the job's ad.
func StreamDestination(plan *wire.TransferPlan, name string) string {
	return target(plan, name, Entry{Item: StdoutName})
}
