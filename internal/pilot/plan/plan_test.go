package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	limits = Limits{Max: 3, Largest: Size{8, 8192, 1}, Usable: time.Hour, Idle: time.Minute}
	epoch  = time.Unix(1_900_000_000, 0)
	small  = Size{1, 128, 0}
)

func TestPilotsAreSizedForTheWork(t *testing.T) {
	working := Pilot{Name: "w", Size: limits.Largest, Phase: Started, Enlisted: true, Joined: true, Online: true, Claimed: true, Free: Size{2, 256, 0}, Deadline: epoch.Add(time.Minute)}
	queued := Pilot{Name: "q", Size: Size{8, 1024, 0}, Phase: Queued, Enlisted: true}
	for name, c := range map[string]struct {
		work   []Work
		pilots []Pilot
		want   []Size
	}{
		"nothing waits":           {},
		"a few jobs":              {[]Work{{"a", small, 0, 3}}, nil, []Size{{3, 384, 0}}},
		"a million":               {[]Work{{"a", small, 0, 1e6}}, nil, []Size{{8, 1024, 0}, {8, 1024, 0}, {8, 1024, 0}}},
		"memory runs out first":   {[]Work{{"a", Size{1, 3072, 0}, 0, 3}}, nil, []Size{{2, 6144, 0}, {1, 3072, 0}}},
		"only one has a GPU":      {[]Work{{"a", small, 0, 8}, {"g", Size{4, 128, 1}, 0, 1}}, nil, []Size{{8, 640, 1}, {4, 512, 0}}},
		"one is queued":           {[]Work{{"a", small, 0, 9}}, []Pilot{queued}, []Size{{1, 128, 0}}},
		"one has room":            {[]Work{{"a", small, time.Second, 2}}, []Pilot{working}, nil},
		"but too little time":     {[]Work{{"a", small, 2 * time.Minute, 2}}, []Pilot{working}, []Size{{2, 256, 0}}},
		"the queued is too small": {[]Work{{"a", Size{1, 2048, 0}, 0, 1}}, []Pilot{queued}, []Size{{1, 2048, 0}}},
	} {
		if got := New(limits).Step(epoch, c.work, c.pilots).Launch; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAPilotThatMayBeAliveIsNotCalledDead(t *testing.T) {
	p, lost := New(limits), []Pilot{{Name: "p", Phase: Ended, Reason: "NODE_FAIL", Enlisted: true, Joined: true}}
	first := p.Step(epoch, nil, lost)
	if later := p.Step(first.Wake, nil, lost); first.Gone != nil || first.Dead != nil || later.Dead != nil || len(later.Gone) != 1 {
		t.Errorf("it should be dismissed later, and its leases left to run; got %+v and then %+v", first, later)
	}
}

func TestEveryWayOfNotServingIsAFailure(t *testing.T) {
	for _, c := range []struct {
		end  Pilot
		want int
	}{
		{Pilot{Phase: Absent}, 1},
		{Pilot{Phase: Ended}, 1},
		{Pilot{Phase: Started}, 1},
		{Pilot{Phase: Ended, Joined: true}, 1},
		{Pilot{Phase: Ended, Joined: true, Served: true, Reason: "out of memory"}, 1},
		{Pilot{Phase: Ended, Joined: true, Served: true}, 0},
	} {
		p, work := New(limits), []Work{{"a", small, 0, 1}}
		p.Step(epoch, work, []Pilot{{Size: small, Phase: Started, Enlisted: true}})
		c.end.Enlisted = true
		if plan := p.Step(epoch.Add(JoinPatience), work, []Pilot{c.end}); p.Failures != c.want || len(plan.Launch) != 1-c.want {
			t.Errorf("%+v gives %d failures and %+v", c.end, p.Failures, plan)
		}
	}
}

// A world is a cluster and a pool, in steps of a second.
type world struct {
	*testing.T
	*rand.Rand
	now      time.Time
	planner  *Planner
	work     []Work
	pilots   []*simulated
	launches []time.Time

	faults   bool
	refuses  func(Size) bool
	broken   bool          // pilots end without joining
	unwanted string        // the key of jobs that no pilot takes
	deadly   string        // the key of jobs that bring down their pilot
	shortBy  time.Duration // than it was asked to be, an allocation is
	lagging  bool          // the cluster is not asked between a pilot's start and its end
}

type simulated struct {
	Pilot
	due  time.Time // when it starts, or leaves if it stays idle
	jobs []running
}

type running struct {
	kind int
	ends time.Time
}

func newWorld(t *testing.T, seed uint64, work ...Work) *world {
	return &world{T: t, Rand: rand.New(rand.NewPCG(seed, 1)), now: epoch, planner: New(limits), work: work, refuses: func(Size) bool { return false }}
}

func (w *world) chance(in int) bool { return w.faults && w.IntN(in) == 0 }

func (w *world) run(length time.Duration) {
	for end := w.now.Add(length); w.now.Before(end); w.now = w.now.Add(time.Second) {
		if w.chance(500) {
			w.planner = New(limits)
		}
		var seen []Pilot
		for _, p := range w.pilots {
			w.advance(p)
			seen = append(seen, p.Pilot)
			if w.lagging && p.Phase == Started {
				seen[len(seen)-1].Phase = Queued
			}
		}
		w.carryOut(w.planner.Step(w.now, slices.DeleteFunc(slices.Clone(w.work), func(k Work) bool { return k.Count == 0 }), seen))
		w.pilots = slices.DeleteFunc(w.pilots, func(p *simulated) bool { return p.Phase == Ended && !p.Enlisted && w.IntN(10) == 0 })
		if alive := w.alive(); alive > limits.Max {
			w.Fatalf("at %v there are %d pilots", w.now.Sub(epoch), alive)
		}
	}
}

func (w *world) alive() (count int) {
	for _, p := range w.pilots {
		if p.Phase != Ended {
			count++
		}
	}
	return count
}

func (w *world) end(p *simulated, reason string, dead bool) {
	for _, j := range p.jobs {
		w.work[j.kind].Count++
	}
	p.Phase, p.Reason, p.Dead, p.Online, p.Claimed, p.jobs = Ended, reason, dead, false, false, nil
}

func (w *world) advance(p *simulated) {
	switch {
	case p.Phase == Ended || p.Phase == Queued && w.now.Before(p.due):
	case p.Phase == Queued:
		p.Phase = Started
	case !p.Joined && (w.broken || !p.Enlisted || w.chance(5)):
		w.end(p, "no such file", true)
	case !p.Joined:
		p.Joined, p.Online, p.Free, p.Deadline, p.due = true, true, p.Size, w.now.Add(limits.Usable-w.shortBy), w.now.Add(limits.Idle)
	case slices.ContainsFunc(p.jobs, func(j running) bool { return w.work[j.kind].Key == w.deadly }):
		w.end(p, "out of memory", true)
	case w.chance(700):
		w.end(p, "the node failed", w.IntN(2) == 0)
	case !p.Claimed && w.now.After(p.due) || w.now.After(p.Deadline):
		w.end(p, "", true)
	default:
		w.serve(p)
	}
}

func (w *world) serve(p *simulated) {
	p.jobs = slices.DeleteFunc(p.jobs, func(j running) bool {
		if w.now.After(j.ends) {
			p.Free = p.Free.plus(1, w.work[j.kind].Size)
		}
		return w.now.After(j.ends)
	})
	for i := range w.work {
		for k := &w.work[i]; k.Count > 0 && k.Key != w.unwanted && p.Free.holds(k.Size) > 0 && w.now.Add(k.Runtime).Before(p.Deadline); k.Count-- {
			p.Free, p.jobs = p.Free.plus(-1, k.Size), append(p.jobs, running{i, w.now.Add(k.Runtime)})
		}
	}
	if p.Claimed = len(p.jobs) > 0; p.Claimed {
		p.due = w.now.Add(limits.Idle)
	}
}

func (w *world) carryOut(plan Plan) {
	if !plan.Wake.IsZero() && !plan.Wake.After(w.now) {
		w.Fatalf("it would wake at %v, which is not after %v", plan.Wake, w.now)
	}
	for _, p := range w.pilots {
		dead, gone, cancelled := slices.Contains(plan.Dead, p.Name), slices.Contains(plan.Gone, p.Name), slices.Contains(plan.Cancel, p.Name)
		switch {
		case dead && !p.Dead || gone && p.Phase != Ended || cancelled && p.Joined:
			w.Fatalf("%+v is planned for %+v", plan, p.Pilot)
		case w.chance(4): // the call has failed
		case dead || gone:
			p.Enlisted = false
		case cancelled:
			w.end(p, "cancelled", false)
		}
	}
	for _, size := range plan.Launch {
		if w.launches = append(w.launches, w.now); limits.Largest.holds(size) == 0 {
			w.Fatalf("a pilot of %v is too large", size)
		} else if w.refuses(size) || w.chance(6) {
			w.planner.Refused(w.now, "no")
			continue
		}
		pilot := Pilot{Name: fmt.Sprint(len(w.launches)), Size: size, Phase: Queued, Enlisted: !w.chance(10)}
		w.pilots = append(w.pilots, &simulated{Pilot: pilot, due: w.now.Add(time.Duration(w.IntN(200)) * time.Second)})
	}
}

func (w *world) checkSettled() {
	w.Helper()
	for _, p := range w.pilots {
		if p.Phase != Ended || p.Enlisted {
			w.Errorf("%+v is left", p.Pilot)
		}
	}
}

func TestAllWorkIsDoneAndAllPilotsLeaveOnceFaultsEnd(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for i := range 4 {
				size := Size{1 + w.Int64N(8), 128 << w.IntN(7), w.Int64N(3) / 2}
				w.work = append(w.work, Work{fmt.Sprint(i), size, time.Duration(1+w.IntN(200)) * time.Second, 0})
			}
			w.faults = true
			for range 20 {
				if k := &w.work[w.IntN(4)]; w.IntN(4) == 0 {
					k.Count = 0
				} else {
					k.Count += w.Int64N(10)
				}
				w.run(4 * time.Minute)
			}
			w.faults = false
			w.run(3 * time.Hour)
			if w.checkSettled(); slices.ContainsFunc(w.work, func(k Work) bool { return k.Count > 0 }) {
				t.Errorf("jobs still wait: %+v", w.work)
			}
		})
	}
}

