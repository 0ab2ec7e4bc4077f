package main

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

const eraseLine = "\r\x1b[K"

// A screen is what a command has written to its terminal.
type screen struct {
	*os.File
	text string
}

func (s *screen) await(t *testing.T, text string) {
	t.Helper()
	buffer := make([]byte, 4096)
	for !strings.Contains(s.text, text) {
		n, err := s.Read(buffer)
		if err != nil {
			t.Fatalf("the terminal never showed %q: %v\n%q", text, err, s.text)
		}
		s.text += string(buffer[:n])
	}
}

// runOnTerminal starts two jobs, of which the second waits for a file named go. Wait returns the command's status.
func runOnTerminal(t *testing.T, p *testpool.Pool, columns uint16) (_ *screen, wait func() int) {
	p.Write("job.sh", "#!/bin/sh\n[ $1 = 0 ] || until [ -e go ]; do sleep 0.05; done\n")
	p.Write("a.sub", "executable = job.sh\narguments = $(Process)\nqueue 2\n")
	return onTerminal(t, p, columns, "kuntur", "run", "a.sub")
}

func TestRunDrawsABarThatFitsAndErasesIt(t *testing.T) {
	t.Parallel()
	const columns = 40
	p := testpool.New(t)
	s, wait := runOnTerminal(t, p, columns)
	s.await(t, "░ 1/2 done, 1 running")
	p.Write("go", "")
	s.await(t, eraseLine+"2 jobs succeeded")
	if status := wait(); status != 0 {
		t.Errorf("status %d", status)
	}
	frames := strings.Split(s.text, eraseLine)
	for _, frame := range frames[1 : len(frames)-1] {
		if utf8.RuneCountInString(frame) >= columns || strings.Contains(frame, "\n") {
			t.Errorf("%q does not fit one line of %d columns", frame, columns)
		}
	}
}

func TestCtrlCOnATerminalSparesThePoolAndTheJobs(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	s, wait := runOnTerminal(t, p, 80)
	s.await(t, "1/2 done, 1 running")
	if _, err := s.WriteString("\x03"); err != nil {
		t.Fatal(err)
	}
	s.await(t, "kuntur rm 1")
	if status := wait(); status != 130 {
		t.Errorf("status %d, want 130", status)
	}
	p.Write("go", "")
	testpool.Await(t, "the job to end after its one start", func() bool {
		return p.Run("condor_history", "1.1", "-af", "ExitCode", "NumJobStarts") == "0 1\n"
	})
}
