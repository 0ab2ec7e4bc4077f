package schedd

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestAJobsCallsAreSlowedAndNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacer
		calls := func(id job.ID, count int) time.Duration {
			began := time.Now()
			for range count {
				leave, err := p.enter(t.Context(), id)
				if err != nil {
					t.Fatal(err)
				}
				leave()
			}
			return time.Since(began)
		}
		chatty, quiet := job.ID{Cluster: 1}, job.ID{Cluster: 2}
		if got, want := [3]time.Duration{calls(chatty, callBurst), calls(chatty, 100), calls(quiet, 1)}, [3]time.Duration{0, 5 * time.Second, 0}; got != want {
			t.Errorf("the calls took %v, want %v", got, want)
		}
		for open := range callsAtOnce + 1 {
			if _, err := p.enter(t.Context(), quiet); (err != nil) != (open == callsAtOnce) {
				t.Errorf("with %d calls open: %v", open, err)
			}
		}
		<-time.After(time.Minute)
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.byJob) != 1 {
			t.Errorf("%d jobs are remembered, and only one has a call open", len(p.byJob))
		}
	})
}
