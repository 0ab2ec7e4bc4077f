package status

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// countedStates are the values of State, in the order of their columns. The last is an idle backfill slot.
var countedStates = [...]string{"Owner", "Claimed", "Unclaimed", "Matched", "Preempting", "Drained", "Backfill", "BackfillIdle"}

// A tally is one line of the totals.
type tally struct {
	slots        int
	states       [len(countedStates)]int
	mips, kflops int
	load         float64
}

// A summary is the lines under a table.
type summary interface {
	reads() []string
	add(*classad.Ad)
	print(out io.Writer, wide bool)
}

// totals counts slots by platform.
type totals struct {
	claimed   bool // show speed and load, not states
	compact   bool // a partitionable slot speaks for its children
	platform  *classad.Expr
	byLabel   map[string]*tally
	all       tally
	malformed int

	needs                               report.Attrs
	state, backfill, mips, kflops, load report.Attr
	family                              family
}

func newTotals(claimed, compact bool) *totals {
	t := &totals{claimed: claimed, compact: compact, byLabel: map[string]*tally{}, platform: classad.MustParse(`strcat(Arch, "/", OpSys)`)}
	if compact {
		t.platform, t.family = classad.MustParse(report.ShortPlatform), newFamily(&t.needs)
	}
	t.needs = append(t.needs, report.Mentions(t.platform)...)
	add := t.needs.Add
	t.state, t.backfill, t.mips, t.kflops, t.load = add("State"), add("BackfillSlot"), add("Mips"), add("KFlops"), add("LoadAvg")
	return t
}

func (t *totals) reads() []string { return t.needs }

func (t *totals) add(ad *classad.Ad) {
	label, ok := classad.Eval(t.platform, ad).AsString()
	if !ok {
		t.malformed++
		return
	}
	if t.byLabel[label] == nil {
		t.byLabel[label] = &tally{}
	}
	count := t.countStates
	if t.claimed {
		count = t.countSpeed
	}
	count(&t.all, ad)
	if !count(t.byLabel[label], ad) {
		t.malformed++
	}
}

func (t *totals) countSpeed(line *tally, ad *classad.Ad) (complete bool) {
	load, hasLoad := t.load.Value(ad).AsReal()
	line.slots++
	line.mips += t.mips.Int(ad)
	line.kflops += t.kflops.Int(ad)
	line.load += load
	return hasLoad && !t.mips.Value(ad).IsUndefined() && !t.kflops.Value(ad).IsUndefined()
}

func (t *totals) countStates(line *tally, ad *classad.Ad) (complete bool) {
	states := []string{t.state.Text(ad)}
	if t.compact {
		states, _ = t.family.members(ad)
	}
	for _, state := range states {
		if t.compact && state == "Unclaimed" && t.backfill.Value(ad).IsTrue() {
			state = "BackfillIdle"
		}
		column := slices.Index(countedStates[:], state)
		if column < 0 {
			return false
		}
		line.slots++
		line.states[column]++
	}
	return true
}

func (t *totals) print(out io.Writer, wide bool) {
	headings := " Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle"
	if t.claimed {
		headings = " Machines         MIPS       KFLOPS   AvgLoadAvg"
	}
	lines := map[string]string{}
	for label, line := range t.byLabel {
		lines[label] = t.format(line)
	}
	block{headings, lines, t.format(&t.all), t.malformed, false}.print(out, wide)
}

// A block is the text of a summary, without the margin that holds its labels.
type block struct {
	headings   string
	byLabel    map[string]string
	all        string
	malformed  int
	unlabelled bool // the one line of the block is a bare margin
}

func (b block) print(out io.Writer, wide bool) {
	labels := slices.Sorted(maps.Keys(b.byLabel))
	width := 14
	if wide {
		width = len("Total")
		for _, label := range labels {
			width = max(width, len(label))
		}
	}
	margin := strings.Repeat(" ", width)
	fmt.Fprintf(out, "\n%s%s\n\n", margin, b.headings)
	for _, label := range labels {
		fmt.Fprintf(out, "%*.*s%s\n", width, width, label, b.byLabel[label])
	}
	if labels != nil {
		fmt.Fprintln(out)
	} else if b.unlabelled {
		fmt.Fprintln(out, margin)
	}
	fmt.Fprintf(out, "%*s%s\n", width, "Total", b.all)
	if b.malformed > 0 {
		fmt.Fprintf(out, "\n%s(Omitted %d malformed ads in computed attribute totals)\n\n", margin, b.malformed)
	}
}

func (t *totals) format(line *tally) string {
	if t.claimed {
		return fmt.Sprintf("%9d %12d %12d   %.3f", line.slots, line.mips, line.kflops, line.load/float64(max(line.slots, 1)))
	}
	s := line.states
	return fmt.Sprintf(" %5d %5d %7d %9d %7d %10d %6d %8d %6d", line.slots, s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7])
}

// sums adds up some expressions over the ads that share a label.
type sums struct {
	label     *classad.Expr
	terms     []term
	byLabel   map[string][]int64
	all       []int64
	malformed int
}

// A term is a column of sums.
type term struct {
	heading string
	width   int
	expr    *classad.Expr
}

func sumOf(heading, expr string) term { return term{heading, len(heading), classad.MustParse(expr)} }

func newSums(label string, terms ...term) *sums {
	return &sums{label: classad.MustParse(label), terms: terms, byLabel: map[string][]int64{}, all: make([]int64, len(terms))}
}

func (s *sums) reads() []string {
	names := report.Mentions(s.label)
	for _, t := range s.terms {
		names = append(names, report.Mentions(t.expr)...)
	}
	return names
}

func (s *sums) add(ad *classad.Ad) {
	label, complete := classad.Eval(s.label, ad).AsString()
	if complete {
		if s.byLabel[label] == nil {
			s.byLabel[label] = make([]int64, len(s.terms))
		}
		for i, t := range s.terms {
			n, ok := classad.Eval(t.expr, ad).AsInt()
			s.byLabel[label][i] += n
			s.all[i] += n
			complete = complete && ok
		}
	}
	if !complete {
		s.malformed++
	}
}

func (s *sums) print(out io.Writer, wide bool) {
	format := func(line []int64) (text string) {
		for i, t := range s.terms {
			text += fmt.Sprintf(" %*d", t.width, line[i])
		}
		return text
	}
	b := block{byLabel: map[string]string{}, all: format(s.all), malformed: s.malformed}
	for _, t := range s.terms {
		if len(t.heading) <= t.width { // a longer one takes the blank before it
			b.headings += " "
		}
		b.headings += t.heading
	}
	for label, line := range s.byLabel {
		b.byLabel[label] = format(line)
	}
	if _, only := s.label.Constant(); only {
		b.byLabel, b.unlabelled = nil, true
	}
	b.print(out, wide)
}
