package web

import (
	"context"
	"errors"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/pool/output"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type piece struct {
	Text    string `json:"text"`
	Skipped int64  `json:"skipped_bytes,omitzero"`
	Note    string `json:"note,omitempty"`
}

// A decoder makes text of output that comes cut at any byte.
type decoder struct {
	begun bool
	rest  []byte // the start of a character
}

func (d *decoder) decode(offset int64, data []byte) (p piece) {
	if !d.begun {
		for cut := 1; offset > 0 && cut < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); cut++ {
			offset, data = offset+1, data[1:]
		}
		d.begun, p.Skipped = true, offset
	}
	d.rest = append(d.rest, data...)
	end := len(d.rest)
	for at := max(end-utf8.UTFMax+1, 0); at < end; at++ {
		if utf8.RuneStart(d.rest[at]) && !utf8.FullRune(d.rest[at:]) {
			end = at
		}
	}
	p.Text, d.rest = string(d.rest[:end]), append(d.rest[:0:0], d.rest[end:]...)
	return p
}

// An ending joins pieces into one, and keeps only so much of their text.
type ending struct {
	piece
	most int
}

func (e *ending) add(p piece) error {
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
		take = func(p piece) error { return r.stream.send("output", p) }
	}
	var text decoder
	logs := output.NewLogs(output.Reader{
		Write: func(offset int64, data []byte) error { return take(text.decode(offset, data)) },
		Say:   func(note string) { _ = take(piece{Note: note}) }, // a failure ends the context
	}, id, &wire.TailedFile{LastBytes: new(int64(most))}, stderr, follow)
	logs.Open = func(_ job.Attributes, path string) (*os.File, error) {
		if ownsFiles != nil {
			return nil, ownsFiles
		}
		return osfile.Open(path)
	}
	err = logs.Run(ctx, r.pool)
	last := piece{Text: string(text.rest)}
	if absent, ok := errors.AsType[output.Absent](err); ok {
		last.Note = string(absent)
	} else if err != nil && !errors.Is(err, output.ErrHeld) {
		return nil, err
	}
	if err = nil; last != (piece{}) {
		err = take(last)
	}
	return whole.piece, err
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
