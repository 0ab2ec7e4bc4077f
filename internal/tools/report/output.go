package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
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

	// These are for the tool to set before it asks for the printer.
	Title      string // above the table of a print-format file
	Cumulative bool   // a job's run time includes its earlier runs

	layout    *Layout
	noDefault bool        // -pr ! was given
	target    *classad.Ad // filled in by [Output.SetTarget], which may come after the columns

	columns  []AdColumn
	appended []AdColumn // by -aaf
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
			Help: "print values; j: job id, l: labels, h: headings, V: quoted, r: unevaluated, T: duration, Y: date, the rest: separators",
		},
		{Name: "aaf", Args: "EXPR...", Options: appendedLetters, Help: "add columns to the table", Set: o.addAppended},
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
		{Name: "pr|int-format", Args: "FILE", Help: `lay the table out as this file says; "!" ignores the configured one`, Set: o.setLayout},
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
	if err := letters.check(autoformatLetters); err != nil {
		return err
	}
	letters.punctuate(&o.style)
	if o.Tool != Status {
		o.columns = append(o.columns, letters.idColumns()...)
	}
	for _, text := range use.Args {
		if err := o.addColumn(&o.columns, text, letters.column); err != nil {
			return err
		}
	}
	return nil
}

func (o *Output) addAppended(use cli.Use) error {
	letters := autoformat(use.Options)
	if err := letters.check(appendedLetters); err != nil {
		return err
	}
	for _, text := range use.Args {
		if err := o.addColumn(&o.appended, text, (letters + "h").column); err != nil {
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
		return o.addColumn(&o.columns, "true", format.column) // scripts pass anything beside a literal, even nothing
	}
	return o.addColumn(&o.columns, use.Args[1], format.column)
}

func (o *Output) addColumn(columns *[]AdColumn, text string, column func(operand) AdColumn) error {
	operand, err := parseOperand(text)
	if err != nil {
		return err
	}
	operand.target = o.targetAd()
	*columns = append(*columns, column(operand))
	o.volatile = o.volatile || operand.expr.Volatile()
	return nil
}

func (o *Output) targetAd() *classad.Ad {
	if o.target == nil {
		o.target = classad.NewAd()
	}
	return o.target
}

// SetTarget gives the ad that TARGET means in the user's expressions.
func (o *Output) SetTarget(ad *classad.Ad) {
	for name, expr := range ad.All() {
		o.targetAd().Set(name, expr)
	}
}

func (o *Output) setLayout(use cli.Use) error {
	if o.noDefault = use.Args[0] == "!"; o.noDefault {
		return nil
	}
	if o.layout != nil {
		return errors.New("give one print-format file")
	}
	return o.readLayout(use.Args[0])
}

func (o *Output) readLayout(path string) error {
	text, err := source.ReadFile(path)
	if err != nil {
		return err
	}
	if o.layout, err = ParseLayout(path, text); err != nil {
		return err
	}
	if o.layout.Grouping != Ungrouped && o.Tool != Queue {
		return fmt.Errorf("%s: SELECT UNIQUE and FROM AUTOCLUSTER are only for condor_q", path)
	}
	return nil
}

// Custom reports whether the tool's own table is replaced.
func (o *Output) Custom() bool { return o.layout != nil || o.ForScripts() }

// ForScripts reports whether the output is values or whole ads, with no title or totals.
func (o *Output) ForScripts() bool {
	return o.format != classad.Auto || o.layout == nil && len(o.columns) > 0
}

// Format returns the format of whole ads, or [classad.Auto] if the output is not whole ads.
func (o *Output) Format() classad.Format { return o.format }

// UseDefault reads the print-format file that a knob names, unless the command line has chosen the output.
func (o *Output) UseDefault(knob string, lookup func(knob string) string) error {
	path := lookup(knob)
	if path == "" || o.noDefault || o.Custom() {
		return nil
	}
	if err := o.readLayout(path); err != nil {
		return fmt.Errorf("%s: %w", knob, err)
	}
	return nil
}

// Layout returns what the print-format file says, which is nothing if there is none.
func (o *Output) Layout() *Layout { return cmp.Or(o.layout, &Layout{}) }

// Appended returns the columns that the user wants after those of the tool's own table.
func (o *Output) Appended() []AdColumn { return slices.Clone(o.appended) }

// Table returns one of the tool's own tables, with the appended columns.
func (o *Output) Table(out *bufio.Writer, style Style, columns ...AdColumn) Printer {
	if last := len(columns) - 1; o.appended != nil && last >= 0 && columns[last].Width == 0 {
		columns[last].Grow = true
	}
	table := NewTable(out, style, slices.Concat(columns, o.appended)...)
	if o.volatile {
		return unprojected{table}
	}
	return table
}

// Printer returns the printer that the user asked for, or nil for the tool's own table.
func (o *Output) Printer(out *bufio.Writer) Printer {
	if !o.Custom() {
		return nil
	}
	style, columns := o.style, slices.Clone(o.columns)
	if o.layout != nil {
		style, columns = o.layout.style, append(o.layout.columns(o.targetAd(), o.Cumulative), columns...)
		o.volatile = o.volatile || o.layout.volatile()
		if !o.layout.noTitle {
			style.Title = o.Title
		}
	}
	style.Stream, style.MaxWidth = o.Tool == History, o.Width
	printer := o.Table(out, style, columns...)
	if o.format != classad.Auto {
		attributes := slices.Concat(o.attributes, printer.Needs())
		if o.Tool == Queue && len(columns) > 0 {
			attributes = append(attributes, "ClusterId", "ProcId")
		}
		printer = newAdPrinter(out, o.format, o.Tool, attributes)
	}
	return Sorted(printer, o.Layout().keys)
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
