package process

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestShrinksOnceAfterEachSpellOfWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var total, shrinks atomic.Uint64
		collections := make(chan bool, 1)
		defer close(collections)
		go shrinkWhenQuiet(func() {
			if !<-collections {
				runtime.Goexit()
			}
		}, total.Load, func() { shrinks.Add(1) })
		collect := func(allocation uint64) {
			total.Add(allocation)
			select {
			case collections <- true:
			default:
			}
		}
		for spell := range uint64(2) {
			for range 60 {
				collect(worthShrinking)
				time.Sleep(time.Second)
			}
			if shrinks.Load() != spell {
				t.Error("it shrank while it worked")
			}
			for range 10 {
				time.Sleep(2 * time.Minute) // Go collects this often in any case
				collect(quietBytes)
			}
			if synctest.Wait(); shrinks.Load() != spell+1 {
				t.Errorf("it has shrunk %d times after %d spells", shrinks.Load(), spell+1)
			}
		}
	})
}
