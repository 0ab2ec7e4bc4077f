package schedd

import (
	"testing"
	"testing/synctest"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestAnInboxCallsTheWriterOnceAndHoldsUpItsStartdWhenFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b inbox
		sent, calls := 0, 0
		go func() {
			for ; sent < fullInbox+2; sent++ {
				if first, _ := b.put(t.Context(), []*wire.Report{{}}, sent == 5); first {
					calls++
				}
			}
		}()
		for _, want := range []struct {
			reports, calls int
			urgent         bool
		}{{fullInbox, 1, true}, {2, 2, false}} {
			synctest.Wait()
			called := calls
			if reports, urgent := b.take(); len(reports) != want.reports || urgent != want.urgent || called != want.calls {
				t.Errorf("%d reports, urgent %v, after %d calls; want %+v", len(reports), urgent, called, want)
			}
		}
	})
}
