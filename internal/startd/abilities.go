package startd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/process"
)

// An ability is something that jobs need of a program on this machine, and that only running it can prove.
type ability struct {
	name     string   // as STARTD_SELF_TESTS has it; a failure is advertised as <name>OfflineReason
	programs []string // names on PATH or absolute paths, of which the first that exists is tested
	expected bool     // the site has named the program, so its absence is a failure
	promises []string // the attributes by which jobs ask for it
	withheld string   // why it is neither tested nor offered, unless STARTD_SELF_TESTS has its very name; or ""
	test     func(trial) (proof, error)
}

// A proof is what a self-test that passed has found.
type proof struct {
	ad    job.Packed // for the machine's
	facts any        // for the runs that use the ability
}

// selfTests is what the configuration says of abilities.
type selfTests struct {
	abilities    []ability
	limit, retry time.Duration
}

func (k *knobs) selfTests(shared bool) selfTests {
	all, names := slices.Concat(k.containerAbilities(shared), k.javaAbilities()), k.List("STARTD_SELF_TESTS")
	for i, a := range all {
		if hasName(names, a.name) {
			all[i].withheld = ""
		}
	}
	tests := selfTests{limit: max(config.Read(k, k.Seconds, "SELF_TEST_TIMEOUT"), time.Second), retry: max(config.Read(k, k.Seconds, "SELF_TEST_RETRY_INTERVAL"), time.Second)}
	for _, name := range names {
		named := func(a ability) bool { return strings.EqualFold(a.name, name) || strings.EqualFold(name, "all") }
		if !slices.ContainsFunc(all, named) && !strings.EqualFold(name, "none") && !strings.EqualFold(name, "all") {
			k.blame("STARTD_SELF_TESTS", fmt.Errorf("there is no self-test called %.100q", name))
		}
		for _, a := range all {
			if named(a) && !slices.ContainsFunc(tests.abilities, func(listed ability) bool { return listed.name == a.name }) {
				tests.abilities = append(tests.abilities, a)
			}
		}
	}
	return tests
}

// locate returns the absolute path of the ability's program.
func (a ability) locate() (path string, err error) {
	for _, program := range a.programs {
		if path, err = exec.LookPath(program); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("cannot run %s: %w", strings.Join(a.programs, " or "), errors.Unwrap(err))
}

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
// a burst of plain ones, which it would slow.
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

// proofs returns the facts of the abilities that stand proved and are of some type, in the order of STARTD_SELF_TESTS.
func proofs[Facts any](s *startd) (all []Facts) {
	examiners, _ := s.panel.current()
	for _, e := range examiners {
		if proved := e.verdict.Load().proof; proved != nil {
			if facts, ok := proved.facts.(Facts); ok {
				all = append(all, facts)
			}
		}
	}
	return all
}

// doubt is for a run that may have failed through an ability's fault, and tests that at once. With an error, the fault is
// the machine's, which no longer advertises the ability. With none it is the job's, so no job can take an ability from others.
func (s *startd) doubt(ctx context.Context, name string) error {
	for {
		examiners, dismissed := s.panel.current()
		at := slices.IndexFunc(examiners, func(e *examiner) bool { return e.name == name })
		if at < 0 {
			return fmt.Errorf("this machine no longer offers %s", name)
		}
		answer := make(chan error, 1)
		for ask := examiners[at].doubts; dismissed != nil; {
			select {
			case ask <- answer:
				ask = nil
			case err := <-answer:
				return err
			case <-ctx.Done():
				return ctx.Err()
			case <-dismissed:
				dismissed = nil
			}
		}
	}
}

// awaitFirstTests is for a run that was matched without asking for an attribute, and so may have come before its test.
func (s *startd) awaitFirstTests(ctx context.Context, attribute string) {
	examiners, _ := s.panel.current()
	for _, e := range examiners {
		if !slices.Contains(e.promises, attribute) {
			continue
		}
		if e.verdict.Load().pending {
			_ = s.doubt(ctx, e.name) // the verdict has the answer
		}
		if e.verdict.Load().proof != nil {
			return
		}
	}
}

// keptAwayWithout reports whether the job would stay off this machine for as long as no self-test gives it an attribute.
func (r *run) keptAwayWithout(attribute string) bool {
	return r.earns(attribute) && job.Requires(r.Job, r.Slot, attribute)
}

// earns reports whether the machine has an attribute only by a self-test, and not from STARTD_ATTRS.
func (r *run) earns(attribute string) bool {
	_, pretended := r.link.tuned().ad.Text(attribute)
	return !pretended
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
