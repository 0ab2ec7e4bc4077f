package startd

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// chore has a user's delegate do a task of which only the success matters.
func (s *startd) chore(ctx context.Context, as account.Account, task *wire.Task) error {
	reply, err := s.files.Do(ctx, as, delegate.Call{Task: task})
	if err == nil && reply.Failure != nil {
		return errors.New(reply.Failure.Reason)
	}
	return err
}

// writeAs has a user's delegate make or replace a file.
func (s *startd) writeAs(ctx context.Context, as account.Account, path string, content []byte) error {
	return s.chore(ctx, as, &wire.Task{Task: &wire.Task_Rewrite{Rewrite: &wire.Rewrite{Path: path, Content: content}}})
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

func (s *startd) emptyScratch(ctx context.Context, dir string) error {
	owner, err := s.ownerOf(dir)
	if err != nil {
		return err
	}
	return s.chore(ctx, owner, &wire.Task{Task: &wire.Task_Empty{Empty: dir}})
}

// launching returns the call for a launch. It has streams only if it has a session.
func launching(launch *wire.Launch, streams ...*os.File) delegate.Call {
	return delegate.Call{Task: &wire.Task{Task: &wire.Task_Launch{Launch: launch}}, Files: streams}
}

// expectJobs starts a launcher ahead, if it is known already whom jobs will run as. One that gets no job leaves again.
func (s *startd) expectJobs() {
	if !lendsUsers(s.env) {
		s.launchers.Expect(s.env.Self)
	}
}
