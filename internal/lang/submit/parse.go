package submit

import (
	"context"
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Description is a parsed submit file. It holds the items of its queue statements,
// so generating its jobs runs no command and reads no input again.
type Description struct {
	file       string
	host       Host
	options    Options
	statements []statement
	problems   source.Problems
	used       map[string]bool // the macros that conditions, includes and queue statements looked up
	factory    bool
}

// A statement is one queue statement, with the definitions made since the one before.
type statement struct {
	pos         source.Pos
	definitions []definition
	newCluster  bool
	count       int // jobs for each item
	variables   []string
	items       []string
	separator   string
	slice       slice
}

type definition struct {
	name, value string
	pos         source.Pos
}

// commandLine is the place of whatever Options supplies.
func commandLine() source.Pos { return source.Pos{File: "command line"} }

type parser struct {
	*Description
	reader     macro.Reader
	assigned   []*macro.Definition // since the last queue statement
	executable string              // that of the current cluster
	jobs       int64
	sawQueue   bool
}

// Parse reads the text of a submit file. The name is empty for standard input.
// Its error is [source.Problems], with all that is wrong with the jobs as well.
func Parse(ctx context.Context, file, text string, host Host, options Options) (*Description, error) {
	p := &parser{Description: &Description{file: file, host: host, options: options, used: map[string]bool{}}}
	p.reader = macro.Reader{
		Table:      newScope(p.Description, p.used).table,
		Attributes: true,
		Statement:  p.statement,
		Template:   p.template,
		Assigned:   p.assign,
		Dir:        host.Dir,
		Environ:    host.Environ,
		Context:    ctx,
	}
	for _, line := range options.Before {
		p.reader.ReadAt(commandLine(), line)
	}
	p.reader.Read(p.whole().File, text)
	p.finish()
	if p.problems = p.reader.Problems; p.problems.Err() != nil {
		_, err := p.Generate(ctx, nil)
		return nil, err
	}
	return p.Description, nil
}

// Factory reports whether the description asks for late materialization.
func (d *Description) Factory() bool { return d.factory }

// whole is the place of the file as a whole.
func (d *Description) whole() source.Pos {
	if d.file == "" {
		return source.Pos{File: "standard input"}
	}
	return source.Pos{File: d.file}
}

func (p *parser) assign(d *macro.Definition) {
	if strings.EqualFold(d.Name, "queue") {
		p.sawQueue = true
		p.reader.Problems.Add(d.Pos, "queue is a statement, and takes no =", "write queue "+d.Raw())
		return
	}
	p.assigned = append(p.assigned, d)
}

func (p *parser) template(category, name string) (string, error) {
	if !strings.EqualFold(category, "template") {
		return "", source.Problem{Cause: "a submit file cannot use " + category, Remedy: "write use template : NAME"}
	}
	known := strings.Join(splitList(p.host.Knob("SUBMIT_TEMPLATE_NAMES")), " ")
	if !isAmong(name, known) {
		return "", source.Problem{Cause: "there is no template " + name, Remedy: "SUBMIT_TEMPLATE_NAMES in the configuration lists " + quote(known)}
	}
	return p.host.RawKnob("SUBMIT_TEMPLATE_" + name), nil
}

func (p *parser) statement(line string, pos source.Pos, rest *macro.Lines) (known bool) {
	arguments, ok := cutPrefixFold(line, "queue")
	if !ok || arguments != "" && !strings.ContainsRune(blanks, rune(arguments[0])) {
		return false
	}
	p.sawQueue = true
	if p.options.Queue != "" && pos != commandLine() {
		p.reader.Problems.Add(pos, "the file has a queue statement, and so does the command line", "remove one of them")
	}
	p.reader.Statement = nil // an appended line cannot queue
	for _, appended := range p.options.Append {
		p.reader.ReadAt(commandLine(), appended)
	}
	p.reader.Statement = p.statement
	s, err := p.queue(arguments, pos, rest)
	if err != nil {
		p.reader.Report(pos, err)
		s = statement{} // its definitions still count
	}
	s.pos = pos
	p.add(s)
	return true
}

func (p *parser) queue(arguments string, pos source.Pos, rest *macro.Lines) (statement, error) {
	arguments, err := p.reader.Table.Expand(arguments, pos)
	if err != nil {
		return statement{}, err
	}
	q, err := parseQueue(arguments)
	if err != nil {
		if strings.HasSuffix(arguments, "(") {
			_, _ = inlineLines("", rest) // or each item would be reported too
		}
		return statement{}, source.Problem{Cause: "queue: " + err.Error(), Remedy: "write queue [COUNT] [NAMES in LIST | from FILE | matching PATTERNS]"}
	}
	s := statement{count: int(min(q.count, job.MaxPerSubmit+1)), variables: q.variables, items: []string{""}, slice: q.slice}
	if q.keyword == "" {
		if p.options.Items != nil {
			err = p.options.Items.fill(&s)
		}
		return s, err
	}
	if s.items, err = p.items(q, rest); err != nil {
		return statement{}, err
	}
	if q.table != nil {
		var names []string
		if names, s.items = q.table.cutHeader(s.items); names != nil {
			s.variables = names
		}
		s.separator = q.table.separator
	}
	if q.keyword == "from" && len(s.items) > 0 {
		p.checkFirstRow(s.items[0], q.table, len(s.variables), pos)
	}
	if s.variables == nil {
		s.variables = []string{"Item"}
	}
	return s, nil
}

// checkFirstRow warns of what spreadsheets save, and a queue statement reads otherwise. The table may be nil.
func (p *parser) checkFirstRow(row string, table *tableFormat, variables int, pos source.Pos) {
	const noHeader = "the first row is taken for an item, since "
	switch warn := p.reader.Problems.Warn; {
	case table == nil:
		if variables > 1 && strings.Contains(row, ";") && !strings.ContainsAny(row, separators) {
			warn(pos, "semicolons do not separate the fields of a row", "write from table(sep=;,noheader) if they should")
		}
	case !table.header || variables > 0:
	case strings.Contains(row, `"`) && namesIn(strings.ReplaceAll(row, `"`, ""), table.separator) != nil:
		warn(pos, noHeader+"its names are in quotes", "save the table without quotes")
	case namesIn(strings.ReplaceAll(row, `"`, ""), ";") != nil:
		warn(pos, noHeader+"semicolons do not separate its names", "write from table(sep=;)")
	}
}

// add closes a statement, and checks the limits before any job is made.
func (p *parser) add(s statement) {
	for _, d := range p.assigned {
		if latest, _ := p.reader.Table.Lookup(d.Name); latest == d {
			s.definitions = append(s.definitions, definition{d.Name, d.Raw(), d.Pos})
		}
	}
	p.assigned = p.assigned[:0]
	p.factory = p.factory || p.raw("max_idle") != "" || p.raw("max_materialize") != ""

	_, _, rows := s.slice.over(len(s.items))
	if jobs := int64(rows) * int64(s.count); jobs > 0 {
		if p.factory && p.jobs > 0 {
			p.reader.Problems.Add(s.pos, "max_idle and max_materialize allow only one queue statement", "merge them into one, with a list of items")
		}
		executable := p.raw("executable")
		s.newCluster = p.jobs == 0 || executable != p.executable
		if s.newCluster && p.jobs > 0 && p.options.SingleCluster {
			p.reader.Problems.Add(s.pos, "a new executable starts a second cluster, which -single-cluster forbids", "")
		}
		p.executable = executable
		p.count(jobs, s.pos)
	}
	p.statements = append(p.statements, s)
}

func (p *parser) raw(name string) string {
	if d, ok := p.reader.Table.Lookup(name); ok {
		return d.Raw()
	}
	return ""
}

func (p *parser) count(jobs int64, pos source.Pos) {
	before := p.jobs
	p.jobs += jobs
	check := func(limit int, name string) {
		if limit > 0 && before <= int64(limit) && p.jobs > int64(limit) {
			p.reader.Problems.Add(pos, fmt.Sprintf("this makes more jobs than %s of %d", name, limit), "submit them in parts")
		}
	}
	check(job.MaxPerSubmit, "the limit")
	check(p.options.MaxJobs, "the -maxjobs limit")
}

// finish supplies the queue statement of a file that has none, and explains one that queues nothing.
func (p *parser) finish() {
	problems := &p.reader.Problems
	if !p.sawQueue && p.options.Queue != "" {
		p.reader.ReadAt(commandLine(), p.options.Queue)
	}
	switch {
	case problems.Err() != nil:
	case !p.sawQueue:
		problems.Append(source.Problem{Pos: p.whole(), Cause: "there is no queue statement", Remedy: "end the file with one", Warning: p.options.DryRun})
		p.statement("queue", p.whole(), nil)
	case p.jobs == 0:
		problems.Warn(p.statements[0].pos, "no jobs are queued, since the count is 0 or there are no items", "")
	case len(p.assigned) > 0:
		problems.Warn(p.assigned[0].Pos, p.assigned[0].Name+" has no effect after the last queue statement", "move it up")
	}
}
