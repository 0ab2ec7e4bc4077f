package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/tools/progress"
)

// A style says which parts a picture has, and how they look.
type style struct {
	table, rowBars, totalBar, summary, updatedAt bool
	percentages, color                           bool
	heading                                      string    // of the names
	cells                                        [5]string // of a bar: done, failed or removed, held, running, the rest
	// decay, if not nil, is how long a row stays once it is over.
	decay *time.Duration
}

// The terminal's own colours, which suit its background.
const bold, faint, red, green, yellow, cyan = "1", "2", "31", "32", "33", "36"

func (st style) paint(color, text string) string {
	if !st.color || color == "" || strings.TrimSpace(text) == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[m"
}

func (st style) bar(c counts, cells int) string {
	var bar strings.Builder
	shares := progress.Split(cells, c.Done, c.Failed+c.Removed, c.Held, c.Running, c.ahead()-c.Running)
	for i, color := range []string{green, red, yellow, cyan, faint} {
		bar.WriteString(st.paint(color, strings.Repeat(st.cells[i], shares[i])))
	}
	return bar.String()
}

// A canvas is a size, and the time at which it is drawn on.
type canvas struct {
	width, height int
	now           time.Time
	hint          string // how to leave
}

// draw returns lines that fit the canvas. It formats only the rows that do.
func (st style) draw(s scene, on canvas) []string {
	foot := st.foot(s, on)
	if !st.table || len(foot) >= on.height {
		return foot[:min(len(foot), on.height)]
	}
	rows := s.Rows
	if st.decay != nil {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.over() && on.now.Sub(r.Finished) >= *st.decay })
	}
	room := on.height - len(foot) - 1 // less the heading
	if len(rows) == 0 || room < 1 {
		return foot
	}
	if len(foot) > 0 && room > 2 {
		foot, room = slices.Insert(foot, 0, ""), room-1
	}
	return append(st.body(rows, on, int(on.now.Sub(s.At).Seconds()), room), foot...)
}

func (st style) foot(s scene, on canvas) (lines []string) {
	const longestBar = 80
	all, _ := s.sum()
	if s.Trouble != "" {
		for _, line := range progress.Wrap(plain(s.Trouble), on.width, 2) {
			lines = append(lines, st.paint(red, line))
		}
	}
	if st.totalBar && len(s.Rows) > 0 && on.height > 3 {
		lines = append(lines, st.bar(all, min(on.width, longestBar)))
	}
	if st.summary {
		lines = append(lines, progress.Wrap(st.summarize(all), on.width, 2)...)
	}
	if st.updatedAt {
		lines = append(lines, st.paint(faint, progress.Cut("Updated at "+s.At.Format(time.DateTime)+on.hint, on.width)))
	}
	return lines
}

func (st style) summarize(all counts) string {
	tallies := append([]progress.Tally{{Count: all.Done, Name: "completed"}}, all.others()...)
	words := progress.Words(tallies)
	if st.percentages {
		words = nil
		for _, tally := range tallies {
			words = append(words, fmt.Sprintf("%d%% %s", 100*tally.Count/max(all.Total, 1), tally.Name))
		}
	}
	return strings.TrimSuffix("Total: "+phrase.Count(all.Total, "job")+"; "+strings.Join(words, ", "), "; ")
}

// choose returns, in their order, the rows most worth seeing: those in trouble, then the busy, then the latest.
func choose(rows []row, most int) []row {
	if len(rows) <= most {
		return rows
	}
	const ranks = 4
	var ranked [ranks][]int
	for i, r := range slices.Backward(rows) {
		rank := 2
		switch {
		case r.over():
			rank = 3
		case r.troubled():
			rank = 0
		case r.Running > 0:
			rank = 1
		}
		if len(ranked[rank]) < most {
			ranked[rank] = append(ranked[rank], i)
		}
	}
	var chosen []row
	for _, i := range slices.Sorted(slices.Values(slices.Concat(ranked[:]...)[:most])) {
		chosen = append(chosen, rows[i])
	}
	return chosen
}

