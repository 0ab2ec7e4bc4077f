package source

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Problem is one thing wrong with a user's input.
type Problem struct {
	Pos     Pos
	Cause   string
	Remedy  string // may be empty
	Warning bool   // the input is still usable
}

func (p Problem) Error() string {
	var text strings.Builder
	if p.Pos.File != "" {
		fmt.Fprintf(&text, "%v: ", p.Pos)
	}
	if p.Warning {
		text.WriteString("warning: ")
	}
	text.WriteString(p.Cause)
	if p.Remedy != "" {
		text.WriteString("; " + p.Remedy)
	}
	return text.String()
}

// maxProblems keeps one mistake, repeated over a million jobs, from filling the screen and memory.
const maxProblems = 100

// Problems collects everything wrong with an input, so that one run reports it all.
type Problems []Problem

// Add records an error. A repeat of an earlier problem is dropped.
func (ps *Problems) Add(pos Pos, cause, remedy string) {
	ps.Append(Problem{Pos: pos, Cause: cause, Remedy: remedy})
}

// Warn records a problem that does not stop the input from being used.
func (ps *Problems) Warn(pos Pos, cause, remedy string) {
	ps.Append(Problem{Pos: pos, Cause: cause, Remedy: remedy, Warning: true})
}

// Append records p, unless it is a repeat or the list is full. The first error always fits.
func (ps *Problems) Append(p Problem) {
	full := len(*ps) >= maxProblems && (p.Warning || ps.Err() != nil)
	if !full && !slices.Contains(*ps, p) {
		*ps = append(*ps, p)
	}
}

// Report records an error, at pos unless it is a [Problem] with a place of its own. It ignores nil.
func (ps *Problems) Report(pos Pos, err error) {
	if err == nil {
		return
	}
	problem, ok := errors.AsType[Problem](err)
	if !ok {
		problem.Cause = err.Error()
	}
	if problem.Pos.File == "" {
		problem.Pos = pos
	}
	ps.Append(problem)
}

// Sort puts the problems in the order of their files and lines.
func (ps Problems) Sort() {
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line))
	})
}

// Err returns the list as an error, or nil if it holds only warnings.
func (ps Problems) Err() error {
	if slices.ContainsFunc(ps, func(p Problem) bool { return !p.Warning }) {
		return ps
	}
	return nil
}

// Error gives one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Nearest returns the candidate that word is most likely a misspelling of, ignoring letter case.
func Nearest(word string, candidates iter.Seq[string]) (nearest string, ok bool) {
	word = strings.ToLower(word)
	best := min(len(word)/4, 2) + 1 // one more than the most edits that still look like a slip
	for candidate := range candidates {
		if gap := len(candidate) - len(word); gap > best || -gap > best {
			continue
		}
		distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate))
		if distance == 2 && swapped(word, strings.ToLower(candidate)) {
			distance = 1
		}
		if distance < best || ok && distance == best && candidate < nearest {
			best, nearest, ok = distance, candidate, true
		}
	}
	return nearest, ok
}

// swapped reports whether two words differ only in the order of two neighbours, the commonest slip of all.
func swapped(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// Excerpt shortens a user's text for a message.
func Excerpt(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}
