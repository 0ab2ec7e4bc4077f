// Package report prints ads as the query tools do.
//
// A [Table] lays out rows under [Column] values, and the constructors in cells.go and jobs.go make the usual
// columns. An [Output] holds the flags by which a user replaces a tool's own table (-af, -format, -long and
// the like), and gives the [Printer] that they describe. A [Layout] is a print-format file: layoutparse.go
// reads one, layout.go makes its columns, and printas.go has the functions that it may name.
//
// Widths count bytes, as HTCondor's do, but no character is ever cut in half.
package report

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/kuntur-htc/kuntur/classad"
)

// A Printer takes ads one by one. Errors of the stream are left to whoever flushes it.
type Printer interface {
	// Needs names the attributes that it reads, or is nil for all.
	Needs() []string
	Add(*classad.Ad)
	// Close prints what was held back.
	Close() error
}

// Unknown, as a column's Missing, fills the column with question marks in brackets.
// Any other character in brackets does likewise.
const Unknown = "[?]"

// A Column says how to print one thing about each row.
type Column[Row any] struct {
	Heading  string
	Width    int
	Right    bool // align the cells to the right; headings are always on the left
	Grow     bool // widen to fit the heading and the cells
	Truncate bool // cut a cell that does not fit, rather than push the rest of its line aside
	Glued    bool // put no separator before it

	Label   string // printed before each cell, outside its width
	Trailer string // printed after the column, unless it is the last

	Needs []string // the attributes that Cell reads
	// Cell appends the text for a row. If it returns false, Missing is printed instead.
	Cell    func(dst []byte, row Row) ([]byte, bool)
	Missing string
	// Claim, if set, gives the width to grow to in place of the cell's length.
	Claim func(row Row) int
}

// An AdColumn is a column of a table that has a row for each ad.
type AdColumn = Column[*classad.Ad]

// A Style is the text around the cells of a table.
type Style struct {
	RowPrefix, Separator, RowSuffix string

	Title       string // printed before all else
	Headings    bool
	AfterHeader string
	Stream      bool // print each row at once, so that columns grow only from there on
	Trim        bool // drop the spaces at the end of a line
	MaxWidth    int  // of a line, or 0
}

// Plain returns the style of an ordinary table with headings.
func Plain() Style { return Style{Separator: " ", RowSuffix: "\n", Headings: true} }

// A Table prints rows in columns. With ads for rows, it is a [Printer].
type Table[Row any] struct {
	out     *bufio.Writer
	style   Style
	columns []Column[Row]
	begun   bool

	text  []byte // of the cells held back
	cells []cell
	line  []byte
}

type cell struct {
	length  int32
	missing bool
}

// NewTable returns a table, which takes the columns as its own. It holds rows back only if a column may grow.
func NewTable[Row any](out *bufio.Writer, style Style, columns ...Column[Row]) *Table[Row] {
	grows := false
	for i, c := range columns {
		if c.Grow {
			columns[i].Width, grows = max(c.Width, len(c.Heading)), true
		}
	}
	style.Stream = style.Stream || !grows
	return &Table[Row]{out: out, style: style, columns: columns}
}

// Needs names the attributes that the columns read.
func (t *Table[Row]) Needs() []string {
	needs := []string{}
	for _, c := range t.columns {
		needs = append(needs, c.Needs...)
	}
	return needs
}

// Add takes the next row.
func (t *Table[Row]) Add(row Row) {
	if t.style.Stream {
		t.begin()
	}
	for i := range t.columns {
		c := &t.columns[i]
		text, ok := c.Cell(t.text, row)
		if !ok {
			t.cells = append(t.cells, cell{missing: true})
			continue
		}
		length := len(text) - len(t.text)
		t.text, t.cells = text, append(t.cells, cell{length: int32(length)})
		if c.Claim != nil {
			length = c.Claim(row)
		}
		if c.Grow {
			c.Width = max(c.Width, length)
		}
	}
	if t.style.Stream {
		t.writeRows()
	}
}

// Close prints the rest of the table.
func (t *Table[Row]) Close() error {
	t.begin()
	t.writeRows()
	return nil
}

func (t *Table[Row]) begin() {
	if t.begun {
		return
	}
	t.begun = true
	fmt.Fprint(t.out, t.style.Title)
	if !t.style.Headings || len(t.columns) == 0 {
		return
	}
	for i := range t.columns {
		c := &t.columns[i]
		t.separate(i)
		t.line = appendPadded(t.line, []byte(c.Heading), c.Width, false)
	}
	t.endLine()
	fmt.Fprint(t.out, t.style.AfterHeader)
}

func (t *Table[Row]) writeRows() {
	text := t.text
	for cells := t.cells; len(cells) > 0; cells = cells[len(t.columns):] {
		for i := range t.columns {
			c := &t.columns[i]
			t.separate(i)
			content := text[:cells[i].length]
			text = text[len(content):]
			t.line = append(t.line, c.Label...)
			switch {
			case cells[i].missing:
				t.line = appendPadded(t.line, c.placeholder(), c.Width, false)
			case c.Truncate:
				t.line = appendPadded(t.line, cut(content, c.Width), c.Width, c.Right)
			default:
				t.line = appendPadded(t.line, content, c.Width, c.Right)
				if c.Grow { // a cell that passed its claim widens the rows below it
					c.Width = max(c.Width, len(content))
				}
			}
		}
		t.endLine()
	}
	t.text, t.cells = t.text[:0], t.cells[:0]
}

func (c *Column[Row]) placeholder() []byte {
	switch {
	case len(c.Missing) != len(Unknown) || c.Missing[0] != '[':
		return []byte(c.Missing)
	case c.Width < len(Unknown):
		return []byte(c.Missing[1:2])
	}
	return []byte("[" + strings.Repeat(c.Missing[1:2], c.Width-2) + "]")
}

func (t *Table[Row]) separate(column int) {
	if column == 0 {
		t.line = append(t.line[:0], t.style.RowPrefix...)
		return
	}
	t.line = append(t.line, t.columns[column-1].Trailer...)
	if !t.columns[column].Glued {
		t.line = append(t.line, t.style.Separator...)
	}
}

func (t *Table[Row]) endLine() {
	if t.style.Trim {
		t.line = bytes.TrimRight(t.line, " ")
	}
	if t.style.MaxWidth > 0 {
		t.line = cut(t.line, t.style.MaxWidth)
	}
	t.line = append(t.line, t.style.RowSuffix...)
	_, _ = t.out.Write(t.line) // the buffer keeps its error for Flush
}

func appendPadded(dst, text []byte, width int, right bool) []byte {
	if !right {
		dst = append(dst, text...)
	}
	for range width - len(text) {
		dst = append(dst, ' ')
	}
	if right {
		dst = append(dst, text...)
	}
	return dst
}

// cut returns at most width bytes of text.
func cut(text []byte, width int) []byte {
	if len(text) <= width {
		return text
	}
	for width > 0 && !utf8.RuneStart(text[width]) {
		width--
	}
	return text[:width]
}
