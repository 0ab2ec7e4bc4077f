// Package output reads what a job writes: a [Reader] from its machine while it runs, and [Logs] from wherever it is.
package output

import (
	"context"
	"fmt"
	"io"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Reader passes on the files of a visit, and keeps in that how far it has come.
type Reader struct {
	Visit *wire.Visit
	Write func(offset int64, data []byte) error
	Say   func(note string) // of what is not as one would expect

	attempt int32 // of the run that it last reached
}

// Read reports whether it has passed on all that was asked for. If not, the run ended first.
func (r *Reader) Read(ctx context.Context, p *pool.Pool) (whole bool, _ error) {
	err := p.Visit(ctx, r.Visit, func(intro *wire.Intro, frames wire.Frames) error {
		for r.reach(intro.Attempt); ; {
			frame, err := frames.Recv()
			if err != nil {
				return err
			}
			if frame.Outro != nil {
				whole = !frame.Outro.Over
				return frame.Outro.Err()
			}
			if err := r.pass(frame); err != nil {
				return err
			}
		}
	})
	return whole, err
}

// reach notes which run the files are now of. Those of a new one are read from their start.
func (r *Reader) reach(attempt int32) {
	if r.attempt != 0 && r.attempt != attempt {
		r.Say(fmt.Sprintf("job %v has run again, and its output begins anew", job.FromKey(r.Visit.Job)))
		for i, file := range r.Visit.Tail.Files {
			r.Visit.Tail.Files[i] = &wire.TailedFile{Name: file.Name}
		}
	}
	r.attempt = attempt
	for _, file := range r.Visit.Tail.Files {
		file.Attempt = attempt
	}
}

func (r *Reader) pass(frame *wire.Frame) error {
	if frame.Channel < 0 || int(frame.Channel) >= len(r.Visit.Tail.Files) {
		return io.ErrUnexpectedEOF
	}
	file := r.Visit.Tail.Files[frame.Channel]
	if frame.Offset < file.Offset {
		r.Say("the job has truncated the file")
	}
	file.Offset, file.LastBytes, file.LastLines = frame.Offset+int64(len(frame.Data)), nil, nil
	return r.Write(frame.Offset, frame.Data)
}
