package startd

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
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
