package history

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/rotation"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/tools/report"
)

// read returns the ads of the files that the command line names, in the order to list them.
func (o *options) read(ctx context.Context, call *cli.Call) (ads []*classad.Ad, err error) {
	if o.userLog.Path != "" {
		return o.userLog.Replay(call)
	}
	files, input := []query.File{o.file}, call.Stdin
	switch {
	case o.startd:
		files, input, err = o.startdFiles(ctx)
	case o.search != "":
		if files, err = rotations(o.search); files == nil {
			files = []query.File{{Path: o.search}} // reading it says that it is missing
		}
	}
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		more, err := file.Read(input)
		if err != nil {
			return nil, err
		}
		ads = append(ads, more...)
	}
	if !o.query.Forwards {
		slices.Reverse(ads)
	}
	return ads, nil
}

// rotations returns a history file and those that it was rotated to, oldest first, as far as they exist.
func rotations(path string) (files []query.File, _ error) {
	earlier, err := rotation.Dated(path)
	for _, path := range earlier {
		files = append(files, query.File{Path: path})
	}
	// Just after a rotation there is no current file.
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		files = append(files, query.File{Path: path})
	}
	return files, err
}

// extractLimit is the most jobs that -extract copies, unless -limit says otherwise.
const extractLimit = 100_000

// An extractor also copies the jobs that it prints to a history file.
type extractor struct {
	report.Printer
	out             *bufio.Writer
	path            string
	forwards, quiet bool
	records         [][]byte
}

func (e *extractor) Needs() []string { return nil }

func (e *extractor) Add(ad *classad.Ad) {
	e.Printer.Add(ad)
	var text bytes.Buffer
	_ = classad.NewWriter(&text, classad.Old).Write(ad) // a buffer does not fail
	text.Truncate(text.Len() - 1)                       // the banner stands in for the blank line
	text.WriteString("***")
	for _, name := range [...]string{"ClusterId", "ProcId", "Owner", "CompletionDate"} {
		if v := ad.Eval(name); !v.IsUndefined() {
			fmt.Fprintf(&text, " %s = %s", name, v.OldString())
		}
	}
	e.records = append(e.records, append(text.Bytes(), '\n'))
}

func (e *extractor) Close() error {
	if err := e.Printer.Close(); err != nil {
		return err
	}
	if !e.quiet {
		fmt.Fprintf(e.out, "\nWriting %d matched ads to %s...\n", len(e.records), e.path)
	}
	if !e.forwards {
		slices.Reverse(e.records)
	}
	return os.WriteFile(e.path, bytes.Join(e.records, nil), 0o666)
}
