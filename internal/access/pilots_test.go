package access

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestAPilotsCallsEndWithItsMembership(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, began := NewGuard(Site{}, nil), time.Now()
		pilot := Caller{Member: &trust.Member{ID: "p", Ends: began.Add(time.Hour).Unix()}}
		ctx, done, err := guard.follow(t.Context(), pilot, Rule{})
		if err != nil {
			t.Fatal(err)
		}
		defer done()
		if <-ctx.Done(); time.Since(began) != time.Hour || !errors.Is(context.Cause(ctx), wire.ErrRevoked) {
			t.Errorf("its call ended after %v, with %v", time.Since(began), context.Cause(ctx))
		}
		if _, _, err := guard.follow(t.Context(), pilot, Rule{}); !errors.Is(err, wire.ErrRevoked) {
			t.Errorf("a new call got %v", err)
		}
	})
}
