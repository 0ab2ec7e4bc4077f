package manager

import (
	"context"
	"errors"
	"slices"
	"strings"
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

func TestAGuestHasOneScheddAndFewAddresses(t *testing.T) {
	p := newPool(t)
	for want, claimed := range map[string]*wire.ScheddAddress{
		"has one schedd here": {Name: "second@visitor"},
		"at most 256":         {Name: "visitor", Addresses: make([]string, 257)},
		"of 300 bytes":        {Name: "visitor", Addresses: []string{strings.Repeat("a", 301)}},
	} {
		guest := newSchedd(&trust.Member{ID: "7", Name: "visitor", Roles: []trust.Role{trust.Flock}}, func(error) {})
		if err := p.hear(guest, &wire.Demand{Schedd: claimed}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
