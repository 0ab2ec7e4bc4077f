// Package phrase words the counts and lists in messages.
package phrase

import (
	"fmt"
	"strings"
)

// Count returns a number with its noun, such as "1 job" or "2 jobs".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List joins the first few items, and counts the others.
func List(items []string) string {
	const most = 6
	switch last := len(items) - 1; {
	case last >= most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most-1], ", "), last+2-most)
	case last > 0:
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
