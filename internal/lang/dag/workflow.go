package dag

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/words"
)

// outermost reports whether a command about the whole DAG counts where it stands, and warns if not.
func (s *scope) outermost(c *command) bool {
	if c.end(); s.spliced && c.problem == nil {
		s.problems.Warn(c.pos, strings.Fields(c.usage)[0]+" has no effect in a splice", "")
	}
	return !s.spliced && c.problem == nil
}

// firstOfItsKind is outermost for a command of which only the first counts.
func (s *scope) firstOfItsKind(c *command, taken bool) bool {
	counts := s.outermost(c)
	if counts && taken {
		s.problems.Warn(c.pos, "only the first "+strings.Fields(c.usage)[0]+" counts", "")
	}
	return counts && !taken
}

func (s *scope) config(c *command) {
	file := filepath.Clean(Within(s.dir, c.path("the file")))
	if !s.outermost(c) {
		return
	}
	if s.Config != "" && s.Config != file {
		c.fail("merge them", "a DAG has only one configuration file, and that is %s", s.Config)
	}
	s.Config = file
}

func (s *scope) env(c *command) {
	var get, set []string
	switch {
	case c.takes("GET") && c.more():
		get = strings.FieldsFunc(c.rest, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
	case c.takes("SET") && c.more():
		var err error
		if set, err = SplitEnv(c.rest); err != nil {
			c.misused("%v", err)
		}
	default:
		c.misused("GET or SET, and the variables, are missing")
	}
	if c.rest = ""; s.outermost(c) {
		s.GetEnv, s.SetEnv = append(s.GetEnv, get...), append(s.SetEnv, set...)
	}
}

// SplitEnv reads NAME=VALUE;NAME=VALUE, or the same with | before each, or the quoted form of a submit file.
func SplitEnv(text string) (entries []string, err error) {
	if inner, quoted := strings.CutPrefix(text, `"`); quoted {
		entries, err = words.SplitEnvironment(strings.ReplaceAll(strings.TrimSuffix(inner, `"`), `""`, `"`))
	} else {
		entries = words.SplitEnv(text)
		for i := range entries {
			entries[i] = strings.TrimSpace(entries[i])
		}
	}
	for _, entry := range entries {
		err = cmp.Or(err, words.CheckEntry(entry))
	}
	return entries, err
}

func (s *scope) jobAttribute(c *command) {
	name, value, _ := strings.Cut(c.rest, "=")
	name, value, c.rest = strings.TrimSpace(name), strings.TrimSpace(value), ""
	if !job.IsName(name) || value == "" {
		c.misused("the attribute or its value is missing")
	} else if _, err := classad.ParseOld(value); err != nil && !strings.Contains(value, "$(") {
		c.fail("put a string between double quotes", "the value of %s: %v", name, err)
	}
	if s.outermost(c) {
		s.Attributes = append(s.Attributes, [2]string{name, value})
	}
}

func (s *scope) reject(c *command) {
	c.fail("", "this DAG is marked with REJECT, so it is not to be run")
}

func (s *scope) dot(c *command) {
	dot := &Dot{File: Within(s.dir, c.path("the file"))}
	for c.more() {
		switch {
		case c.takes("UPDATE"):
			dot.Update = true
		case c.takes("DONT-UPDATE"):
			dot.Update = false
		case c.takes("OVERWRITE"):
			dot.Numbered = false
		case c.takes("DONT-OVERWRITE"):
			dot.Numbered = true
		case c.takes("INCLUDE"):
			dot.Header = Within(s.dir, c.path("the header's file"))
		default:
			c.end()
		}
	}
	if s.firstOfItsKind(c, s.Dot != nil) {
		s.Dot = dot
	}
}

func (s *scope) statusFile(c *command) {
	const usualSeconds = 60
	status := &StatusFile{File: Within(s.dir, c.path("the file")), Seconds: usualSeconds}
	for c.more() {
		switch {
		case c.takes("ALWAYS-UPDATE"):
			status.Always = true
		case c.rest[0] >= '0' && c.rest[0] <= '9':
			status.Seconds = c.number("the time", 0)
		default:
			c.end()
		}
	}
	if s.firstOfItsKind(c, s.StatusFile != nil) {
		s.StatusFile = status
	}
}

func (s *scope) jobStates(c *command) {
	if file := Within(s.dir, c.path("the file")); s.firstOfItsKind(c, s.JobStates != "") {
		s.JobStates = file
	}
}
