package submit

import (
	"maps"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A builder keeps the ad of the current job up to date, as a spreadsheet does. Steps read inputs
// (commands) and cells (attributes), and write cells. A step runs again only when something that it
// read has changed. It may read only cells that it or an earlier phase writes.
type builder struct {
	*scope
	sink      Sink
	statement *statement
	entering  bool // no job of the statement has been built yet

	inputs  map[string]*input // by the command's name, or the key of a custom attribute
	given   []*input          // the same, in order
	varying []*input          // those that may change from one job of the statement to the next
	bytes   int               // of all their texts
	trace   macro.Trace

	cells   map[string]*cell // by every spelling met so far
	ordered []*cell
	touched []*cell     // by the running step
	own     *classad.Ad // the cells that differ from the cluster's

	rules   []step
	pending [][]*step // by phase
	running *step

	problems source.Problems
	refusals source.Problems
	repeats  map[source.Problem]int
	failed   bool
	checked  int // jobs since the first error

	clusterLimit    int
	siteSkipsChecks bool

	sizes    memo[fileSize]
	dirs     memo[error]
	writable memo[error]
	sawLog   bool
	programs memo[programKind]
	composed memo[*classad.Expr]
	imports  memo[[]string]
}

type step struct {
	phase int
	run   func(*builder)
	dirty bool
	wrote []*cell
}

func newBuilder(d *Description, sink Sink) *builder {
	b := &builder{
		scope: newScope(d, maps.Clone(d.used)), sink: sink,
		inputs: map[string]*input{}, cells: make(map[string]*cell, 256), own: classad.NewAd(),
		problems: slices.Clone(d.problems), repeats: map[source.Problem]int{}, failed: d.problems.Err() != nil,
		sizes: memo[fileSize]{}, dirs: memo[error]{}, writable: memo[error]{}, programs: memo[programKind]{},
		composed: memo[*classad.Expr]{}, imports: memo[[]string]{},
	}
	limit, _ := b.integer(b.knob("SUBMIT_MAX_PROCS_IN_CLUSTER", "0"))
	b.clusterLimit, b.siteSkipsChecks = int(limit), b.knobIsTrue("SUBMIT_SKIP_FILECHECKS", true)
	b.rules = orderedRules()
	b.pending = make([][]*step, b.rules[len(b.rules)-1].phase+1)
	return b
}

// touchAll makes every rule run again, since none of them has read what did not exist.
func (b *builder) touchAll() {
	for i := range b.rules {
		b.mark(&b.rules[i])
	}
}

func (b *builder) mark(steps ...*step) {
	for _, s := range steps {
		if !s.dirty && s != b.running {
			s.dirty = true
			b.pending[s.phase] = append(b.pending[s.phase], s)
		}
	}
}

// build brings the cells up to date for the current job.
func (b *builder) build() {
	if b.entering {
		b.entering, b.varying = false, b.varying[:0]
		for _, in := range b.given {
			b.bind(in)
		}
	} else {
		for _, in := range b.varying {
			b.expand(in, nil)
		}
	}
	for phase, steps := range b.pending {
		for _, s := range steps {
			b.run(s)
		}
		b.pending[phase] = steps[:0]
	}
}

func (b *builder) run(s *step) {
	b.running, b.touched = s, append(b.touched[:0], s.wrote...)
	for _, c := range s.wrote {
		if c.writer == s {
			c.commanded = nil
		}
	}
	s.dirty, s.wrote = false, s.wrote[:0]
	s.run(b)
	for _, c := range b.touched {
		b.publish(c)
	}
	b.running = nil
}

// subscribe adds the running step to a list of readers.
func (b *builder) subscribe(readers *[]*step) {
	if !slices.Contains(*readers, b.running) {
		*readers = append(*readers, b.running)
	}
}
