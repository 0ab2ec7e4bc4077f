package startd

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestAStartIsHeldBackOnlyBrieflyAndAfterABriefRun(t *testing.T) {
	started := []*wire.Report{{Report: &wire.Report_Started{Started: &wire.Started{}}}}
	finished := []*wire.Report{{Report: &wire.Report_Finished{Finished: &wire.Finished{}}}}
	for name, c := range map[string]struct {
		last time.Duration
		then func(*reporter)
		want []*wire.Report
	}{
		"after a long run":     {time.Second, func(*reporter) {}, started},
		"while nothing else":   {0, func(*reporter) {}, nil},
		"ahead of its end":     {0, func(r *reporter) { r.send(finished) }, slices.Concat(started, finished)},
		"ahead of a call":      {0, (*reporter).flush, started},
		"when the run goes on": {0, func(*reporter) { time.Sleep(brief) }, started},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, messages := newReporter(), make(chan []*wire.Report, 2)
				go r.Drain(t.Context(), func(reports []*wire.Report) error { messages <- reports; return nil }) //nolint:errcheck // it ends with the test
				r.ran(c.last)
				r.send(started)
				synctest.Wait()
				c.then(r)
				synctest.Wait()
				messages <- nil
				if first := <-messages; !slices.Equal(first, c.want) {
					t.Errorf("the first message is %v, want %v", first, c.want)
				}
			})
		})
	}
}
