package startd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/transfer/urls"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// strangerPorter returns a porter with a scratch directory and the account of a stranger's job, under a claim that is nobody's.
func (s *startd) strangerPorter(claim uint64, limit time.Duration) (_ porter, done func(), _ error) {
	as, over, err := s.runnerFor("@", claim, true)
	if err != nil {
		return porter{}, nil, err
	}
	dir, err := s.scratch.Make()
	if err != nil {
		over()
		return porter{}, nil, err
	}
	done = func() { s.scratch.Remove(dir, over) }
	if err := s.handOver(dir, as); err != nil {
		done()
		return porter{}, nil, err
	}
	return porter{startd: s, as: as.Account, dir: dir, variables: []string{tracking.ScratchVariable + "=" + dir, "HOME=" + dir}, cpus: 1, limit: limit}, done, nil
}

// A trial is where one self-test takes place.
type trial struct {
	porter
	ctx     context.Context
	program string // the ability's, as an absolute path
}

// write makes a file in the trial's directory, and returns its path.
func (t trial) write(name string, content []byte) (string, error) {
	path := filepath.Join(t.dir, name)
	return path, t.writeAs(t.ctx, t.as, path, content)
}

// run runs the ability's program, and returns the end of its standard output. An error quotes the end of its standard error.
func (t trial) run(args ...string) (printed string, _ error) {
	ended, err := t.call(t.ctx, handler{program: t.program}, args...)
	if err != nil {
		return "", err
	}
	const mostPrinted, mostQuoted = 64 << 10, 400
	printed = t.readEnd(t.ctx, t.as, filepath.Join(t.dir, urls.StdoutName), mostPrinted)
	if ended.fault == "" {
		return printed, nil
	}
	complaint := cmp.Or(t.readEnd(t.ctx, t.as, filepath.Join(t.dir, urls.StderrName), mostQuoted), printed[max(len(printed)-mostQuoted, 0):])
	return printed, fmt.Errorf("%s %s", t.program, ended.explain(oneLine(complaint)))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// writeAs has a user's delegate make or replace a file.
func (s *startd) writeAs(ctx context.Context, as account.Account, path string, content []byte) error {
	reply, err := s.files.Do(ctx, as, delegate.Call{Task: &wire.Task{Task: &wire.Task_Rewrite{Rewrite: &wire.Rewrite{Path: path, Content: content}}}})
	if err == nil && reply.Failure != nil {
		return errors.New(reply.Failure.Reason)
	}
	return err
}

// readEnd has a user's delegate read the last bytes of a file. It returns "" for one that cannot be read.
func (s *startd) readEnd(ctx context.Context, as account.Account, path string, most int64) string {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	tail := &wire.Tail{Files: []*wire.TailedFile{{Name: path, LastBytes: &most}}}
	frames, err := s.files.Errand(ctx, as, &wire.Errand{Errand: &wire.Errand_Tail{Tail: tail}})
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(&wire.FrameReader{Frames: frames}, most)) // whatever came will do
	return string(text)
}
