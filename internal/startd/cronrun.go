package startd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/startd/cron"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// cronRate is how many bytes of one stream are read in a second, after a first cronBurst. A noisy program waits.
	cronRate, cronBurst = 64 << 10, 1 << 20
	// cronKept is how much of what a failed program printed goes into the log.
	cronKept = 2048
)

// cronAccount is never root's in a shared pool: it is that of the user condor if there is one, or else a slot's.
func (s *startd) cronAccount(claim uint64) (_ account.Account, over func(), _ error) {
	if s.env.Shared {
		if condor, err := s.env.Accounts.ByName("condor"); err == nil {
			return condor, func() {}, nil
		}
	}
	as, over, err := s.runnerFor("@", claim, true)
	return as.Account, over, err
}

// runCron returns when nothing is left of a program, with all that was wrong.
func (s *startd) runCron(ctx context.Context, r *cronRun, claim uint64) error {
	as, over, err := s.cronAccount(claim)
	if err != nil {
		return err
	}
	defer over()
	tree := s.tracker.Shelter("cron " + r.Name)
	launched, output, complaints, err := s.launchCron(ctx, r.Program, as)
	if err != nil {
		tree.End(false)
		return err
	}
	defer output.Close()
	defer complaints.Close()
	tree.Launched(launched.Pid)

	var reading sync.WaitGroup
	var printed, said prefixBuffer
	var final *cron.Report
	var misprint error
	reading.Go(func() { final, misprint = s.hearCron(ctx, r.Program, io.TeeReader(throttled(ctx, output), &printed)) })
	reading.Go(func() { _, _ = io.Copy(&said, throttled(ctx, complaints)) }) // it ends with the program
	s.awaitCron(ctx, r, launched)
	tree.End(false)
	// What it printed is in the pipe by now. Only a process that has escaped could keep that open.
	defer time.AfterFunc(2*time.Second, func() { output.Close(); complaints.Close() }).Stop()
	reading.Wait()

	exit := launched.Wait()
	if final != nil && !exit.BySignal { // or the ad may be half of one
		misprint = cmp.Or(misprint, s.postCron(ctx, r.Program, *final))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch fault := endingOf(exit).fault; {
	case ctx.Err() != nil:
		return errors.New("it was killed, since it outlasted its period or was reconfigured")
	case fault == "":
		return misprint
	case s.cron.LogOutput:
		return fmt.Errorf("it %s; its output: %s; its errors: %s", fault, printed.text, said.text)
	default:
		first, _, _ := bytes.Cut(said.text, []byte("\n"))
		return errors.New(strings.TrimSuffix(fmt.Sprintf("it %s: %.200s", fault, first), ": "))
	}
}

// launchCron starts a program, and returns the pipes from its standard output and error.
func (s *startd) launchCron(ctx context.Context, p *cron.Program, as account.Account) (launched delegate.Launched, output, complaints *os.File, err error) {
	var failures [3]error
	streams := make([]*os.File, 3)
	streams[0], failures[0] = os.Open(os.DevNull)
	output, streams[1], failures[1] = os.Pipe()
	complaints, streams[2], failures[2] = os.Pipe()
	defer closeAll(streams)
	if err = errors.Join(failures[:]...); err == nil {
		launch := &wire.Launch{Path: p.Path, Argv: append([]string{p.Path}, p.Args...), Env: cronEnvironment(p.Env), Dir: cmp.Or(p.Dir, rootDirectory()), Session: &wire.Session{}}
		launched, err = s.launchers.Launch(ctx, as, launching(launch, streams...), nil)
	}
	if launched.Failure != nil {
		err = errors.New(launched.Failure.Reason)
	}
	if err != nil {
		closeAll([]*os.File{output, complaints})
	}
	return launched, output, complaints, err
}

func (s *startd) awaitCron(ctx context.Context, r *cronRun, launched delegate.Launched) {
	var overdue <-chan time.Time
	if r.Mode == cron.Periodic && !r.Kill {
		overdue = time.After(2 * r.Period)
	}
	for {
		select {
		case <-launched.Done():
			return
		case <-ctx.Done():
			launched.Kill()
			<-launched.Done()
			return
		case <-r.hangUp:
			launched.Signal(syscall.SIGHUP)
		case <-overdue:
			s.mu.Lock()
			s.complain(r.Program, fmt.Errorf("it has run for twice its period; STARTD_CRON_%s_KILL would end it", strings.ToUpper(r.Name)))
			s.mu.Unlock()
		}
	}
}

// hearCron posts each ad as it is closed. It returns one that was still open at the end, and the first misprint.
func (s *startd) hearCron(ctx context.Context, p *cron.Program, output io.Reader) (final *cron.Report, first error) {
	for report, err := range cron.Reports(output) {
		if report.Final {
			final = &report
		} else if err == nil {
			err = s.postCron(ctx, p, report)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("some of its output is left out: %w", err)
			s.mu.Lock()
			s.complain(p, first) // it may run for ever
			s.mu.Unlock()
		}
	}
	return final, first
}

func (s *startd) postCron(ctx context.Context, p *cron.Program, report cron.Report) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return nil // the program may be off the list by now
	}
	c := &s.cron
	changed, err := c.board.Post(time.Now(), p, report)
	urgent := c.Publishing == cron.Always || c.Publishing == cron.IfChanged && changed
	if report.Update != nil {
		urgent = *report.Update
	}
	if changed || urgent {
		c.changed, c.urgent = true, c.urgent || urgent
		flow.Signal(c.wake)
	}
	return err
}

// rootDirectory is, on Windows, that of the system's drive.
func rootDirectory() string {
	return filepath.VolumeName(os.Getenv("SystemRoot")) + string(filepath.Separator)
}

// cronEnvironment returns the startd's own variables, under a program's.
func cronEnvironment(own []string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(own, func(set string) bool { return strings.HasPrefix(set, name+"=") })
	})
	return append(inherited, own...)
}

// A prefixBuffer keeps the start of what is written to it.
type prefixBuffer struct{ text []byte }

func (b *prefixBuffer) Write(data []byte) (int, error) {
	b.text = append(b.text, data[:min(len(data), cronKept-len(b.text))]...)
	return len(data), nil
}

// A throttle reads no faster than cronRate, until its context ends.
type throttle struct {
	io.Reader
	ctx  context.Context
	paid time.Time // when what has been read so far would have been due
}

func throttled(ctx context.Context, from io.Reader) io.Reader {
	return &throttle{Reader: from, ctx: ctx}
}

func (t *throttle) Read(data []byte) (int, error) {
	if earliest := time.Now().Add(-cronBurst / cronRate * time.Second); t.paid.Before(earliest) {
		t.paid = earliest
	}
	if !flow.Pause(t.ctx, time.Until(t.paid)) {
		return 0, t.ctx.Err()
	}
	n, err := t.Reader.Read(data)
	t.paid = t.paid.Add(time.Duration(n) * time.Second / cronRate)
	return n, err
}
