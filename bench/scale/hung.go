//go:build linux

package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/bench/scale/fleet"
)

// hungLog runs 20,000 jobs of a second, in 1,000 clusters of four sizes, on 600 machines. One cluster, with a tenth of the
// jobs, is another user's. Its log hangs throughout, and it is removed while it has the slots of that user's share.
func hungLog(ctx context.Context, t *trial) error {
	return t.onSite(ctx, t.scaled(600), 4, func(ctx context.Context, s *site) error {
		const each = 18
		others := max(t.scaled(1000)-1, 1)
		doomed := t.scaled(20_000) - others*each
		log, err := newHangingLog(s.users[1])
		if err != nil {
			return err
		}
		s.cleanUp = log.close
		if _, _, err := s.submit(ctx, batch{clusters: others, jobs: each, shapes: 4}); err != nil {
			return err
		}
		clusters, _, err := s.submit(ctx, batch{user: 1, clusters: 1, jobs: doomed, log: log.path})
		if err != nil {
			return err
		}
		if err := log.hang(); err != nil {
			return err
		}
		s.removed = clusters[0]
		s.fleet.SetLength(min(time.Second, t.window/4))
		p, err := s.measure(ctx, "run", func(ctx context.Context) error { return s.outlastRemoval(ctx, others*each) })
		if err != nil {
			return err
		}
		if err := log.resume(); err != nil {
			return err
		}
		s.note("idle-slot", "Longest that a claimed slot idled, with "+log.how, milliseconds(s.fleet.TakeLongestIdle()), "ms", under(1000))
		s.note("time", "From the first match until the last job", p.took.Seconds(), "s", goal{})
		s.noteCosts(p, "a job", p.completed, "schedd", "manager")
		s.noteShares(p)
		s.noteLatencies(p, responsive)
		return nil
	})
}

// outlastRemoval removes the doomed cluster once jobs have begun to end, and returns when so many others have completed.
func (s *site) outlastRemoval(ctx context.Context, others int) error {
	err := s.negotiate(ctx)
	if err == nil {
		err = s.await(ctx, "jobs to complete", func(c fleet.Counts) bool { return c.Completed > s.slots/4 })
	}
	if err != nil {
		return err
	}
	remove := func(ctx context.Context, _ <-chan struct{}) error {
		_, err := s.call(ctx, s.users[1], "condor_rm", strconv.Itoa(s.removed))
		return err
	}
	return beside(ctx, remove, func(ctx context.Context) error {
		return s.await(ctx, "the other jobs", func(c fleet.Counts) bool { return c.Completed-s.fleet.CompletedIn(s.removed) >= others })
	})
}

// A hangingLog is an event log that takes no events for a while.
type hangingLog struct {
	path, how           string
	hang, resume, close func() error
}

// newHangingLog makes one whose writes do not return. Without the right to mount, a FIFO takes the log's place instead.
func newHangingLog(u *submitter) (*hangingLog, error) {
	dir, behind := filepath.Join(u.dir, "logs"), filepath.Join(u.dir, "behind")
	if err := cmp.Or(os.Mkdir(dir, 0o755), os.Mkdir(behind, 0o755), u.account.Give(dir), u.account.Give(behind)); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "log")
	if g, err := mountGate(dir, behind); err == nil {
		return &hangingLog{path, "a hung file system", g.hang, g.resume, g.unmount}, nil
	}
	return fifoLog(path), nil
}

func fifoLog(path string) *hangingLog {
	aside := path + ".aside"
	return &hangingLog{
		path: path, how: "a FIFO for a log",
		hang:   func() error { return cmp.Or(os.Rename(path, aside), syscall.Mkfifo(path, 0o666)) },
		resume: func() error { return os.Rename(aside, path) },
		close:  func() error { return nil },
	}
}
