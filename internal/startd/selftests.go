package startd

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// A verdict is how the latest self-test of an ability ended. The zero value is that of a program that is not installed.
type verdict struct {
	proof   *proof // or nil
	fault   error  // or nil
	pending bool   // there has been no test yet
	unasked bool   // it is installed, and withheld
}

// An examiner tests one ability, under one configuration.
type examiner struct {
	ability
	verdict atomic.Pointer[verdict]
	doubts  chan chan<- error // each asks for a test now, and takes its fault
}

// A panel is the examiners, in the order of STARTD_SELF_TESTS.
type panel struct {
	mu        sync.Mutex
	examiners []*examiner
	dismiss   context.CancelFunc
	dismissed <-chan struct{}
	ended     bool
	working   sync.WaitGroup
	trials    atomic.Uint64
	lastRun   atomic.Int64 // when one began, after the boot
	runs      atomic.Int64 // under way
}

func (p *panel) busy() bool {
	return p.runs.Load() > 0 || p.lastRun.Load() > int64(process.Uptime()-lull)
}

func (p *panel) current() ([]*examiner, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.examiners, p.dismissed
}

// startSelfTests begins anew with the settings in force, and returns at once. What was found before stands meanwhile.
func (s *startd) startSelfTests() {
	p := &s.panel
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return
	}
	if p.dismiss != nil {
		p.dismiss()
	}
	ctx, dismiss := context.WithCancel(s.ctx)
	earlier := p.examiners
	p.examiners, p.dismiss, p.dismissed = nil, dismiss, ctx.Done()
	for _, a := range s.tuned().selfTests.abilities {
		e := &examiner{ability: a, doubts: make(chan chan<- error)}
		_, absent := a.locate()
		e.verdict.Store(&verdict{pending: absent == nil && a.withheld == "", unasked: absent == nil && a.withheld != ""})
		if at := slices.IndexFunc(earlier, func(old *examiner) bool { return old.name == a.name }); at >= 0 && a.withheld == "" && earlier[at].verdict.Load().proof != nil {
			e.verdict.Store(earlier[at].verdict.Load())
		}
		p.examiners = append(p.examiners, e)
		p.working.Go(func() { s.keepTested(ctx, e) })
	}
}

// endSelfTests returns when none is under way.
func (s *startd) endSelfTests() {
	p := &s.panel
	p.mu.Lock()
	if p.examiners, p.ended = nil, true; p.dismiss != nil {
		p.dismiss()
	}
	p.mu.Unlock()
	p.working.Wait()
}

// A test that nobody has asked for waits, for a while, until the machine is free. A personal pool is usually started for
// a burst of plain jobs, which it would slow.
const lull, mostLulls = 200 * time.Millisecond, 50

// keepTested tests an ability at first, whenever it is doubted, and ever more seldom for as long as it is lacking.
func (s *startd) keepTested(ctx context.Context, e *examiner) {
	const mostDoublings = 6
	for due, failures, putOff := time.After(lull), 0, 0; ; {
		var doubters []chan<- error
		select {
		case <-ctx.Done():
			return
		case <-due:
			if putOff++; s.panel.busy() && putOff <= mostLulls {
				due = time.After(lull)
				continue
			}
			putOff = 0
		case first := <-e.doubts:
			doubters = e.gather(first)
		}
		found := s.selfTest(ctx, e.ability)
		if ctx.Err() != nil {
			return
		}
		s.pronounce(e, found)
		for _, doubter := range doubters {
			doubter <- e.objection()
		}
		if found.proof != nil {
			due, failures = nil, 0
		} else {
			due, failures = time.After(s.tuned().selfTests.retry<<min(failures, mostDoublings)), failures+1
		}
	}
}

// gather lets all who are waiting share one test.
func (e *examiner) gather(doubters ...chan<- error) []chan<- error {
	for {
		select {
		case another := <-e.doubts:
			doubters = append(doubters, another)
		default:
			return doubters
		}
	}
}

func (s *startd) selfTest(ctx context.Context, a ability) verdict {
	program, err := a.locate()
	if err != nil && !a.expected {
		return verdict{}
	}
	if err != nil {
		return verdict{fault: err}
	}
	if a.withheld != "" {
		return verdict{unasked: true}
	}
	p, done, err := s.strangerPorter(math.MaxInt64/4+s.panel.trials.Add(1), s.tuned().selfTests.limit)
	if err != nil {
		return verdict{fault: err}
	}
	defer done()
	p.nicer = 10
	proved, err := a.test(trial{porter: p, ctx: ctx, program: program})
	if err != nil {
		return verdict{fault: err}
	}
	return verdict{proof: &proved}
}

func (s *startd) pronounce(e *examiner, found verdict) {
	before := e.verdict.Swap(&found)
	switch {
	case found.fault != nil && (before.fault == nil || before.fault.Error() != found.fault.Error()):
		s.env.Logger.Warn("a self-test failed, and will be tried again", "of", e.name, "reason", found.fault)
	case found.proof != nil && before.proof == nil:
		s.env.Logger.Info("a self-test passed", "of", e.name)
	case *before == found || found.fault != nil:
		return
	}
	flow.Signal(s.redescribe)
}

// objection returns why the ability cannot be used, or nil.
func (e *examiner) objection() error {
	switch found := e.verdict.Load(); {
	case found.proof != nil:
		return nil
	case found.fault != nil:
		return fmt.Errorf("the self-test of %s failed: %w", e.name, found.fault)
	case found.unasked:
		return fmt.Errorf("%s is %s", e.name, job.Withheld)
	}
	return fmt.Errorf("%s is not installed", e.name)
}

// describe returns what the self-tests add to the machine's ad.
func (p *panel) describe() (ad job.Packed) {
	examiners, _ := p.current()
	var notes job.Changes
	pending := map[string]bool{}
	for _, e := range slices.Backward(examiners) {
		switch found := e.verdict.Load(); {
		case found.proof != nil:
			ad = ad.With(found.proof.ad.Changes())
		case found.fault != nil:
			notes.Text(e.name+job.OfflineSuffix, found.fault.Error())
		case found.unasked:
			notes.Text(e.name+job.OfflineSuffix, e.withheld)
		case found.pending:
			for _, name := range e.promises {
				pending[name] = true
			}
		}
	}
	if len(pending) > 0 {
		notes.Text(job.SelfTestsPending, strings.Join(slices.Sorted(maps.Keys(pending)), ","))
	}
	return ad.With(&notes)
}
