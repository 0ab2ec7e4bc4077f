package schedd

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The limits on what a pool that this schedd flocks to can have it keep.
const (
	mostHostAttributes  = 2000
	mostHostRevocations = 500_000
	mostHostExprBytes   = 64 << 10
)

// An allowance is all that a host has listed since the schedd started, since neither the queue nor the guard forgets any of it.
type allowance struct{ significant, revoked map[string]bool }

// take refuses guidance that is past a limit.
func (a *allowance) take(guidance *wire.Guidance) error {
	if a.significant == nil {
		a.significant, a.revoked = map[string]bool{}, map[string]bool{}
	}
	if len(guidance.MatchExprs) > mostHostExprBytes {
		return fmt.Errorf("its NEGOTIATOR_MATCH_EXPRS are past the limit of %d bytes", mostHostExprBytes)
	}
	if err := addWithin(a.revoked, guidance.Revoked, mostHostRevocations, 64, "revoked members"); err != nil {
		return err
	}
	return addWithin(a.significant, guidance.Significant, mostHostAttributes, 256, "job attributes that its machines read")
}

func addWithin(known map[string]bool, list []string, most, longest int, what string) error {
	for _, item := range list {
		if len(list) > most || len(item) > longest || !known[item] && len(known) >= most {
			return fmt.Errorf("its list of %s is past the limit of %d, of %d bytes each", what, most, longest)
		}
		known[item] = true
	}
	return nil
}
