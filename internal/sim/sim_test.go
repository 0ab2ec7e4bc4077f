package sim

import (
	"flag"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	seeds   = flag.Uint64("seeds", 200, "how many seeds to simulate")
	oneSeed = flag.Uint64("seed", 0, "simulate this seed alone, and print its story")
)

func TestPromises(t *testing.T) {
	if *oneSeed != 0 {
		w, err := simulate(*oneSeed)
		for _, line := range w.story {
			t.Log(line)
		}
		if err != nil {
			t.Fatal(err)
		}
		return
	}
	var (
		last     atomic.Uint64
		group    sync.WaitGroup
		mu       sync.Mutex
		happened = map[string]int{}
	)
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() {
			for seed := last.Add(1); seed <= *seeds && !t.Failed(); seed = last.Add(1) {
				w, err := simulate(seed)
				if err != nil {
					t.Error(err)
				}
				mu.Lock()
				for what, times := range w.happened {
					happened[what] += times
				}
				mu.Unlock()
			}
		})
	}
	group.Wait()
	for _, what := range slices.Sorted(maps.Keys(happened)) {
		t.Logf("%9d %s", happened[what], what)
	}
	// Checks prove nothing of a path that no seed takes.
	for _, what := range []string{
		"event 005", "event 009", "event 023", "event 024", "lease ran out on a startd", "rerun", "turn lost",
		"messages of a commit lost", "connection replaced", "report on a stale connection", "run resumed", "slot recalled",
		"event 010", "event 011", "command vacate", "command vacate_fast", "retry", "hold by policy", "removal by policy",
		"event 014", "event 015", "node dismissed", "slots reserved",
	} {
		if happened[what] == 0 && *seeds >= 100 && !t.Failed() {
			t.Errorf("no seed led to: %s", what)
		}
	}
}

func TestSeedsReplay(t *testing.T) {
	for seed := range uint64(15) {
		first, _ := simulate(seed)
		if again, _ := simulate(seed); !slices.Equal(first.story, again.story) {
			t.Errorf("seed %d told two stories; something depends on the order of a map", seed)
		}
	}
}

// These seeds found faults. A change to the simulation can change their stories, so the packages concerned
// have tests of their own for them too.
func TestSeedsThatOnceFailed(t *testing.T) {
	for _, seed := range []uint64{
		80, 126, 339, 583, // local connections that the schedd never heard of renewed the leases
		1255, 1892, // a ping after a long sleep revived a lease
	} {
		if _, err := simulate(seed); err != nil {
			t.Error(err)
		}
	}
}
