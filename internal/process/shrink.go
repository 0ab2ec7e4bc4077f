package process

import (
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// A process is quiet when it allocates less than quietBytes in a quietSpell.
	quietSpell = time.Second
	quietBytes = 64 << 10
	// worthShrinking is how much it must have allocated since the last time.
	worthShrinking = 8 << 20
	// shrinkRest is how many times as long as the last one took it then waits, since a large heap takes seconds.
	shrinkRest = 100
)

// ShrinkWhenQuiet has this process give back its spare memory after each spell of work, which Go would keep for minutes.
// Only a garbage collection wakes it, so an idle process pays nothing.
func ShrinkWhenQuiet() { go shrinkWhenQuiet(awaitCollection, allocated, debug.FreeOSMemory) }

func shrinkWhenQuiet(await func(), allocated func() uint64, shrink func()) {
	for shrunkAt := uint64(0); ; {
		total := allocated()
		if total-shrunkAt < worthShrinking {
			await()
			continue
		}
		for before := shrunkAt; total-before >= quietBytes; before, total = total, allocated() {
			time.Sleep(quietSpell)
		}
		began := time.Now()
		shrink()
		shrunkAt = total
		time.Sleep(shrinkRest * time.Since(began))
	}
}

func awaitCollection() {
	collected := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(collected chan struct{}) { close(collected) }, collected)
	<-collected
}

// allocated does without runtime/metrics, whose start-up every tool would pay for.
func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}
