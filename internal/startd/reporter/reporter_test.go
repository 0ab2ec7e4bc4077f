package reporter

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestWhenAStartIsSent(t *testing.T) {
	started := []*wire.Report{{Report: &wire.Report_Started{Started: &wire.Started{}}}}
	finished := []*wire.Report{{Report: &wire.Report_Finished{Finished: &wire.Finished{}}}}
	nothing := func(*Reporter) {}
	for name, c := range map[string]struct {
		local       bool
		took, apart time.Duration // the runs before it, and their ends
		then        func(*Reporter)
		want        []*wire.Report
	}{
		"after long runs":            {true, time.Second, 0, nothing, started},
		"while nothing else":         {true, 0, 0, nothing, nil},
		"ahead of its end":           {true, 0, 0, func(r *Reporter) { r.Send(finished) }, slices.Concat(started, finished)},
		"ahead of a call":            {true, 0, 0, (*Reporter).Flush, started},
		"when the run goes on":       {true, 0, 0, func(*Reporter) { time.Sleep(brief) }, started},
		"from a quiet worker":        {false, time.Minute, 2 * lively, nothing, started},
		"from a lively worker":       {false, time.Minute, lively / 2, func(*Reporter) { time.Sleep(lively / 2) }, nil},
		"when that has fallen quiet": {false, time.Minute, lively / 2, func(*Reporter) { time.Sleep(lively) }, started},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, messages := New(c.local), make(chan []*wire.Report, 2)
				go r.Drain(t.Context(), func(reports []*wire.Report) error { messages <- reports; return nil }) //nolint:errcheck,unparam // it ends with the test
				for range 10 {
					time.Sleep(c.apart)
					r.Ran(c.took)
				}
				r.Send(started)
				c.then(r)
				synctest.Wait()
				close(messages)
				if got := <-messages; !slices.Equal(got, c.want) || len(messages) > 0 {
					t.Errorf("the first of %d messages is %v, not %v", len(messages)+1, got, c.want)
				}
			})
		})
	}
}
