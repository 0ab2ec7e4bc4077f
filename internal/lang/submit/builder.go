package submit

import (
	"maps"
	"slices"
	"strings"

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

// An input is a command or a custom attribute that the file gives.
type input struct {
	setting
	command *command
	names   []string // its spellings in the file, the one that wins first
	key     string   // the spelling in force, in lower case
	macro   *macro.Definition
	readers []*step
}

// A cell is one attribute. Of its three sources, a custom attribute beats a command, which beats the site.
type cell struct {
	name                    string
	custom, commanded, site *classad.Expr
	current, shared         *classad.Expr // as of the last finished step; as of the cluster's first job
	writer                  *step
	readers                 []*step
}

// private starts the name of a cell that passes a result between rules, and stays out of the ad.
const private = "?"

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

// declare notes that the file gives a name, which matters if it is a command or a custom attribute.
func (b *builder) declare(name string) {
	key := strings.ToLower(name)
	id, c := key, findCommand(key)
	own := &step{phase: rowPhase}
	switch {
	case strings.HasPrefix(key, "my."):
		c, own.phase = nil, customPhase
	case c == nil:
		return
	case !c.isFamily():
		id = c.name
	}
	in := b.inputs[id]
	if in == nil {
		in = &input{command: c, readers: []*step{own}}
		own.run = func(b *builder) { b.applyInput(in) }
		b.inputs[id], b.given = in, append(b.given, in)
		b.touchAll()
	}
	if !slices.ContainsFunc(in.names, func(known string) bool { return strings.EqualFold(known, name) }) {
		in.names = append(in.names, name)
		slices.SortFunc(in.names, func(x, y string) int { return c.preference(x) - c.preference(y) })
	}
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

// bind finds the queue variable or the definition behind an input, for a new statement.
func (b *builder) bind(in *input) {
	before := in.key
	in.key, in.macro = "", nil
	for _, name := range in.names {
		key := strings.ToLower(name)
		if slices.Contains(b.variables, key) {
			in.name, in.key, in.macro, in.pos = name, key, nil, b.statement.pos
			break
		}
		if d, ok := b.table.Lookup(key); ok {
			if in.name, in.key, in.macro, in.pos = name, key, d, d.Pos; d.Raw() != "" {
				break
			}
			b.used[key] = true // clearing a command is a use of it
		}
	}
	if in.key != before {
		b.mark(in.readers...)
	}
	b.trace.Live, b.trace.Random = false, false
	if b.expand(in, &b.trace); b.trace.Live || b.trace.Random {
		b.varying = append(b.varying, in)
	}
}

func (b *builder) expand(in *input, trace *macro.Trace) {
	var text string
	var err error
	switch b.bytes -= len(in.text); {
	case b.bytes > macro.MaxSize:
	case in.macro != nil:
		text, err = b.table.ExpandDefinition(in.macro, trace)
	case in.key != "":
		text, err = b.table.Value(in.key, trace)
	}
	b.report(in.pos, err)
	text = trim(text)
	if b.bytes += len(text); b.bytes > macro.MaxSize && text != "" {
		b.fail(in.setting, "it makes the job's ad larger than the limit of 16 MiB", "pass large values in files")
	}
	if in.broken = err != nil; text != in.text {
		in.text = text
		b.mark(in.readers...)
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

func (c *cell) value() *classad.Expr {
	switch {
	case c.custom != nil:
		return c.custom
	case c.commanded != nil:
		return c.commanded
	}
	return c.site
}

// publish passes a cell's new value on to its readers and to the job's own ad.
func (b *builder) publish(c *cell) {
	value := c.value()
	if same(value, c.current) {
		return
	}
	c.current = value
	b.mark(c.readers...)
	switch {
	case b.proc == 0 || strings.HasPrefix(c.name, private):
	case same(value, c.shared):
		b.own.Delete(c.name)
	case value == nil:
		b.own.SetValue(c.name, classad.Undefined())
	default:
		b.own.Set(c.name, value)
	}
}

func same(x, y *classad.Expr) bool {
	if x == y || x == nil || y == nil {
		return x == y
	}
	u, _ := x.Constant()
	v, _ := y.Constant()
	switch {
	case u.Kind() != v.Kind():
		return false
	case u.Kind() == classad.StringKind:
		s, _ := u.AsString()
		t, _ := v.AsString()
		return s == t
	case u.Kind() == classad.IntKind || u.Kind() == classad.BoolKind:
		i, _ := u.AsInt()
		j, _ := v.AsInt()
		return i == j
	}
	return x.String() == y.String()
}

// share makes the current job the first of a cluster, and returns its ad.
func (b *builder) share() *classad.Ad {
	ad := classad.NewAd()
	for _, c := range b.ordered {
		if c.shared = c.current; c.shared != nil && !strings.HasPrefix(c.name, private) {
			ad.Set(c.name, c.shared)
		}
	}
	b.own = classad.NewAd()
	return ad
}

func (b *builder) cell(name string) *cell {
	c := b.cells[name]
	if c == nil {
		key := strings.ToLower(name)
		if c = b.cells[key]; c == nil {
			c = &cell{name: name}
			b.cells[key], b.ordered = c, append(b.ordered, c)
		}
		b.cells[name] = c
	}
	return c
}

// subscribe adds the running step to a list of readers.
func (b *builder) subscribe(readers *[]*step) {
	if !slices.Contains(*readers, b.running) {
		*readers = append(*readers, b.running)
	}
}

// get returns the value of a command, which is empty if the file does not give it.
func (b *builder) get(command string) setting {
	in := b.inputs[command]
	if in == nil {
		return setting{name: command, pos: b.statement.pos}
	}
	b.subscribe(&in.readers)
	if !b.used[in.key] {
		b.used[in.key] = true
	}
	return in.setting
}

// family returns the given commands that belong to a row such as "ec2_tag_*".
func (b *builder) family(pattern string) (members []setting) {
	for _, in := range b.given {
		if in.command != nil && in.command.name == pattern {
			if s := b.get(strings.ToLower(in.names[0])); s.given() {
				members = append(members, s)
			}
		}
	}
	return members
}

// attribute returns the job's expression for a name so far, or nil.
func (b *builder) attribute(name string) *classad.Expr {
	c := b.cell(name)
	b.subscribe(&c.readers)
	return c.value()
}

// set gives an attribute the value that a command asks for. A nil one leaves it out.
func (b *builder) set(name string, e *classad.Expr) {
	if e == nil {
		return
	}
	c := b.cell(name)
	c.commanded, c.writer = e, b.running
	b.running.wrote, b.touched = append(b.running.wrote, c), append(b.touched, c)
}

// setDefault is set, unless the attribute has a value already.
func (b *builder) setDefault(name string, e *classad.Expr) {
	if c := b.cell(name); c.site == nil && (c.commanded == nil || c.writer != b.running) {
		b.set(name, e)
	}
}
