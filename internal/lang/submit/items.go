package submit

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// ReadText returns a description, or a file of items, decoded by its byte-order mark.
func ReadText(from io.Reader) (string, error) {
	text, err := source.ReadText(from)
	if err != nil {
		return "", errors.New(reason(err))
	}
	return text, nil
}

// ReadFile is [ReadText] for a file, named from the host's working directory.
func (h *Host) ReadFile(name string) (text string, err error) {
	file, err := h.Files.Open(resolve(h.Dir, name))
	if err == nil {
		defer file.Close()
		text, err = ReadText(file)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %s", name, reason(err))
	}
	return text, nil
}

// items returns all the items of a statement, before its slice. An inline list is taken from rest.
func (p *parser) items(q queueSyntax, rest *macro.Lines) (items []string, err error) {
	lines := []string{q.operand}
	switch {
	case q.operand[0] == '(':
		lines, err = inlineLines(q.operand[1:], rest)
	case q.keyword == "from" && p.host.sealed:
		err = fmt.Errorf("queue from: %w", macro.ErrSealed)
	case q.keyword == "from":
		var text string
		text, err = p.itemText(q.operand)
		lines = splitRows(text)
	}
	if err != nil || q.keyword == "from" {
		return lines, err
	}
	for _, line := range lines {
		items = append(items, splitList(line)...)
	}
	if q.keyword == "matching" && p.host.sealed {
		return nil, fmt.Errorf("queue matching: %w", macro.ErrSealed)
	} else if q.keyword == "matching" {
		items = p.host.matching(items, q.kind)
	}
	return items, nil
}

// splitRows returns the rows of a file, but for blank ones, which a spreadsheet saves as commas alone.
func splitRows(text string) (rows []string) {
	for row := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.Trim(row, separators) != "" {
			rows = append(rows, trim(row))
		}
	}
	return rows
}

// inlineLines returns the lines of a list whose parenthesis has just opened.
func inlineLines(first string, rest *macro.Lines) ([]string, error) {
	first, closed := strings.CutSuffix(first, ")")
	lines := splitAt(first, "\n")
	for !closed {
		line, _, ok := rest.Next()
		switch {
		case !ok:
			return nil, source.Problem{Cause: "the list of items never ends", Remedy: "close it with ) on a line of its own"}
		case line[0] == ')':
			if after := trim(line[1:]); after != "" && after[0] != '#' {
				return nil, fmt.Errorf("unexpected %s after the list of items", quote(after))
			}
			closed = true
		default:
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// itemText returns the contents of a file, of standard input, or of a command's output.
func (p *parser) itemText(name string) (string, error) {
	if command, piped := strings.CutSuffix(name, "|"); piped {
		if command = trim(command); strings.Count(command, `"`) == 2 && !strings.Contains(command, `" `) {
			command = unquote(command) // the whole line may be quoted, as arguments are
		}
		return p.reader.CommandOutput(command)
	}
	if name != "-" {
		return p.host.ReadFile(unquote(name))
	}
	if p.host.Stdin == nil {
		return "", source.Problem{Cause: "standard input has been read already", Remedy: "put the items in a file"}
	}
	text, err := ReadText(p.host.Stdin)
	if p.host.Stdin = nil; err != nil {
		return "", fmt.Errorf("cannot read standard input: %w", err)
	}
	return text, nil
}