// body returns a heading and at most so many more lines. The rows are some seconds old.
func (st style) body(all []row, on canvas, age, room int) []string {
	const noteLines, indent = 3, "  "
	rows, more := all, ""
	if len(all) > room {
		// Some room is kept for causes, since a screen full of held jobs should say why.
		rows = choose(all, max(room-1-room/4, 1))
		if len(rows) < room {
			more, room = fmt.Sprintf("… and %d more", len(all)-len(rows)), room-1
		}
	}
	table := st.fit(rows, on.width, age)
	lines, spare := []string{table.line(st, -1)}, room-len(rows)
	for i, r := range rows {
		lines = append(lines, table.line(st, i))
		for _, note := range [][2]string{{r.Cause, yellow}, {r.Remedy, faint}} {
			if note[0] == "" || spare == 0 || on.width <= 2*len(indent) {
				continue
			}
			for _, line := range progress.Wrap(plain(note[0]), on.width-len(indent), min(spare, noteLines)) {
				lines, spare = append(lines, indent+st.paint(note[1], line)), spare-1
			}
		}
	}
	if more != "" {
		lines = append(lines, st.paint(faint, progress.Cut(more, on.width)))
	}
	return lines
}

type column struct {
	heading, color string
	worth          int // the least is the first to go from a narrow terminal
	left           bool
	texts          []string
	width          int
}

type table struct {
	rows    []row
	columns []column // the names first
	bar     int
}

const gap = "  "

func (st style) columns(rows []row, age int) (columns []column) {
	add := func(c column, always bool, text func(row) string) {
		c.width = len(c.heading)
		for _, r := range rows {
			cell := text(r)
			c.texts, c.width, always = append(c.texts, cell), max(c.width, progress.Width(cell)), always || cell != ""
		}
		if always {
			columns = append(columns, c)
		}
	}
	count := func(heading, color string, worth int, always bool, of func(row) int) {
		add(column{heading: heading, color: color, worth: worth}, always, func(r row) string {
			if of(r) == 0 {
				return ""
			}
			return strconv.Itoa(of(r))
		})
	}
	add(column{heading: st.heading, worth: 11, left: true}, true, func(r row) string { return plain(r.Name) })
	if slices.ContainsFunc(rows, func(r row) bool { return r.Owner != rows[0].Owner }) {
		add(column{heading: "OWNER", worth: 3, left: true}, true, func(r row) string { return progress.Cut(plain(r.Owner), 14) })
	}
	count("DONE", green, 10, true, func(r row) int { return r.Done })
	count("FAILED", red, 8, false, func(r row) int { return r.Failed })
	count("REMOVED", red, 2, false, func(r row) int { return r.Removed })
	count("RUN", cyan, 6, true, func(r row) int { return r.Running })
	count("IDLE", "", 4, true, func(r row) int { return r.Idle })
	count("HELD", yellow, 7, false, func(r row) int { return r.Held })
	count("TOTAL", "", 9, true, func(r row) int { return r.Total })
	add(column{heading: "RATE", worth: 1}, false, func(r row) string { return rate(r.perSecond) })
	add(column{heading: "LEFT", worth: 5}, false, func(r row) string {
		if r.LeftSeconds == 0 {
			return ""
		}
		return span(max(r.LeftSeconds-age, 1))
	})
	return columns
}

// fit gives up, in turn, the ends of long names, the bar, and the columns that say least.
func (st style) fit(rows []row, width, age int) table {
	const shortName, fairName, shortBar, longBar = 10, 24, 8, 40
	t := table{rows: rows, columns: st.columns(rows, age)}
	name := t.columns[0].width
	free := func() int { // for the names and the bar
		room := width
		for _, c := range t.columns[1:] {
			room -= len(gap) + c.width
		}
		return room
	}
	for free() < min(name, shortName) && len(t.columns) > 1 {
		least := slices.MinFunc(t.columns, func(a, b column) int { return cmp.Compare(a.worth, b.worth) }).worth
		t.columns = slices.DeleteFunc(t.columns, func(c column) bool { return c.worth == least })
	}
	if room := free() - len(gap); st.rowBars && room-min(name, fairName) >= shortBar {
		t.bar = min(max(room-name, shortBar), longBar)
		name = min(name, room-t.bar)
	}
	t.columns[0].width = min(name, free())
	return t
}

// line returns a row, or for -1 the heading.
func (t table) line(st style, at int) string {
	var cells []string
	for _, c := range t.columns {
		text, color := c.heading, bold
		if at >= 0 {
			if text, color = c.texts[at], c.color; text == "" {
				text, color = "-", faint
			}
		}
		text = progress.Cut(text, c.width)
		if padding := strings.Repeat(" ", c.width-progress.Width(text)); c.left {
			cells = append(cells, st.paint(color, text)+padding)
		} else {
			cells = append(cells, padding+st.paint(color, text))
		}
	}
	if at >= 0 && t.bar > 0 {
		cells = append(cells, st.bar(t.rows[at].counts, t.bar))
	}
	return strings.TrimRight(strings.Join(cells, gap), " ")
}
