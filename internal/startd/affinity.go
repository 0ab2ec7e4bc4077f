package startd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/startd/slots"
)

// affinity is what the configuration says of the cores that jobs run on.
type affinity struct {
	assign *classad.Expr   // whether a job gets cores of its own; nil for never
	bySlot map[int][]int32 // for one that does not
	futile []string        // the knobs that name no core that the startd may use
}

// affinity takes the cores that the startd may use.
func (k *knobs) affinity(layout []slots.Slot, cores []int32) (a affinity) {
	a.assign = config.Read(k, k.Expr, "ASSIGN_CPU_AFFINITY")
	if value, constant := a.assign.Constant(); constant && !value.IsTrue() {
		a.assign = nil
	}
	if !config.Read(k, k.Bool, "ENFORCE_CPU_AFFINITY") || len(cores) == 0 {
		return a
	}
	a.bySlot = map[int][]int32{}
	for _, slot := range layout {
		knob := k.forSlot(slot, "CPU_AFFINITY")
		listed, err := parseCores(k.List(knob))
		if k.blame(knob, err); listed == nil {
			listed = []int32{cores[(slot.ID-1)%len(cores)]}
		}
		a.bySlot[slot.ID] = slices.DeleteFunc(listed, func(core int32) bool { return !slices.Contains(cores, core) })
		if len(a.bySlot[slot.ID]) == 0 {
			a.futile = append(a.futile, knob)
		}
	}
	return a
}

func (s *startd) warnOfAffinity() {
	if futile := s.tuned().affinity.futile; futile != nil {
		s.env.Logger.Warn("these name no core that the startd may use, so jobs there run on any", "knobs", futile)
	}
}

// parseCores reads numbers, and ranges such as 0-3.
func parseCores(items []string) (cores []int32, _ error) {
	for _, item := range items {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 13)
		last, lastErr := strconv.ParseUint(to, 10, 13)
		if cmp.Or(firstErr, lastErr) != nil || last < first {
			return nil, fmt.Errorf("%.40q is neither the number of a core nor a range such as 0-3", item)
		}
		for core := first; core <= last; core++ {
			cores = append(cores, int32(core))
		}
	}
	return cores, nil
}

// A coreLedger counts the jobs that have been assigned each core.
type coreLedger struct {
	cores []int32 // that the startd may use
	mu    sync.Mutex
	jobs  map[int32]int
}

// pin returns the cores for a run, or none for any, and a function for when it is over. Where NUM_CPUS is more than
// there are, the least used are shared.
func (l *coreLedger) pin(a affinity, jobAd, slotAd *classad.Ad) (cores []int32, over func()) {
	if a.assign == nil || !(classad.Env{My: jobAd, Target: slotAd}).Eval(a.assign).IsTrue() {
		return a.bySlot[match.RootOf(slotAd)], func() {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	cores = slices.SortedStableFunc(slices.Values(l.cores), func(a, b int32) int { return cmp.Compare(l.jobs[a], l.jobs[b]) })
	cores = cores[:min(job.Of(slotAd).Int("Cpus"), int64(len(cores)))]
	count := func(by int) {
		for _, core := range cores {
			l.jobs[core] += by
		}
	}
	count(1)
	return cores, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		count(-1)
	}
}
