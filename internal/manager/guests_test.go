package manager

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestAGuestHearsOfAPilotThatHasEnded(t *testing.T) {
	p, guest := newPool(t), newSchedd(&trust.Member{ID: "7", Name: "visitor", Roles: []trust.Role{trust.Flock}}, func(error) {})
	p.dead = map[string]bool{"ended": true, "unawaited": true}
	p.must(p.hear(guest, &wire.Demand{Schedd: &wire.ScheddAddress{Name: "visitor"}, Awaited: []string{"away", "ended"}}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var dead []string
	_ = guest.guidance.Drain(ctx, func(all []*wire.Guidance) error {
		for _, guidance := range all {
			dead = append(dead, guidance.Dead...)
		}
		return errors.New("that is all")
	})
	if !slices.Equal(dead, []string{"ended"}) {
		t.Errorf("the guest is told that %v are dead", dead)
	}
}
