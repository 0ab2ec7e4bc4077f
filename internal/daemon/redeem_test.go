package daemon

import (
	"context"
	"errors"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestRedeemingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Redeem(ctx, trust.Invitation{}, &wire.JoinRequest{}); !errors.Is(err, context.Canceled) {
		t.Errorf("it ended with %v", err)
	}
}
