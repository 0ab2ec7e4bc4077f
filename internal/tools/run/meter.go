package run

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/tools/progress"
)

const (
	frame = 100 * time.Millisecond
	// Off a terminal, progress is a line at most this often.
	linePause = 2 * time.Second
	// stalledAfter is how long nothing may run before it is worth asking why.
	stalledAfter = 2 * time.Second
	eraseLine    = "\r\x1b[K"
)

// A meter shows progress: one line that is redrawn on a terminal, and plain lines elsewhere.
type meter struct {
	out      io.Writer
	terminal *os.File // nil if out is not one
	total    int
	began    time.Time
	barOnly  bool // lines of progress would be mixed with the jobs' own

	screen sync.Mutex // held by whoever writes, if several may

	mu      sync.Mutex
	counts  job.Counts
	changed time.Time
	shown   string
	shownAt time.Time
}

func newMeter(out io.Writer, total int, began time.Time) *meter {
	m := &meter{out: out, terminal: progress.Terminal(out), total: total, began: began, changed: time.Now(), shownAt: time.Now()}
	m.counts[job.Idle] = total
	return m
}

// aside takes the bar away while something else is written. That reports whether it left a line open, which a bar would erase.
func (m *meter) aside(write func() (midLine bool)) {
	m.screen.Lock()
	defer m.screen.Unlock()
	if m.close(); write() && m.terminal != nil {
		fmt.Fprintln(m.out)
	}
}

func (m *meter) update(counts job.Counts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts, m.changed = counts, time.Now()
}

// animate draws until the context ends. When no count changes, it shows what explain has to say, once.
func (m *meter) animate(ctx context.Context, explain func(running bool) string) {
	var asked time.Time
	var said string
	for flow.Pause(ctx, frame) {
		m.mu.Lock()
		counts, changed := m.counts, m.changed
		m.mu.Unlock()
		if counts[job.Running]+counts[job.Idle] > 0 && time.Since(changed) > stalledAfter && changed != asked {
			asked = changed
			if why := explain(counts[job.Running] > 0); why != "" && why != said {
				said = why
				m.aside(func() bool { fmt.Fprintln(m.out, why); return false })
			}
		}
		m.screen.Lock()
		m.draw(counts)
		m.screen.Unlock()
	}
}

func (m *meter) draw(counts job.Counts) {
	done := m.total - counts.Total() + counts[job.Completed] + counts[job.Removed]
	m.show(done, progress.Text(done, m.total, []progress.Tally{
		{Count: counts[job.Running], Name: "running"}, {Count: counts[job.Idle], Name: "idle"}, {Count: counts[job.Held], Name: "held"},
	}))
}

func (m *meter) show(done int, text string) {
	switch {
	case m.terminal != nil:
		width, _, _ := term.GetSize(int(m.terminal.Fd()))
		text += "  " + time.Since(m.began).Truncate(time.Second).String()
		if text = bar(done, m.total, width, text); text != m.shown {
			fmt.Fprint(m.out, eraseLine+text)
		}
	case m.barOnly || text == m.shown || time.Since(m.shownAt) < linePause:
		return
	default:
		fmt.Fprintln(m.out, text)
	}
	m.shown, m.shownAt = text, time.Now()
}

// bar returns a line that fits a terminal's width, where 0 is unknown. One that wrapped could not be redrawn.
func bar(done, total, width int, text string) string {
	const longest, shortest = 30, 5
	if width == 0 {
		width = 80
	}
	cells := min(longest, width-len(text)-2)
	if cells < shortest {
		return text[:min(len(text), width-1)]
	}
	return progress.Bar(cells, done, total) + " " + text
}

// close clears the bar.
func (m *meter) close() {
	if m.terminal != nil && m.shown != "" {
		fmt.Fprint(m.out, eraseLine)
		m.shown = ""
	}
}