func TestFailuresBackOffAndASuccessEndsThat(t *testing.T) {
	for _, broken := range []bool{true, false} {
		w := newWorld(t, 1, Work{"a", small, time.Minute, 1000})
		w.broken, w.refuses = broken, func(Size) bool { return !broken }
		w.run(3 * time.Hour)
		last := len(w.launches) - 1
		if gap := w.launches[last].Sub(w.launches[last-1]); last > 20 || gap < longestPause {
			t.Errorf("there were %d launches, the last after %v", last+1, gap)
		}
		w.broken, w.refuses = false, func(Size) bool { return false }
		if w.run(longestPause + 5*time.Minute); w.planner.Failures != 0 || w.alive() != limits.Max {
			t.Errorf("once mended, there are %d pilots and %d failures", w.alive(), w.planner.Failures)
		}
	}
}

func TestASizeThatIsRefusedDoesNotStarveTheOthers(t *testing.T) {
	w := newWorld(t, 1, Work{"gpu", Size{8, 128, 1}, time.Minute, 100}, Work{"a", small, time.Minute, 100})
	w.refuses = func(size Size) bool { return size.GPUs > 0 }
	if w.run(2 * time.Hour); w.work[1].Count > 0 {
		t.Errorf("%d jobs that need no GPU still wait", w.work[1].Count)
	}
}

