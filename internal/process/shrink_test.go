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
				time.Sleep(quietSpell / 2)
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

func TestWorkDuringItsRestIsNotForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		total, shrinks := uint64(worthShrinking), 0
		ended := make(chan struct{})
		go shrinkWhenQuiet(func() { close(ended); runtime.Goexit() }, func() uint64 { return total }, func() {
			if shrinks++; shrinks == 1 {
				total += worthShrinking
			}
		})
		if <-ended; shrinks != 2 {
			t.Errorf("it shrank %d times before it waited for a collection", shrinks)
		}
	})
}

func TestShrinkingTakesLittleOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var total uint64
		shrinks, until := 0, time.Now().Add(time.Hour)
		ended := make(chan struct{})
		go shrinkWhenQuiet(func() {
			if total += worthShrinking; time.Now().After(until) {
				close(ended)
				runtime.Goexit()
			}
		}, func() uint64 { return total }, func() { shrinks++; time.Sleep(time.Second) })
		if <-ended; shrinks < 2 || shrinks > 36 {
			t.Errorf("with a burst of work before every lull, it shrank for %d seconds of an hour", shrinks)
		}
	})
}
