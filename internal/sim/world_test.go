package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"
)

const (
	stormLasts = 5 * time.Minute
	healWithin = time.Hour
)

// A world is one pool. Its times are counted from its beginning.
type world struct {
	*rand.Rand
	now    time.Duration
	step   int
	agenda []*event // the next is last
	calm   bool

	nature  *host // which never fails
	manager *manager
	schedds []*schedd
	startds []*startd
	conns   []*conn
	cut     map[[2]*host]time.Duration // until when
	oracle  *oracle

	story    []string
	happened map[string]int
}

// A host is where a daemon runs. Its timers die with the daemon, and stand still while it sleeps.
type host struct {
	name  string
	life  int
	down  bool
	wakes time.Duration
}

type event struct {
	at   time.Duration
	host *host
	life int
	run  func()
}

// A violation is what the simulation panics with when a check fails.
type violation string

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(violation(fmt.Sprintf(format, args...)))
	}
}

func must(err error) { require(err == nil, "%v", err) }

func simulate(seed uint64) (w *world, err error) {
	w = &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Second, nature: &host{}, cut: map[[2]*host]time.Duration{}, happened: map[string]int{}}
	defer func() {
		cause := recover()
		if _, checked := cause.(violation); cause != nil && !checked {
			cause = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
		if cause != nil {
			err = fmt.Errorf("seed %d, step %d, at %v: %v\nreplay it with -run Promises -v -seed %[1]d", seed, w.step, w.now, cause)
		}
	}()
	w.populate()
	w.storm()
	w.runUntil(stormLasts)
	w.calm = true
	for {
		w.runUntil(w.now + 20*time.Second)
		left := w.oracle.unfinished()
		if left == "" {
			break
		}
		require(w.now < stormLasts+healWithin, "long after the last fault, %s", left)
		w.unblockJobs()
	}
	w.happened["steps"] = w.step
	return w, nil
}

func (w *world) populate() {
	w.oracle = newOracle(w)
	w.manager = &manager{world: w, host: &host{name: "manager"}}
	w.manager.boot()
	for _, name := range []string{"ap1", "ap2"} {
		w.schedds = append(w.schedds, newSchedd(w, name))
	}
	for i := range 2 + w.IntN(2) {
		w.startds = append(w.startds, &startd{world: w, host: &host{name: fmt.Sprint("node", i+1)}, cpus: 2 + w.Int64N(3)})
	}
	w.startds[0].beside = w.schedds[0]
	for _, s := range w.schedds {
		s.boot()
	}
	for _, d := range w.startds {
		d.boot()
	}
}

func (w *world) runUntil(end time.Duration) {
	for len(w.agenda) > 0 && w.agenda[len(w.agenda)-1].at <= end {
		e := w.agenda[len(w.agenda)-1]
		w.agenda, w.now = w.agenda[:len(w.agenda)-1], e.at
		if e.life == e.host.life {
			w.step++
			e.run()
			w.oracle.checkProcesses()
			require(w.step < 1e6, "the pool is spinning")
		}
	}
	w.now = end
}

// after sets a timer. Those that are due together fire in the order in which they were set.
func (w *world) after(h *host, delay time.Duration, run func()) {
	e := &event{max(w.now, h.wakes) + max(delay, 0), h, h.life, run}
	at, _ := slices.BinarySearchFunc(w.agenda, e, laterFirst)
	w.agenda = slices.Insert(w.agenda, at, e)
}

func laterFirst(a, b *event) int { return cmp.Compare(b.at, a.at) }

func (w *world) suspend(h *host, length time.Duration) {
	h.wakes = w.now + length
	for _, e := range w.agenda {
		if e.host == h {
			e.at += length
		}
	}
	slices.SortStableFunc(w.agenda, laterFirst)
}

// kill ends a daemon, and boots its successor later.
func (w *world) kill(h *host, downtime time.Duration, boot func()) {
	h.life, h.down = h.life+1, true
	for _, c := range w.connsOf(h) {
		c.sever()
	}
	w.after(h, downtime, func() { h.down = false; w.tell("%s boots", h.name); boot() })
}

func (w *world) wall() time.Time { return time.Unix(1_800_000_000, 0).Add(w.now) }

func (w *world) upTo(most time.Duration) time.Duration { return time.Duration(w.Int64N(int64(most))) }

// mishap reports true one time in so many, while faults are on.
func (w *world) mishap(odds int) bool { return !w.calm && w.IntN(odds) == 0 }

func pick[T any](w *world, among ...T) T { return among[w.IntN(len(among))] }

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf("%5d %9.3f ", w.step, w.now.Seconds())+fmt.Sprintf(format, args...))
}

// count notes one of the things that the tests add up.
func (w *world) count(what string, about ...any) {
	w.happened[what]++
	w.tell("%s %v", what, about)
}
