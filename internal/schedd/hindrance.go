package schedd

import (
	"context"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// hindrancePatience bounds the wait for the manager. Without it, an answer says what the schedd knows.
const hindrancePatience = 2 * time.Second

// hinder adds to a lot of idle jobs what the sharing of the pool has to do with their wait, and reports whether the manager answered.
func (s *schedd) hinder(ctx context.Context, lot *wire.Lot) bool {
	if lot.Standing.Hindrance != nil || lot.Standing.ScheddAd != "" {
		return true // the cause is here
	}
	ctx, cancel := context.WithTimeout(ctx, hindrancePatience)
	defer cancel()
	accountant, err := s.uplink.Accountant()
	if err == nil {
		lot.Standing.Hindrance, err = accountant.Hinder(ctx, &wire.Waiter{Job: lot.Job})
	}
	return err == nil
}
