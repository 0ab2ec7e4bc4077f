package submit

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A command is one row of the table.
type command struct {
	name      string // in lower case; a * makes the row a family of commands
	aliases   string // other spellings, which lose to the name
	attribute string // the main one that it sets, which is a spelling too
	notAlias  bool   // except where that would capture an everyday macro such as "out"
	kind      valueKind

	support   support
	except    string // the values that run whatever support says
	successor string // of a retired command

	only     string // the universe or the grid type where it applies
	required bool   // there
}

// A valueKind says how a command's value becomes its attribute.
type valueKind uint8

const (
	byRule valueKind = iota // it takes more than the row can say: see rules.go
	verbatim
	label // text, without the quotes that may surround it
	expression
	integer
	count // an integer that is not negative
	boolean
	signal
	nameList
	fileList
	localPath // made absolute
	logFile
	obsolete // it sets nothing
)

// support is what a real submit does with a command.
type support uint8

const (
	runs    support = iota
	ignored         // with a warning, since the jobs give the same results without it
	refused
	retired // refused in a dry run too
)

func (c *command) isFamily() bool { return strings.Contains(c.name, "*") }

// preference orders the spellings of a command that one file gives. The lowest wins.
func (c *command) preference(spelling string) int {
	if c == nil {
		return 0
	}
	spellings := strings.Fields(c.name + " " + c.aliases + " " + c.attribute)
	return slices.IndexFunc(spellings, func(s string) bool { return strings.EqualFold(s, spelling) })
}

type commandIndex struct {
	bySpelling map[string]*command
	families   []*command
}

var index = sync.OnceValue(func() commandIndex {
	index := commandIndex{bySpelling: make(map[string]*command, 2*len(commands))}
	for i := range commands {
		c := &commands[i]
		if c.isFamily() {
			index.families = append(index.families, c)
			continue
		}
		index.bySpelling[c.name] = c
		for alias := range strings.FieldsSeq(c.aliases) {
			index.bySpelling[strings.ToLower(alias)] = c
		}
		if c.attribute != "" && !c.notAlias {
			index.bySpelling[strings.ToLower(c.attribute)] = c
		}
	}
	return index
})

// findCommand returns the row for a name in lower case, or nil.
func findCommand(key string) *command {
	if c := index().bySpelling[key]; c != nil {
		return c
	}
	for _, c := range index().families {
		// Most keys are macros, and this turns them away far sooner than a pattern does.
		if stem, _, _ := strings.Cut(strings.TrimPrefix(c.name, "*"), "*"); !strings.Contains(key, stem) {
			continue
		}
		if ok, _ := path.Match(c.name, key); ok {
			return c
		}
	}
	return nil
}

// commandSetting returns the row whose attribute has the given name, or nil.
func commandSetting(attribute string) *command {
	for i := range commands {
		if len(commands[i].attribute) == len(attribute) && strings.EqualFold(commands[i].attribute, attribute) {
			return &commands[i]
		}
	}
	return nil
}

func commandNames(yield func(string) bool) {
	for i := range commands {
		if c := &commands[i]; !c.isFamily() && !yield(c.name) {
			return
		}
	}
}

// applyInput is the step of each command and custom attribute that a file gives.
func (b *builder) applyInput(in *input) {
	c := in.command
	switch {
	case c == nil:
		b.customAttribute(in)
	case !in.given() || c.only != "" && !b.isFor(c.only):
	case c.name == "request_*" && !isResource(in.name[len("request_"):]):
	default:
		if !b.admit(c, in.setting) || c.kind != byRule {
			b.used[in.key] = true
		}
		b.set(c.attribute, b.convert(c.kind, in.setting))
	}
}

func (b *builder) convert(kind valueKind, s setting) *classad.Expr {
	switch kind {
	case verbatim:
		return text(s.text)
	case label:
		return text(unquote(s.text))
	case expression:
		return b.expression(s)
	case integer:
		n, _ := b.integer(s)
		return number(n)
	case count:
		return number(b.integerFrom(s, 0))
	case boolean:
		return truth(b.boolean(s, false))
	case signal:
		return optional(b.signal(s))
	case nameList:
		return text(strings.Join(splitList(s.text), ","))
	case fileList:
		return text(strings.Join(splitFiles(s.text), ","))
	case logFile:
		b.checkLog(s)
		return text(job.ForNode(b.inJobDir(s.text), 0)) // a parallel job has one log
	case localPath:
		return text(b.inJobDir(s.text))
	default:
		return nil
	}
}

// admit refuses, or warns of, what no pool can run yet. It reports whether it had nothing to say.
func (b *builder) admit(c *command, s setting) bool {
	switch {
	case c.support == retired:
		b.fail(s, "the system behind this command has been retired", "use "+c.successor)
	case b.options.DryRun:
		return true
	case c.support == runs || isAmong(unquote(s.text), c.except):
		return true
	case c.support == ignored:
		b.warn(s, "this has no effect in Kuntur yet", "the jobs run without it")
	case c.isFamily() && misspelling(s.name) != "":
		b.fail(s, "there is no such command", "did you mean "+misspelling(s.name)+"?")
	case c.except == "" || isAmong(strings.Fields(c.except)[0], "true false 0 -1"):
		b.refuse(s, "this command", "remove it")
	default:
		b.refuse(s, quote(s.text), "remove it, or write "+strings.Fields(c.except)[0])
	}
	return false
}

// refuse fails a real submit that needs what no pool can run yet.
func (b *builder) refuse(s setting, what, remedy string) {
	if !b.options.DryRun {
		b.failed = true
		b.note(&b.refusals, s, source.Problem{Pos: s.pos, Remedy: remedy}, "Kuntur does not support "+what+" yet")
	}
}

// addRefusals reports what cannot run yet, except on lines that are wrong anyway.
func (b *builder) addRefusals() {
	mistakes := slices.Clone(b.problems)
	for _, refusal := range b.refusals {
		if refusal.Pos.Line == 0 || !slices.ContainsFunc(mistakes, func(p source.Problem) bool { return p.Pos == refusal.Pos && !p.Warning }) {
			b.problems.Append(refusal)
		}
	}
}

// misspelling returns the command that a name is close to, or "".
func misspelling(name string) string {
	nearest, _ := source.Nearest(name, commandNames)
	return nearest
}

// SetsAttribute reports whether some submit command sets an attribute, in any letter case.
func SetsAttribute(name string) bool { return commandSetting(name) != nil }

// AttributeOf returns the main attribute that a submit command sets, or "".
func AttributeOf(command string) string {
	if c := findCommand(strings.ToLower(command)); c != nil {
		return c.attribute
	}
	return ""
}
