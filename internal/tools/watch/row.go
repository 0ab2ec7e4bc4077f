package watch

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/tools/progress"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// counts are jobs by how they stand. For a DAG, the first three are nodes.
type counts struct {
	Total   int `json:"total"`
	Done    int `json:"done"`
	Failed  int `json:"failed"`
	Removed int `json:"removed"`
	Idle    int `json:"idle"`
	Running int `json:"running"`
	Held    int `json:"held"`
}

func (c *counts) add(more counts) {
	*c = counts{
		c.Total + more.Total, c.Done + more.Done, c.Failed + more.Failed, c.Removed + more.Removed,
		c.Idle + more.Idle, c.Running + more.Running, c.Held + more.Held,
	}
}

func (c counts) ended() int  { return c.Done + c.Failed }
func (c counts) active() int { return c.Idle + c.Running + c.Held }
func (c counts) ahead() int  { return max(c.Total-c.ended()-c.Removed-c.Held, 0) }

func (c counts) others() []progress.Tally {
	return []progress.Tally{
		{Count: c.Failed, Name: "failed"}, {Count: c.Removed, Name: "removed"},
		{Count: c.Running, Name: "running"}, {Count: c.Idle, Name: "idle"}, {Count: c.Held, Name: "held"},
	}
}

// A row is a batch, a cluster or a log. Its JSON has the names of the API's Batch.
type row struct {
	ID    int    `json:"id"` // its first cluster
	Name  string `json:"name"`
	Owner string `json:"owner,omitempty"`
	DAG   bool   `json:"dag"`
	counts
	Finished    time.Time `json:"finished_at,omitzero"`
	LeftSeconds int       `json:"left_seconds,omitempty"`
	Cause       string    `json:"cause,omitempty"` // why jobs are held, or why none starts
	Remedy      string    `json:"remedy,omitempty"`

	perSecond float64
}

func (r row) over() bool { return !r.Finished.IsZero() }

func (r row) troubled() bool { return r.Held+r.Failed > 0 || r.Cause != "" }

// line says all of a row, for a file or a pipe.
func (r row) line() string {
	text := plain(r.Name) + ": " + progress.Text(r.Done, r.Total, r.others())
	if r.LeftSeconds > 0 {
		text += ", about " + span(r.LeftSeconds) + " left"
	}
	return text
}

// A scene is all that is watched, at one moment. It is not changed once it has been shown.
type scene struct {
	At   time.Time `json:"updated_at"`
	Rows []row     `json:"batches"` // the oldest first
	// Trouble is why the rows may be out of date.
	Trouble string `json:"trouble,omitempty"`
}

// sum returns the counts of all the rows, and how many of those are not over.
func (s scene) sum() (all counts, open int) {
	for _, r := range s.Rows {
		all.add(r.counts)
		if !r.over() {
			open++
		}
	}
	return all, open
}

// A speedometer tells a row's rate from its latest changes.
type speedometer []reading

type reading struct {
	at    time.Time
	ended int
}

// note returns how many end in a second, or 0 if there is no telling yet.
func (s *speedometer) note(now time.Time, ended int) float64 {
	const kept, fewest = 32, 3
	if len(*s) == 0 || ended != (*s)[len(*s)-1].ended {
		*s = append((*s)[max(len(*s)-kept, 0):], reading{now, ended})
	}
	if len(*s) < fewest {
		return 0
	}
	from := (*s)[1] // the first may be when the watch began, and not when a job ended
	return max(float64(ended-from.ended)/max(now.Sub(from.at).Seconds(), 0.1), 0)
}

// plain makes a user's text fit to print.
func plain(text string) string { return strings.ReplaceAll(why.Printable(text), "\t", " ") }

// span writes an estimate, with no more digits than it deserves.
func span(seconds int) string {
	switch {
	case seconds < 100:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 100*60:
		return fmt.Sprintf("%dm", (seconds+30)/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%dh", (seconds+1800)/3600)
	}
	return fmt.Sprintf("%dd", (seconds+43200)/86400)
}

func rate(perSecond float64) string {
	switch {
	case perSecond <= 0:
		return ""
	case perSecond >= 2:
		return fmt.Sprintf("%.0f/s", perSecond)
	case perSecond*60 >= 2:
		return fmt.Sprintf("%.0f/m", perSecond*60)
	}
	return fmt.Sprintf("%g/h", math.Round(perSecond*36000)/10)
}
