package cedar

import (
	"context"
	"errors"
	"io"

	"github.com/kuntur-htc/kuntur/internal/cedar/files"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/spool"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// programs are the executables that copy_to_spool sends within a submit, each before its cluster's ad.
type programs struct {
	area   string
	packer *spool.Packer // nil until there is one
	open   spool.Program // of the open cluster, or ""
}

// takeProgram passes on the executable of the open cluster. The call has no reply after the file, so a failure waits for the commit.
func (q *queueSession) takeProgram(ctx context.Context) {
	s := q.submit
	if s == nil {
		q.putResult(0, q.spoil(errors.New("an executable came before its cluster")))
		_ = q.End() // the next read has the error
		return
	}
	q.PutInt(0)
	_ = q.End()
	size, content := files.Content(q.Stream)
	if q.spoiled == nil && q.Err() == nil {
		if s.programs.packer == nil {
			s.programs.packer = spool.NewPacker(uploader{s})
		}
		s.programs.open, q.spoiled = s.programs.packer.StoreProgram(ctx, size, content)
	}
	_, _ = io.Copy(io.Discard, content) // the stream keeps the error
}

// withProgram returns a cluster's ad, pointed at its executable if that has been sent.
func (s *submission) withProgram(ad job.Packed) (job.Packed, error) {
	p := &s.programs
	if p.open == "" {
		return ad, nil
	}
	changes, err := p.packer.NameProgram(p.open, p.area, s.cluster, job.Of(ad))
	p.open = ""
	return ad.With(job.Pack(changes.All()).Changes()), err
}

func (p *programs) close() error {
	if p.packer == nil {
		return nil
	}
	return p.packer.Close()
}

type uploader struct{ *submission }

func (u uploader) Write(data []byte) (int, error) {
	u.step.Files = append(u.step.Files, data...)
	if u.size += len(data); u.size < wire.BatchBytes {
		return len(data), nil
	}
	return len(data), u.send()
}
