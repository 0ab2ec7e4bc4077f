// Package doctor judges the health of a machine and its pool. Facts go in, and what is wrong comes out, each thing
// with what to do about it. It reads no file, socket or clock.
//
//	effect.go        settings that change nothing
//	expressions.go   policies that cannot mean what was meant; samples.go, the ads that they are tried on
//	routes.go        words in routes and transforms that lack their quotes
//	connections.go   daemons, and the way to them
//	credentials.go   certificates, tokens and clocks
//	machine.go       disks and cgroups
//	runtimes.go      Java and containers
//	flock.go         other pools
//	power.go         sleeping
package doctor

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Section is the outcome of one kind of check.
type Section struct {
	Name     string
	Summary  string // what was found, apart from the problems
	Skipped  bool   // nothing could be checked, and the summary says why
	Problems source.Problems
}

func (s *Section) fail(remedy, cause string, args ...any) {
	s.Problems.Add(source.Pos{}, fmt.Sprintf(cause, args...), remedy)
}

func (s *Section) warn(remedy, cause string, args ...any) {
	s.Problems.Warn(source.Pos{}, fmt.Sprintf(cause, args...), remedy)
}

func (s *Section) note(text string, args ...any) {
	if s.Summary != "" {
		s.Summary += "; "
	}
	s.Summary += fmt.Sprintf(text, args...)
}

func (s Section) skip(why string) Section {
	s.Skipped, s.Summary = true, why
	return s
}

// Verdict returns one word for the section.
func (s Section) Verdict() string {
	switch {
	case s.Problems.Err() != nil:
		return "FAIL"
	case len(s.Problems) > 0:
		return "warn"
	case s.Skipped:
		return "skip"
	}
	return "ok"
}