func TestJobsThatNoPilotTakesAreGivenUp(t *testing.T) {
	w := newWorld(t, 1, Work{"odd", small, time.Minute, 1000}, Work{"a", small, time.Minute, 0})
	w.unwanted = "odd"
	w.run(3 * time.Hour)
	if w.checkSettled(); len(w.launches) > 2*limits.Max+MaxStrikes || w.planner.Strikes("odd") != MaxStrikes {
		t.Errorf("there were %d launches and %d strikes", len(w.launches), w.planner.Strikes("odd"))
	}
	w.work[1].Count = 5
	if w.run(10 * time.Minute); w.work[1].Count > 0 {
		t.Error("other jobs get no pilot")
	}
}

func TestLongJobsDoNotBringPilotsWithoutEnd(t *testing.T) {
	for name, c := range map[string]struct{ runtime, shortBy time.Duration }{
		"unwanted, and as long as can be": {limits.Usable - 2*time.Second, 0},
		"the cluster gives less time":     {limits.Usable / 2, limits.Usable * 3 / 4},
		"and less than the idle time":     {limits.Usable / 2, limits.Usable - limits.Idle/4},
	} {
		w := newWorld(t, 1, Work{"long", small, c.runtime, 1})
		w.unwanted, w.shortBy = "long", c.shortBy
		if w.run(3 * time.Hour); len(w.launches) > limits.Max*(MaxStrikes+1) || w.planner.Strikes("long") != MaxStrikes {
			t.Errorf("%s: there were %d launches and %d strikes", name, len(w.launches), w.planner.Strikes("long"))
		}
	}
}

func TestAQueuedPilotOutlastsALullButNotTheWork(t *testing.T) {
	p, queued := New(limits), []Pilot{{Name: "q", Size: small, Phase: Queued, Enlisted: true}}
	first := p.Step(epoch, nil, queued)
	if later := p.Step(epoch.Add(limits.Idle), nil, queued); first.Cancel != nil || !first.Wake.Equal(epoch.Add(limits.Idle)) || len(later.Cancel) != 1 {
		t.Errorf("got %+v and then %+v", first, later)
	}
}

func TestJobsThatBringDownTheirPilotsAreGivenUp(t *testing.T) {
	for _, lagging := range []bool{false, true} {
		w := newWorld(t, 1, Work{"greedy", small, time.Minute, 1}, Work{"a", small, time.Minute, 0})
		w.deadly, w.lagging = "greedy", lagging
		w.run(3 * time.Hour)
		if w.checkSettled(); len(w.launches) != MaxCrashes || w.planner.Crashes("greedy") != MaxCrashes {
			t.Errorf("there were %d launches and %d crashes", len(w.launches), w.planner.Crashes("greedy"))
		}
		w.unwanted, w.work[1].Count = "greedy", 5
		if w.run(10 * time.Minute); w.work[1].Count > 0 {
			t.Error("other jobs get no pilot")
		}
	}
}
