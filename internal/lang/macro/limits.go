package macro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

const (
	// maxReferences bounds an expansion whose references multiply while its result stays short.
	maxReferences = MaxSize
	// maxWork bounds the bytes written, counting those that a function reads and then drops.
	maxWork = 8 * MaxSize
	// maxChain bounds definitions that refer to one another in a row, and so the stack.
	maxChain = 250_000
	// smallExpansion is how many references are followed before results are remembered.
	smallExpansion = 32
)

func write[T string | []byte](e *expansion, out []byte, text T) ([]byte, error) {
	if len(out)+len(text) > MaxSize {
		return nil, e.tooLarge("is longer than the limit of 16 MiB")
	}
	return append(out, text...), e.charge(len(text))
}

// charge counts bytes written, or handed to a function.
func (e *expansion) charge(bytes int) error {
	if e.work += bytes; e.work > maxWork {
		return e.tooLarge(fmt.Sprintf("handles more text than the limit of %d MiB", maxWork>>20))
	}
	return nil
}

// count charges for references followed.
func (e *expansion) count(references int) error {
	if e.references += references; e.references > maxReferences {
		return e.tooLarge("has more references than fit the limit of 16 MiB")
	}
	if e.table.Pulse != nil {
		return e.table.Pulse()
	}
	return nil
}

// problem blames the innermost definition that has a place.
func (e *expansion) problem(cause, remedy string) error {
	for _, d := range slices.Backward(e.chain) {
		if d.Pos.File != "" {
			return source.Problem{Pos: d.Pos, Cause: cause, Remedy: remedy}
		}
	}
	return source.Problem{Pos: e.pos, Cause: cause, Remedy: remedy}
}

// tooLarge reports a limit, unless a cycle is what reached it.
func (e *expansion) tooLarge(how string) error {
	if err := e.cycle(); err != nil {
		return err
	}
	what := "the expanded text "
	if len(e.chain) > 0 {
		e.chain = e.chain[:1]
		what = "the expansion of " + e.chain[0].Name + " "
	}
	return e.problem(what+how, "look for macros that repeat one another")
}

// cycle reports the first definition that the chain holds twice, if any.
func (e *expansion) cycle() error {
	first := make(map[*Definition]int)
	for end, d := range e.chain {
		start, seen := first[d]
		if !seen {
			first[d] = end
			continue
		}
		var names []string
		for _, link := range e.chain[start : end+1] {
			names = append(names, link.Name)
		}
		if len(names) > 12 {
			names = slices.Replace(names, 6, len(names)-5, "...")
		}
		e.chain = e.chain[:end+1]
		return e.problem("macros refer to each other in a cycle: "+strings.Join(names, " -> "), "give one of them a value of its own")
	}
	return nil
}

func excerpt(text string) string { return source.Excerpt(text, 60) }
