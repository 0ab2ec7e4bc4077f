package wait

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

func event(proc int, body eventlog.Body) string {
	return string(eventlog.Event{Cluster: 1, Proc: proc, Time: time.Unix(1_700_000_000, 0), Body: body}.Append(nil))
}

func submitted(proc int) string { return event(proc, eventlog.Submit{Host: "<here>"}) }
func aborted(proc int) string   { return event(proc, eventlog.Aborted{}) }

// A session is a running condor_wait -status, whose lines tell how far it has read.
type session struct {
	testing.TB
	path  string
	lines *bufio.Scanner
}

func start(t testing.TB, text string, flags ...string) *session {
	output, stdout := io.Pipe()
	s := &session{t, filepath.Join(t.TempDir(), "job.log"), bufio.NewScanner(output)}
	s.write(os.O_CREATE, text)
	call := &cli.Call{Args: append(flags, "-status", "-wait", "60", s.path), Stdout: stdout, Stderr: stdout}
	go func() { stdout.CloseWithError(Run(t.Context(), call)) }()
	return s
}

func (s *session) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *session) write(flag int, text string) {
	file, err := os.OpenFile(s.path, os.O_WRONLY|flag, 0o600)
	s.must(err)
	_, err = file.WriteString(text)
	s.must(err)
	s.must(file.Close())
}

func (s *session) expect(lines ...string) {
	s.Helper()
	for _, want := range lines {
		if s.lines.Scan(); s.lines.Text() != want {
			s.Fatalf("got %q, %v; want %q", s.lines.Text(), s.lines.Err(), want)
		}
	}
}

// finish expects the last lines, and success.
func (s *session) finish(lines ...string) {
	s.Helper()
	if s.expect(lines...); s.lines.Scan() || s.lines.Err() != nil {
		s.Fatalf("went on with %q, %v", s.lines.Text(), s.lines.Err())
	}
}

func TestAHalfWrittenEventWaits(t *testing.T) {
	s := start(t, submitted(0)+aborted(0)[:50])
	s.expect("1.0.0 submitted")
	s.write(os.O_APPEND, aborted(0)[50:]+submitted(1))
	s.expect("1.0.0 aborted", "1.1.0 submitted")
	s.write(os.O_APPEND, aborted(1))
	s.finish("1.1.0 aborted", "All jobs done.")
}

func TestAnEmptiedLogIsReadFromItsStart(t *testing.T) {
	s := start(t, submitted(0)+submitted(1)+aborted(0))
	s.expect("1.0.0 submitted", "1.1.0 submitted", "1.0.0 aborted")
	s.write(os.O_TRUNC, aborted(1))
	s.finish("1.1.0 aborted", "All jobs done.")
}

func TestAReplacedLogIsFollowedAndNoJobCountsTwice(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not remove an open file")
	}
	s := start(t, submitted(0)+aborted(0), "-num", "2")
	s.expect("1.0.0 submitted", "1.0.0 aborted")
	s.must(os.Remove(s.path))
	s.write(os.O_CREATE, submitted(1)+submitted(0)+aborted(0))
	s.expect("1.1.0 submitted", "1.0.0 submitted", "1.0.0 aborted")
	s.write(os.O_APPEND, aborted(1))
	s.finish("1.1.0 aborted", "Specifed number of jobs (2) done.")
}

func TestAReusedIDIsWaitedForAgain(t *testing.T) {
	s := start(t, submitted(0)+aborted(0)+submitted(0))
	s.expect("1.0.0 submitted", "1.0.0 aborted", "1.0.0 submitted")
	s.write(os.O_APPEND, aborted(0))
	s.finish("1.0.0 aborted", "All jobs done.")
}

func TestTheTimerStandsInForNotification(t *testing.T) {
	s := &session{TB: t, path: filepath.Join(t.TempDir(), "job.log")}
	s.write(os.O_CREATE, "")
	log, err := follow(s.path)
	s.must(err)
	defer log.close()
	log.armed = true // but nothing will come of it
	s.write(os.O_APPEND, submitted(7))
	log.awaitChange(t.Context())
	if raw, err := log.events.Next(); raw.Proc != 7 || err != nil {
		t.Errorf("got %+v, %v", raw, err)
	}
}

// BenchmarkLastEvent measures from the write of the last event to the command's return.
func BenchmarkLastEvent(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		s := start(b, submitted(0))
		s.expect("1.0.0 submitted")
		s.write(os.O_APPEND, submitted(0))
		s.expect("1.0.0 submitted")
		b.StartTimer()
		s.write(os.O_APPEND, aborted(0))
		s.finish("1.0.0 aborted", "All jobs done.")
	}
}
