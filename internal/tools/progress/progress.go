// Package progress is what the commands that show progress share: a bar, its words, and text that fits a terminal.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Terminal returns nil unless what is written there can be redrawn.
func Terminal(out io.Writer) *os.File {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return file
	}
	return nil
}

// A Tally is a number of jobs, and the word for their state.
type Tally struct {
	Count int
	Name  string
}

// Text returns words such as "3/10 done, 2 running".
func Text(done, total int, others []Tally) string {
	return strings.Join(append([]string{fmt.Sprintf("%d/%d done", done, total)}, Words(others)...), ", ")
}

// Words spells the tallies that are not 0.
func Words(tallies []Tally) (words []string) {
	for _, tally := range tallies {
		if tally.Count > 0 {
			words = append(words, fmt.Sprint(tally.Count, " ", tally.Name))
		}
	}
	return words
}

// Split shares a bar's cells among counts. Each that is not 0 gets a cell if there are enough, so one failure in a million
// shows, and no bar is full before its time. With nothing to count, the last gets all.
func Split(cells int, counts ...int) []int {
	shares, total, present := make([]int, len(counts)), 0, 0
	for _, count := range counts {
		total, present = total+max(count, 0), present+min(max(count, 0), 1)
	}
	if total == 0 {
		shares[len(shares)-1] = cells
		return shares
	}
	least := 0
	if present <= cells {
		least, cells = 1, cells-present
	}
	sum, given := 0, 0
	for i, count := range counts {
		if count > 0 {
			sum += count
			upTo := int(float64(sum) / float64(total) * float64(cells))
			shares[i], given = least+upTo-given, upTo
		}
	}
	return shares
}

// The cells of a bar.
const (
	Full  = "█"
	Empty = "░"
)

// Bar returns one that has only those.
func Bar(cells, done, total int) string {
	shares := Split(cells, done, total-done)
	return strings.Repeat(Full, shares[0]) + strings.Repeat(Empty, shares[1])
}
