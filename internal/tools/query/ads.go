package query

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"iter"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// Ads is a stream of ads. An error ends it.
type Ads = iter.Seq2[*classad.Ad, error]

// Collect returns all the ads of a stream, or none and its error.
func Collect(ads Ads) (all []*classad.Ad, _ error) {
	for ad, err := range ads {
		if err != nil {
			return nil, err
		}
		all = append(all, ad)
	}
	return all, nil
}

// Buffer returns the stream that a tool prints to.
func Buffer(call *cli.Call) *bufio.Writer { return bufio.NewWriterSize(call.Stdout, 64<<10) }

// Print passes the ads to a printer and flushes its stream. After an error, the output has no closing lines.
func Print(out *bufio.Writer, printer report.Printer, ads Ads) error {
	for ad, err := range ads {
		if err != nil {
			return cmp.Or(err, out.Flush())
		}
		printer.Add(ad)
	}
	return cmp.Or(printer.Close(), out.Flush())
}

// A File is a file of ads that the command line names. The path "-" is standard input.
type File struct {
	Path   string
	Format classad.Format
}

// Flag returns the row that names the file.
func (f *File) Flag(name, help string) cli.Flag {
	return cli.Flag{Name: name, Args: "FILE", Options: report.FormNames, Help: help, Set: func(use cli.Use) (err error) {
		if f.Path = use.Args[0]; f.Path == "" {
			return errors.New("the file's name is empty")
		}
		f.Format, err = report.ParseForm(use.Options)
		return err
	}}
}

func (f File) open(stdin io.Reader) (io.ReadCloser, error) {
	if f.Path == "-" {
		return io.NopCloser(stdin), nil
	}
	return osfile.Follow(f.Path)
}

// Read returns all the ads in the file, or all that is wrong with it.
func (f File) Read(stdin io.Reader) (ads []*classad.Ad, _ error) {
	file, err := f.open(stdin)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var problems source.Problems
	for ad, err := range classad.Read(file, f.Format) {
		if syntax, ok := errors.AsType[*classad.SyntaxError](err); ok {
			problems.Add(source.Pos{File: f.Path, Line: syntax.Line}, syntax.Msg, "")
		} else if err != nil {
			return nil, err
		}
		ads = append(ads, ad)
	}
	return ads, problems.Err()
}
