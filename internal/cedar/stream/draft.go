package stream

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// A Draft is an ad that arrives one attribute at a time. Of two with one name, the later counts. The zero value is empty.
type Draft struct {
	lines  [][2]string
	places map[string]int
}

// Set takes a name that is valid, and an expression as [FromOld] gives it.
func (d *Draft) Set(name, text string) {
	key := strings.ToLower(name)
	if at, again := d.places[key]; again {
		d.lines[at][1] = text
		return
	}
	if d.places == nil {
		d.places = map[string]int{}
	}
	d.places[key], d.lines = len(d.lines), append(d.lines, [2]string{name, text})
}

// Packed returns the ad so far.
func (d *Draft) Packed() job.Packed {
	var ad job.Changes
	for _, line := range d.lines {
		ad.Raw(line[0], line[1])
	}
	return ad.Packed()
}

// Reset empties the draft, and keeps its memory.
func (d *Draft) Reset() {
	clear(d.places)
	d.lines = d.lines[:0]
}
