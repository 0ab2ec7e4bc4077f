package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// onTerminal starts a command on a terminal of 24 rows. Wait returns its status.
func onTerminal(t *testing.T, p *testpool.Pool, columns uint16, name string, args ...string) (_ *screen, wait func() int) {
	return startOnTerminal(t, p.Command(name, args...), columns)
}

func startOnTerminal(t *testing.T, command *exec.Cmd, columns uint16) (_ *screen, wait func() int) {
	command.Env = append(command.Env[:len(command.Env):len(command.Env)], "TERM=vt100", "SHELL=/bin/sh")
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: columns})
	if err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(testpool.Patience, func() { _ = command.Process.Kill() }) // which ends any read
	t.Cleanup(func() { watchdog.Stop(); terminal.Close() })
	return &screen{File: terminal}, func() int {
		_ = command.Wait() // the status tells
		return command.ProcessState.ExitCode()
	}
}

// answer types some keys, and waits for a text that their echo does not hold.
func (s *screen) answer(t *testing.T, keys, text string) {
	t.Helper()
	s.text = ""
	if _, err := s.WriteString(keys); err != nil {
		t.Fatal(err)
	}
	s.await(t, text)
}

func TestAnInteractiveJobHasARealTerminal(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	s, wait := onTerminal(t, p, 80, "condor_submit", "-interactive", "environment=PS1=ready:")
	s.await(t, "ready:")
	s.answer(t, "echo $TERM $(stty size) $(: </dev/tty && echo own)\r", "vt100 24 80 own")
	if err := pty.Setsize(s.File, &pty.Winsize{Rows: 50, Cols: 132}); err != nil {
		t.Fatal(err)
	}
	s.answer(t, "until [ \"$(stty size)\" != '24 80' ]; do sleep 0.05; done; stty size\r", "50 132")

	s.answer(t, "sh -c 'echo $((6*7)); exec sleep 1000'\r", "42")
	s.answer(t, "\x1a", "ready:")
	s.answer(t, "jobs\r", "Stopped")
	s.answer(t, "sh -c 'echo $((6*8)); exec sleep 1000'\r", "48")
	s.answer(t, "\x03", "ready:")
	s.answer(t, "echo status $?\r", "status 130")

	s.answer(t, "exec sh -c 'seq 20000; exit 5'\r", "19999\r\n20000\r\n")
	if status := wait(); status != 5 {
		t.Errorf("status %d, want the shell's 5", status)
	}
	testpool.Await(t, "the job to end", func() bool { return p.Run("condor_history", "-af", "JobStatus", "ExitCode") == "4 0\n" })
}

func TestCtrlCRemovesAnInteractiveJobThatIsWaiting(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	s, wait := onTerminal(t, p, 80, "condor_submit", "-i", "requirements=MY.Never")
	s.await(t, "Waiting for job 1.0")
	s.answer(t, "\x03", "job 1.0 is removed")
	if status, left := wait(), p.Run("condor_q", "-af", "ProcId"); status != 130 || left != "" {
		t.Errorf("status %d, and the queue has %q", status, left)
	}
}

func TestAShellEndsWithItsTerminalAndTheJobGoesOn(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	p.Run("condor_submit", "executable=/bin/sleep", "arguments=1000", "-queue", "1")
	s, wait := onTerminal(t, p, 80, "condor_ssh_to_job", "-auto-retry", "-t", "1", "trap 'touch hung-up; exit' HUP; tty; sleep 1000 & wait")
	s.await(t, "/dev/")
	p.Kill("condor_schedd")
	s.await(t, "the connection to the job was lost")
	if status := wait(); status != 255 {
		t.Errorf("status %d, want 255", status)
	}
	testpool.Await(t, "the shell to be hung up", func() bool { _, err := os.Stat(filepath.Join(p.Dir, "hung-up")); return err == nil })
	if got := p.Run("condor_ssh_to_job", "1", "echo again") + p.Run("condor_q", "-af", "JobRunCount"); got != "again\n1\n" {
		t.Errorf("got %q", got)
	}
}

func TestAJobOnAJoinedMachineCanBeReached(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	g := h.join("bench", h.invite(), "--name", "bench")
	defer g.leave()
	h.Write("talk.sh", `#!/bin/sh
$KUNTUR_CHIRP fetch in -
echo sent | $KUNTUR_CHIRP put - 1.put
$KUNTUR_CHIRP set_job_attr Stage 2
echo warning >&2
until [ -e go ]; do sleep 0.05; done
echo last
`)
	h.Run("condor_submit", "executable=talk.sh", "should_transfer_files=yes", "want_io_proxy=true", "stream_output=true",
		"output=1.out", "error=1.err", "log=log", "-queue", "1")
	testpool.Await(t, "the job to stream and to warn", func() bool {
		return h.read(1, ".out") == "data\n" && h.Run("condor_tail", "-no-stdout", "-stderr", "1") == "warning\n"
	})
	h.Run("condor_ssh_to_job", "1", "setsid sh -c 'sleep 0.2; touch go' >/dev/null 2>&1 &")
	got := fmt.Sprint(h.Run("kuntur", "logs", "-f", "1"), h.read(1, ".out"), h.read(1, ".put"), h.Run("condor_history", "-af", "Stage"))
	if want := "data\nlast\ndata\nlast\nsent\n2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
