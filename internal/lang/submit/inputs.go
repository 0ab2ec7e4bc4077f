package submit

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/macro"
)

// An input is a command or a custom attribute that the file gives.
type input struct {
	setting
	command *command
	names   []string // its spellings in the file, the one that wins first
	key     string   // the spelling in force, in lower case
	macro   *macro.Definition
	readers []*step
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
