package web

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/pool/output"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// An ending joins pieces into one, and keeps only so much of their text.
type ending struct {
	output.Piece
	most int
}

func (e *ending) add(p output.Piece) error {
	e.Text, e.Skipped, e.Note = e.Text+p.Text, e.Skipped+p.Skipped, strings.Trim(e.Note+"; "+p.Note, "; ")
	if extra := len(e.Text) - e.most; extra > 0 { // the job has written more meanwhile
		e.Text, e.Skipped = e.Text[extra:], e.Skipped+int64(extra)
	}
	return nil
}

func getOutput(ctx context.Context, r *request) (any, error) {
	id, most := r.job(), r.number("bytes", 64<<10, 1, 1<<20)
	stderr, follow := r.choice("stream", "stdout", "stderr") == 1, r.choice("follow", "false", "true") == 1
	ad, _, err := r.find(ctx, id)
	if err != nil {
		return nil, err
	}
	whole := ending{most: most}
	take := whole.add
	ownsFiles := r.ownsFilesOf(ctx, job.Of(ad))
	if follow {
		if ctx, err = r.openStream(); err != nil {
			return nil, err
		}
		take = func(p output.Piece) error { return r.stream.send("output", p) }
	}
	var text output.Decoder
	logs := output.NewLogs(output.Reader{
		Write: func(offset int64, data []byte) error { return take(text.Decode(offset, data)) },
		Say:   func(note string) { _ = take(output.Piece{Note: note}) }, // a failure ends the context
	}, id, &wire.TailedFile{LastBytes: new(int64(most))}, stderr, follow)
	logs.Open = func(_ job.Attributes, path string) (*os.File, error) {
		if ownsFiles != nil {
			return nil, ownsFiles
		}
		return osfile.Open(path)
	}
	err = logs.Run(ctx, r.pool)
	last := output.Piece{Text: text.Rest()}
	if absent, ok := errors.AsType[output.Absent](err); ok {
		last.Note = string(absent)
	} else if err != nil && !errors.Is(err, output.ErrHeld) {
		return nil, err
	}
	if err = nil; last != (output.Piece{}) {
		err = take(last)
	}
	return whole.Piece, err
}

// ownsFilesOf returns nil if the server may open the paths that a job names. It would open them as its own user.
func (r *request) ownsFilesOf(ctx context.Context, has job.Attributes) error {
	if r.caller.own && !r.pool.Remote() {
		if schedd, err := r.pool.Schedd(ctx); err != nil || schedd.Caller == has.Text("Owner") {
			return err
		}
	}
	return denied.errorf("its files are read only by a `kuntur web` that %s starts on the access point, with that server's own token", has.Text("Owner"))
}
