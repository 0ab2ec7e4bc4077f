package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// A Tool is one of the query tools. They take the same flags, and HTCondor's differ in what those print.
type Tool uint8

const (
	// Queue prints whole ads as [classad.Writer] does.
	Queue Tool = iota
	// Status puts a blank line after each ad in XML, and has no ids for -af:j.
	Status
	// History puts one after the opening and closing tags too, prints JSON's brackets even with no ads,
	// and never holds rows back to line them up.
	History
)

// An Output is what the user asked a query tool to print.
type Output struct {
	Tool Tool // set it before parsing

	columns  []AdColumn
	style    Style
	volatile bool // an expression may read attributes that it does not name

	format     classad.Format // of whole ads, or Auto for none
	attributes []string

	Wide  bool // -wide was given
	Width int  // by -wide:N, or 0
}

// Flags returns the rows that fill in the output.
func (o *Output) Flags() []cli.Flag {
	whole := func(format classad.Format) func(cli.Use) error {
		return func(cli.Use) error { o.format = format; return nil }
	}
	return []cli.Flag{
		{
			Name: "af", Alias: "auto|format", Args: "EXPR...", Options: autoformatLetters, Set: o.addAutoformat,
			Help: "print values; j: job id, l: labels, h: headings, V: quoted, r: unevaluated, the rest: separators",
		},
		{Name: "f|ormat", Args: "FORMAT EXPR", Help: "print a value as printf would", Set: o.addFormat},
		{Name: "l|ong", Options: FormNames, Help: "print whole ads", Set: o.setLong},
		{Name: "x|ml", Help: "print whole ads in XML", Set: whole(classad.XML)},
		{Name: "js|on", Help: "print whole ads as a JSON array", Set: whole(classad.JSON)},
		{Name: "jsonl", Help: "print whole ads in JSON, one a line", Set: whole(classad.JSONLines)},
		{Name: "at|tributes", Args: "A,B", Help: "limit whole ads to these attributes", Set: func(use cli.Use) error {
			o.attributes = append(o.attributes, Names(use.Args[0])...)
			return nil
		}},
		{Name: "w|ide", Options: "WIDTH", Help: "do not cut lines to the terminal, or cut them to WIDTH", Set: o.setWide},
		{Name: "pr|int-format"},
	}
}

// FormNames lists what [ParseForm] accepts, for a flag's help.
const FormNames = "long|new|json|xml"

// ParseForm reads the name of a file format, as in -long:json. No name gives [classad.Auto].
func ParseForm(name string) (classad.Format, error) {
	switch strings.ToLower(name) {
	case "", "auto":
		return classad.Auto, nil
	case "long":
		return classad.Old, nil
	case "new":
		return classad.New, nil
	case "json":
		return classad.JSON, nil
	case "jsonl":
		return classad.JSONLines, nil
	case "xml":
		return classad.XML, nil
	}
	return 0, fmt.Errorf("%q is not one of the formats %s", name, FormNames)
}

func (o *Output) setLong(use cli.Use) error {
	format, err := ParseForm(use.Options)
	o.format = cmp.Or(format, o.format, classad.Old) // "-json -long" is JSON
	return err
}

func (o *Output) setWide(use cli.Use) (err error) {
	o.Wide, o.Width = use.Options == "", 0
	if !o.Wide {
		if o.Width, err = strconv.Atoi(use.Options); err != nil || o.Width < 2 {
			return fmt.Errorf("%q is not a width such as 120", use.Options)
		}
	}
	return nil
}

func (o *Output) addAutoformat(use cli.Use) error {
	letters := autoformat(use.Options)
	if err := letters.check(); err != nil {
		return err
	}
	letters.punctuate(&o.style)
	if o.Tool != Status {
		o.columns = append(o.columns, letters.idColumns()...)
	}
	for _, text := range use.Args {
		if err := o.addColumn(text, letters.column); err != nil {
			return err
		}
	}
	return nil
}

func (o *Output) addFormat(use cli.Use) error {
	format, err := parsePrintf(use.Args[0])
	if err != nil {
		return err
	}
	if format.verb == 0 {
		return o.addColumn("true", format.column) // scripts pass anything beside a literal, even nothing
	}
	return o.addColumn(use.Args[1], format.column)
}

func (o *Output) addColumn(text string, column func(operand) AdColumn) error {
	operand, err := parseOperand(text)
	if err != nil {
		return err
	}
	o.columns = append(o.columns, column(operand))
	o.volatile = o.volatile || operand.expr.Volatile()
	return nil
}

// Printer returns the printer that the user asked for, or nil for the tool's own table.
func (o *Output) Printer(out *bufio.Writer) Printer {
	style := o.style
	style.Stream, style.MaxWidth = o.Tool == History, o.Width
	table := NewTable(out, style, o.columns...)
	switch {
	case o.format != classad.Auto:
		attributes := slices.Concat(o.attributes, table.Needs())
		if o.Tool == Queue && len(o.columns) > 0 {
			attributes = append(attributes, "ClusterId", "ProcId")
		}
		return newAdPrinter(out, o.format, o.Tool, attributes)
	case len(o.columns) == 0:
		return nil
	case o.volatile:
		return unprojected{table}
	}
	return table
}

type unprojected struct{ Printer }

func (unprojected) Needs() []string { return nil }

// TerminalWidth returns the width of the terminal that a tool's own table should fit,
// or 0 if w is no terminal or the user has said how wide to print.
func (o *Output) TerminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || o.Wide || o.Width > 0 {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}

// NeedsWith returns the attributes that a printer needs, and some more.
func NeedsWith(p Printer, more ...string) []string {
	if needs := p.Needs(); needs != nil {
		return append(slices.Clip(needs), more...)
	}
	return nil
}
