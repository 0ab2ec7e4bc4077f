package dag

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

// lines is the unread part of a file.
type lines struct {
	pos  source.Pos // of the line read last
	rest string
}

// linesOf takes a carriage return alone for a line's end too, or a file that starts with a comment would be all comment.
func linesOf(file, text string) *lines {
	return &lines{source.Pos{File: file}, strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")}
}

func (l *lines) raw() (line string, ok bool) {
	if l.rest == "" {
		return "", false
	}
	l.pos.Line++
	line, l.rest, _ = strings.Cut(l.rest, "\n")
	return strings.TrimSpace(line), true
}

// next returns the next line that is neither blank nor a comment, with those that continue it.
func (l *lines) next() (_ command, ok bool) {
	var c command
	var joined []string
	for line, ok := l.raw(); ok; line, ok = l.raw() {
		if line == "" || line[0] == '#' {
			continue
		}
		if joined == nil {
			c.pos = l.pos
		}
		before, continues := strings.CutSuffix(line, `\`)
		if continues && endsInWindowsDirectory(before) {
			before, continues = line, false
		}
		if c.rest = before; !continues && joined == nil {
			return c, true
		}
		if joined = append(joined, before); !continues {
			break
		}
	}
	c.rest = strings.TrimSpace(strings.Join(joined, " "))
	return c, c.rest != ""
}

// endsInWindowsDirectory reports whether a backslash after some text would be the last of a path such as U:\ or
// \\host\share\, and so not ask for another line.
func endsInWindowsDirectory(text string) bool {
	word := text[strings.LastIndexAny(text, " \t")+1:]
	drive := paths.Drive(word)
	return drive != "" && (word == drive || word[2] == '\\') || strings.HasPrefix(word, `\\`)
}

// block returns the lines up to one that starts with end, and what follows that on its line.
func (l *lines) block(end string) (text, after string, ok bool) {
	all := l.rest
	for {
		read := len(all) - len(l.rest)
		line, ok := l.raw()
		if after, found := strings.CutPrefix(line, end); !ok || found && (after == "" || isBlank(after[0])) {
			return all[:read], strings.TrimSpace(after), ok
		}
	}
}

// A command is one line, of which words are taken from the front. The first mistake in it is kept.
type command struct {
	pos     source.Pos
	rest    string
	usage   string // how it should look
	problem *source.Problem
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func (c *command) fail(remedy, format string, args ...any) {
	if c.problem == nil {
		c.problem = &source.Problem{Pos: c.pos, Cause: fmt.Sprintf(format, args...), Remedy: remedy}
	}
}

func (c *command) misused(format string, args ...any) { c.fail("write "+c.usage, format, args...) }

func (c *command) more() bool { return c.rest != "" && c.problem == nil }

func (c *command) peek() string {
	for i := range len(c.rest) {
		if isBlank(c.rest[i]) {
			return c.rest[:i]
		}
	}
	return c.rest
}

func (c *command) skip(bytes int) {
	for c.rest = c.rest[bytes:]; c.rest != "" && isBlank(c.rest[0]); {
		c.rest = c.rest[1:]
	}
}

func (c *command) word(what string) string {
	word := c.peek()
	if c.skip(len(word)); word == "" {
		c.misused("%s is missing", what)
	}
	return word
}

// takes passes over a keyword, if that comes next.
func (c *command) takes(keyword string) bool {
	found := strings.EqualFold(c.peek(), keyword)
	if found {
		c.skip(len(keyword))
	}
	return found
}

// path is a word that may hold blanks, within quotes.
func (c *command) path(what string) string {
	if c.rest == "" || c.rest[0] != '"' && c.rest[0] != '\'' {
		return c.word(what)
	}
	path, _, closed := strings.Cut(c.rest[1:], c.rest[:1])
	if !closed || path == "" {
		c.misused("%s is empty, or lacks its closing quote", what)
		return ""
	}
	c.skip(len(path) + 2)
	return path
}

func (c *command) number(what string, least int) int {
	word := c.word(what)
	n, err := strconv.ParseInt(word, 10, 32)
	if err != nil {
		c.misused("%s is %.40q, which is not a whole number of up to 32 bits", what, word)
	} else if int(n) < least {
		c.misused("%s must be at least %d", what, least)
	}
	return int(n)
}

func (c *command) end() {
	if strings.HasPrefix(c.rest, "#") {
		c.fail("give it a line of its own", "a comment cannot follow a command")
	} else if c.more() {
		c.misused("%.40q is not expected here", c.peek())
	}
}
