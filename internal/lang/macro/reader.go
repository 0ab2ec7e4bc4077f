package macro

import (
	"context"
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A Reader reads statements into a table. It goes on after a mistake, to find the others.
type Reader struct {
	Table *Table
	// Attributes makes "+Name = value" define MY.Name, as it does in a submit file.
	Attributes bool
	// Statement, if set, is offered each line that the shared language has no meaning for, unexpanded,
	// and reports whether it knew it. It may take the lines that follow from rest.
	Statement func(line string, pos source.Pos, rest *Lines) (known bool)
	// Template, if set, returns the text that "use category : name" stands for. Given no name,
	// it says by its error whether the category exists. The reader fills in the arguments: $(1), $(2:default), $(1?), $(2+), $(0) and $(0#).
	Template func(category, name string) (string, error)
	// Assigned, if set, hears of each definition as it is made.
	Assigned func(*Definition)
	// Dir is where included files and commands are looked for. Empty stands for the working directory.
	Dir string
	// Environ is the environment of included commands. Nil stands for that of the process.
	Environ []string
	// Context, if set, ends included commands early.
	Context context.Context

	// Problems holds the errors and warnings so far. Hooks may add to it.
	Problems source.Problems
	// Sources names the files and commands read so far, in order.
	Sources []string

	open     []string // the sources being read, outermost first
	includes int
	stopped  bool
}

// Read takes in text, which came from the named file.
func (r *Reader) Read(file, text string) {
	r.Sources = append(r.Sources, file)
	r.read(file, NewLines(file, text))
}

// ReadAt takes in text that has no lines of its own, such as an argument. It is all reported at pos.
func (r *Reader) ReadAt(pos source.Pos, text string) {
	r.read(pos.File, &Lines{rest: text, pos: pos, fixed: true})
}

// Stop makes the reader ignore all further text.
func (r *Reader) Stop() { r.stopped = true }

// Report adds an error to Problems, at pos unless it has a place of its own. It ignores nil.
func (r *Reader) Report(pos source.Pos, err error) { r.Problems.Report(pos, err) }

func (r *Reader) read(name string, lines *Lines) {
	if before, _, binary := strings.Cut(lines.rest, "\x00"); binary {
		pos := source.Pos{File: lines.pos.File, Line: strings.Count(before, "\n") + 1}
		r.Problems.Add(pos, "this is not text: it holds a NUL byte", "save the file as UTF-8")
		return
	}
	r.open = append(r.open, name)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	var ifs conditionals
	for !r.stopped {
		line, pos, ok := lines.Next()
		if !ok {
			for _, unclosed := range ifs {
				r.Problems.Add(unclosed.pos, "this if has no endif", "add one in the same file")
			}
			return
		}
		r.Report(pos, r.statement(line, pos, lines, &ifs))
	}
}

func (r *Reader) statement(line string, pos source.Pos, lines *Lines, ifs *conditionals) error {
	word, rest := cutWord(line)
	if strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "@=") {
		value, err := assignedValue(rest, lines)
		if err != nil || ifs.skipping() {
			return err
		}
		return r.assign(word, value, pos)
	}
	switch keyword := strings.ToLower(word); keyword {
	case "else":
		if next, condition := cutWord(rest); strings.EqualFold(next, "if") {
			keyword, rest = "elif", condition
		}
		fallthrough
	case "if", "elif", "endif":
		return ifs.step(keyword, rest, pos, r.condition)
	}
	if ifs.skipping() {
		return nil
	}
	if options, operand, ok := cutColon(rest); ok {
		switch keyword := strings.ToLower(strings.TrimPrefix(word, "@")); {
		case keyword == "include":
			return r.include(options, operand, pos)
		case keyword == "use":
			return r.use(options, operand, pos)
		case keyword == "error" || keyword == "warning":
			return r.announce(keyword, operand, pos)
		case options == "" && !r.Attributes:
			return r.assign(word, operand, pos) // how Condor 6 wrote policy expressions
		}
	}
	if r.Statement != nil && r.Statement(line, pos, lines) || line[0] == '[' {
		return nil
	}
	return malformed(line)
}

func malformed(line string) error {
	word, rest := cutWord(line)
	remedy := "write NAME = value, or start the line with # to make it a comment"
	switch keyword := strings.ToLower(word); {
	case strings.HasPrefix(rest, "+="):
		remedy = fmt.Sprintf("to add to a value, write %[1]s = $(%[1]s) MORE", excerpt(word))
	case keyword == "include":
		remedy = "write include : FILE"
	case keyword == "use":
		remedy = "write use CATEGORY : TEMPLATE"
	}
	return source.Problem{Cause: fmt.Sprintf("cannot understand %q", excerpt(line)), Remedy: remedy}
}

// cutWord cuts a line before the first blank or operator that is outside a reference.
func cutWord(line string) (word, rest string) {
	depth := 0
	for i := range len(line) {
		switch b := line[i]; {
		case b == '(' && (depth > 0 || strings.HasSuffix(strings.TrimRight(line[:i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"), "$")):
			depth++
		case b == ')' && depth > 0:
			depth--
		case depth == 0 && (strings.IndexByte(blanks+"=:", b) >= 0 || b == '@' && i > 0):
			return line[:i], trim(line[i:])
		}
	}
	return line, ""
}

// cutColon cuts at the colon of a directive, which is not that of a default or of a Windows drive.
func cutColon(text string) (before, after string, found bool) {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			depth--
		case ':':
			drive := i >= 2 && text[i-2] == ' ' && strings.HasPrefix(text[i+1:], `\`)
			if depth == 0 && !drive {
				return trim(text[:i]), trim(text[i+1:]), true
			}
		}
	}
	return text, "", false
}

// assignedValue returns the value that follows "=", or the here-document that "@=tag" opens.
func assignedValue(rest string, lines *Lines) (string, error) {
	tag, isDocument := strings.CutPrefix(rest, "@=")
	if !isDocument {
		return trim(rest[1:]), nil
	}
	tag = trim(tag)
	value, closed := lines.hereDocument(tag)
	if !closed {
		return "", source.Problem{Cause: "this multi-line value never ends", Remedy: "close it with a line that says @" + excerpt(tag)}
	}
	return value, nil
}

func (r *Reader) assign(name, value string, pos source.Pos) error {
	name, err := r.Table.Expand(name, pos)
	if err != nil {
		return err
	}
	if attribute, ok := strings.CutPrefix(name, "+"); ok && r.Attributes && attribute != "" {
		name = "MY." + attribute
	}
	if name == "" || !isName(name) {
		return source.Problem{Cause: fmt.Sprintf("%q is not a valid name", excerpt(name)), Remedy: "use ASCII letters, digits, _ and ."}
	}
	if err := r.Table.Define(name, value, pos); err != nil {
		return err
	}
	if r.Assigned != nil {
		r.Assigned(r.Table.definitions[strings.ToLower(name)])
	}
	return nil
}

// announce obeys "error : message" and "warning : message".
func (r *Reader) announce(keyword, message string, pos source.Pos) error {
	message, err := r.Table.Expand(message, pos)
	if err != nil {
		return err
	}
	if keyword == "warning" {
		return source.Problem{Cause: message, Warning: true}
	}
	r.Stop()
	return source.Problem{Cause: "error: " + message}
}
