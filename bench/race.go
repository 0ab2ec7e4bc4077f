//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/startd/scratch"
)

// goal is the most that a short job should cost in floors, and a job in a shared pool in those of a personal one.
const goal = 1.5

// A system is something that can run events.
type system struct {
	name, about string
	kuntur      bool
	// run does an event once. It returns errNotEntered for an event that is not for this kind of system.
	run func(*heat, event) error
}

var errNotEntered = errors.New("this system does not take part")

// A lack says what a system would need for an event.
type lack string

func (l lack) Error() string { return string(l) }

// A heat is one run of one event on one system.
type heat struct {
	ctx      context.Context
	dir      string // empty at first, and removed afterwards
	size     scale
	python   string
	measured []measurement
	omitted  []string // figures that could not be had, with the reason
}

type measurement struct {
	figure results.Figure
	value  float64
}

func (h *heat) record(figure results.Figure, value float64) {
	h.measured = append(h.measured, measurement{figure, value})
}

// timed records how long some work takes for each of its items, in the figure's unit.
func (h *heat) timed(figure results.Figure, items int, work func() error) error {
	unit := time.Millisecond
	if strings.HasPrefix(figure.Unit, "µs") {
		unit = time.Microsecond
	}
	began := time.Now()
	err := work()
	h.record(figure, float64(time.Since(began))/float64(unit)/float64(items))
	return err
}

// turnarounds records the median time of a job that is done over and over, each time after a rest.
func (h *heat) turnarounds(times int, job, check func() error) error {
	var took []float64
	for range times {
		h.rest(time.Second)
		began := time.Now()
		if err := job(); err != nil {
			return err
		}
		took = append(took, time.Since(began).Seconds()*1000)
		if err := check(); err != nil {
			return err
		}
	}
	h.record(turnaroundTime, results.Median(took))
	return nil
}

func (h *heat) rest(usual time.Duration) { flow.Pause(h.ctx, h.size.rest(usual)) }

func (h *heat) path(name string) string { return filepath.Join(h.dir, name) }

// poll asks until the answer is yes. Its pauses are a fiftieth of the time so far, which bounds both the error and the load.
func poll(ctx context.Context, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if yes, err := done(); yes || err != nil {
			return err
		}
		if !flow.Pause(ctx, min(max(time.Since(began)/50, 5*time.Millisecond), 2*time.Second)) {
			return context.Cause(ctx)
		}
	}
}

// cleaning returns the context for cleaning up, which outlasts a Ctrl-C.
func cleaning(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
}

// findSystems returns those of --on, or else those whose tools are on PATH and answer. The floor comes first.
func findSystems(ctx context.Context, o options, report *results.Report) ([]system, error) {
	names := o.on
	if len(names) == 0 {
		for _, candidate := range [][2]string{{"condor", "condor_submit"}, {"slurm", "sbatch"}} {
			if _, err := exec.LookPath(candidate[1]); err == nil {
				names = append(names, candidate[0])
			}
		}
	}
	if len(names) == 0 {
		return nil, errors.New("neither condor_submit nor sbatch is on PATH; `kuntur links DIR` makes the condor_* tools, and --on personal needs none")
	}
	systems, installed := []system{floor}, binaries{}
	var silent error
	for _, name := range names {
		found, err := findSystem(ctx, name, o.dir, installed)
		switch {
		case err != nil && len(o.on) > 0:
			return nil, err
		case err != nil:
			silent, report.Skipped = errors.Join(silent, err), append(report.Skipped, name+": "+err.Error())
		case !slices.ContainsFunc(systems, func(s system) bool { return s.name == found.name }):
			systems = append(systems, found)
		}
	}
	if len(systems) == 1 && silent != nil {
		return nil, fmt.Errorf("%w\nStart a pool, or let --on personal start one", silent)
	}
	for _, s := range systems {
		report.Systems[s.name] = s.about
		progress("%s is %s", s.name, s.about)
	}
	return systems, nil
}

func findSystem(ctx context.Context, name, workspace string, installed binaries) (system, error) {
	switch name {
	case "condor":
		return findCondor(ctx)
	case "slurm":
		return findSlurm(ctx)
	case results.Floor:
		return floor, nil
	}
	return findOwnPool(ctx, name, workspace, installed)
}

// race runs each event in rounds. The systems take turns, in alternating order, so that a drift in the machine's speed favours none.
func race(ctx context.Context, o options, systems []system, report *results.Report) {
	defer compare(systems, report)
	for _, e := range o.events {
		field := slices.Clone(systems)
		for range o.repeat {
			field = slices.DeleteFunc(field, func(s system) bool { return ctx.Err() != nil || !takeTurn(ctx, o, s, e, report) })
			slices.Reverse(field)
		}
	}
}

// takeTurn reports whether the system stays in the event.
func takeTurn(ctx context.Context, o options, s system, e event, report *results.Report) bool {
	limited, cancel := context.WithTimeout(ctx, o.patience)
	defer cancel()
	h, title := &heat{ctx: limited, size: o.size, python: o.python}, e.name+" on "+s.name
	err := h.run(o.dir, s, e)
	switch {
	case errors.Is(err, errNotEntered):
	case errors.As(err, new(lack)):
		report.Skipped = append(report.Skipped, fmt.Sprintf("%s: %v", title, err))
	case err != nil && ctx.Err() != nil && !errors.Is(err, errJobsLeft):
	case err != nil:
		if errors.Is(limited.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("it took longer than --patience, %v: %w", o.patience, err)
		}
		report.Failed = append(report.Failed, fmt.Sprintf("%s: %v", title, err))
	default:
		for _, m := range h.measured {
			report.Add(m.figure, s.name, m.value)
			progress("  %s on %s: %s %s", m.figure.Name, s.name, results.Number(m.value), m.figure.Unit)
		}
		for _, omitted := range h.omitted {
			if omitted = s.name + "'s " + omitted; !slices.Contains(report.Skipped, omitted) {
				report.Skipped = append(report.Skipped, omitted)
			}
		}
	}
	return err == nil
}

var errJobsLeft = errors.New("some of the benchmark's jobs may be left in the queue")

func (h *heat) run(workspace string, s system, e event) (err error) {
	// Near the files that the last heat has removed, ext4 can take three times as long to make a new one.
	err = scratch.Elsewhere(workspace, func() (err error) { h.dir, err = os.MkdirTemp(workspace, e.name); return err })
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(h.dir)) }()
	if err := os.Chmod(h.dir, 0o755); err != nil {
		return err
	}
	return s.run(h, e)
}

// settle writes out what earlier runs have left in the cache, or this one's syncs would pay for it.
func settle() { syscall.Sync() }

func compare(systems []system, report *results.Report) {
	for _, s := range systems {
		kind, binary, _ := strings.Cut(s.name, "=")
		floorGoal := 0.0
		if s.kuntur && kind != "shared" {
			floorGoal = goal
		}
		report.Compare(shortJob.Name, s.name, results.Floor, floorGoal)
		if kind == "shared" {
			personal := strings.TrimSuffix("personal="+binary, "=")
			report.Compare(shortJob.Name, s.name, personal, goal)
			report.Compare(sandboxJob.Name, s.name, personal, goal)
		}
	}
}
