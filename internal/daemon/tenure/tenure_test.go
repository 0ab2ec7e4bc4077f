package tenure

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const lease = 5 * time.Second

// A runner is a candidate whose clock runs at a rate of its own.
type runner struct {
	rate           float64
	lost           time.Duration // by its clock, in pauses that it has not counted
	epoch          int64
	claim          Claim
	expires, thaws time.Duration // by true time: its lease at etcd, and its freeze
}

func (r *runner) clock(now time.Duration) time.Duration {
	return time.Duration(float64(now)*r.rate) - r.lost
}

type event struct {
	at time.Duration
	do func(now time.Duration)
}

type world struct {
	*rand.Rand
	runners  []*runner
	line     []*runner // at etcd
	revision int64
	elected  map[int64]bool // the epochs that have been at its head
	pending  []event
}

// later delivers a message soon, late or never.
func (w *world) later(now time.Duration, do func(time.Duration)) {
	if delay := []time.Duration{0, 0, lease / 10, lease / 2, 2 * lease, -1}[w.IntN(6)]; delay >= 0 {
		w.pending = append(w.pending, event{now + time.Duration(w.Int64N(int64(delay)+1)), do})
	}
}

func (w *world) renew(now time.Duration, r *runner) {
	asked, epoch := r.clock(now), r.epoch
	w.later(now, func(now time.Duration) {
		if r.epoch != epoch || !slices.Contains(w.line, r) {
			return
		}
		r.expires = now + lease
		w.later(now, func(now time.Duration) {
			if r.epoch == epoch && now >= r.thaws {
				r.claim.Renew(asked, r.clock(now))
			}
		})
	})
}

// step returns those that take themselves for the leader. With blind, a freeze stops the clock too.
func (w *world) step(now time.Duration, blind bool) (acting []*runner) {
	w.line = slices.DeleteFunc(w.line, func(r *runner) bool { return now >= r.expires })
	due := w.pending
	w.pending = nil
	for _, e := range due {
		if e.at <= now {
			e.do(now)
		} else {
			w.pending = append(w.pending, e)
		}
	}
	for _, r := range w.runners {
		switch holds := r.claim.Left(r.clock(now)) > 0; {
		case now < r.thaws:
			if blind {
				r.lost += time.Duration(float64(tick) * r.rate)
			}
		case w.IntN(400) == 0:
			r.thaws = now + time.Duration(w.Int64N(int64(3*lease)))
		case !holds && !slices.Contains(w.line, r):
			w.revision++
			r.epoch, r.claim, r.expires, w.line = w.revision, Begin(lease, r.clock(now)), now+lease, append(w.line, r)
		case holds:
			if w.IntN(8) == 0 {
				w.renew(now, r)
			}
			if len(w.line) > 0 {
				w.elected[w.line[0].epoch] = true
			}
			if w.elected[r.epoch] {
				acting = append(acting, r)
			}
		}
	}
	return acting
}

const tick = 50 * time.Millisecond

func simulate(seed uint64, blind bool, check func(now time.Duration, w *world, acting []*runner)) {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), elected: map[int64]bool{}}
	for range 3 {
		w.runners = append(w.runners, &runner{rate: 0.85 + 0.3*w.Float64()})
	}
	for now := tick; now < 10*time.Minute; now += tick {
		check(now, w, w.step(now, blind))
	}
}

func TestOnlyTheHeadOfTheLineActs(t *testing.T) {
	for seed := range uint64(15) {
		terms := map[int64]bool{}
		simulate(seed, false, func(now time.Duration, w *world, acting []*runner) {
			for _, r := range acting {
				if terms[r.epoch] = true; len(w.line) == 0 || w.line[0] != r {
					t.Fatalf("seed %d, at %v: the leader of epoch %d acts without its lease", seed, now, r.epoch)
				}
			}
		})
		if len(terms) < 5 {
			t.Errorf("seed %d had only %d leaders, which proves little", seed, len(terms))
		}
	}
}

func TestAMemberRefusesALeaderWhoseClockStoodStill(t *testing.T) {
	refused := 0
	for seed := range uint64(15) {
		var fence Fence
		var latest int64
		var heard time.Duration
		simulate(seed, true, func(now time.Duration, _ *world, acting []*runner) {
			for _, r := range acting {
				switch _, ok := fence.Admit(now, r.epoch, lease); {
				case ok && r.epoch < latest && now-heard < memory*lease:
					t.Fatalf("seed %d, at %v: epoch %d is obeyed after %d", seed, now, r.epoch, latest)
				case ok:
					latest, heard = r.epoch, now
				case r.epoch >= latest:
					t.Fatalf("seed %d, at %v: epoch %d is refused after %d", seed, now, r.epoch, latest)
				default:
					refused++
				}
			}
		})
	}
	if refused == 0 {
		t.Error("no deposed leader ever acted, so the fence was not tried")
	}
}

func TestAnEpochIsForgottenInTime(t *testing.T) {
	var fence Fence
	fence.Admit(0, 900, lease)
	if _, ok := fence.Admit(memory*lease, 7, lease); !ok {
		t.Error("after etcd has been restored, no leader would ever be obeyed")
	}
}
