package macro

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// blanks is ASCII white space. Other bytes may be part of a character in an unknown encoding.
const blanks = " \t\r\n\f\v"

func trim(text string) string { return strings.Trim(text, blanks) }

// Lines is the unread part of a file.
type Lines struct {
	rest  string
	pos   source.Pos // of the last line read
	fixed bool       // every line is reported at pos, as those of a template are
}

// NewLines returns the lines of text, which came from the named file.
func NewLines(file, text string) *Lines {
	if !strings.Contains(text, "\n") { // its lines may end in a lone CR; elsewhere one is part of a value
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return &Lines{rest: text, pos: source.Pos{File: file}}
}

// Raw returns the next line as it stands, without its line end.
func (l *Lines) Raw() (line string, pos source.Pos, ok bool) {
	if l.rest == "" {
		return "", l.pos, false
	}
	line, l.rest, _ = strings.Cut(l.rest, "\n")
	if !l.fixed {
		l.pos.Line++
	}
	return strings.TrimSuffix(line, "\r"), l.pos, true
}

// Next returns the next logical line and where it starts: trimmed, with its
// continuations joined, and neither blank nor a comment.
func (l *Lines) Next() (line string, pos source.Pos, ok bool) {
	for {
		if line, pos, ok = l.uncommented(); !ok {
			return "", pos, false
		}
		if line = l.continued(line); line != "" {
			return line, pos, true
		}
	}
}

func (l *Lines) uncommented() (line string, pos source.Pos, ok bool) {
	for {
		line, pos, ok = l.Raw()
		if line = trim(line); !strings.HasPrefix(line, "#") {
			return line, pos, ok
		}
	}
}

// continued joins to line those that its trailing backslash asks for.
func (l *Lines) continued(line string) string {
	if !strings.HasSuffix(line, `\`) || namesWindowsDirectory(line) {
		return line
	}
	var joined strings.Builder
	// A line from the command line has no next one, so its backslash is part of the value.
	for strings.HasSuffix(line, `\`) && (!l.fixed || l.rest != "") {
		joined.WriteString(line[:len(line)-1])
		line, _, _ = l.uncommented() // which is empty at the end
	}
	joined.WriteString(line)
	return trim(joined.String())
}

// namesWindowsDirectory reports whether a line's final backslash ends a value such as U:\, \\host\share\ or
// $(LOCAL_DIR)\log\. One that follows a blank, a comma or another backslash continues the line all the same.
func namesWindowsDirectory(line string) bool {
	name, value, _ := strings.Cut(strings.TrimSuffix(line, `\`), "=")
	value = strings.TrimLeft(value, blanks)
	if !isName(trim(name)) || len(value) < 2 || strings.ContainsAny(value[len(value)-1:], blanks+`,;\`) {
		return false
	}
	letter := value[0] | ('a' - 'A')
	drive := 'a' <= letter && letter <= 'z' && (value[1:] == ":" || strings.HasPrefix(value[1:], `:\`))
	below := strings.HasPrefix(value, "$(") && strings.Contains(value, `)\`) && !strings.ContainsAny(value, blanks+`"`)
	return drive || below || strings.HasPrefix(value, `\\`)
}

// hereDocument returns the lines before the one that says @tag. They are logical lines, like any others.
func (l *Lines) hereDocument(tag string) (text string, closed bool) {
	var lines []string
	for {
		line, _, ok := l.Next()
		if !ok || line == "@"+tag {
			return strings.Join(lines, "\n"), ok
		}
		lines = append(lines, line)
	}
}

// Uncontinued returns a line, such as one from the command line, as a file must have it for a final backslash to be
// part of the value.
func Uncontinued(line string) string {
	if trimmed := strings.TrimRight(line, blanks); strings.HasSuffix(trimmed, `\`) {
		return trimmed + "$(nothing)"
	}
	return line
}
