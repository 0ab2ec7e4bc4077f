package job

import (
	"iter"
	"strings"
)

// NamesIn yields the first hundred names of a list that commas or blanks separate. A schedd goes through such a
// list of a user's for each event, while others wait.
func NamesIn(list string) iter.Seq[string] {
	const most, longest = 100, 8 << 10
	return func(yield func(string) bool) {
		count := 0
		for name := range strings.FieldsFuncSeq(list[:min(len(list), longest)], func(r rune) bool { return r == ',' || r <= ' ' }) {
			if count++; count > most || !yield(name) {
				return
			}
		}
	}
}
