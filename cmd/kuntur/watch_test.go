package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/tools/progress"
)

const enterPage, leavePage, home = "\x1b[?1049h", "\x1b[?1049l", "\x1b[H"

// heldPool has two held jobs, in a batch whose name is wide and would set a terminal's title.
func heldPool(t *testing.T) *testpool.Pool {
	p := testpool.New(t)
	p.Write("a.sub", "executable = /bin/true\nhold = true\nbatch_name = 日本語\x1b]0;owned\x07\nqueue 2\n")
	p.Run("condor_submit", "a.sub")
	return p
}

func TestWatchFollowsTheTerminalAndOutlastsThePool(t *testing.T) {
	t.Parallel()
	p := heldPool(t)
	s, wait := onTerminal(t, p, 100, "kuntur", "watch")
	s.await(t, "kuntur release 1")
	if !strings.Contains(s.text, enterPage) || !strings.Contains(s.text, "\x1b[33m") || strings.Contains(s.text, "\x1b]") || !strings.Contains(s.text, "日本語") {
		t.Errorf("the terminal got %q", s.text)
	}

	const columns, rows = 30, 6
	if err := pty.Setsize(s.File, &pty.Winsize{Rows: rows, Cols: columns}); err != nil {
		t.Fatal(err)
	}
	s.text = ""
	s.await(t, "…\x1b[m\x1b[J")
	picture := regexp.MustCompile("\x1b\\[[0-9]*[mKJ]").ReplaceAllString(s.text[strings.LastIndex(s.text, home)+len(home):], "")
	for i, line := range strings.Split(picture, "\r\n") {
		if i >= rows || progress.Width(line) >= columns {
			t.Errorf("line %d, %q, does not fit", i+1, line)
		}
	}

	p.Kill("condor_schedd")
	p.Run("condor_release", "1.0")
	s.await(t, "1 completed")
	p.Run("kuntur", "down")
	s.await(t, "Waiting for the schedd")
	p.Run("kuntur", "up")
	p.Run("condor_release", "1.1")
	s.await(t, leavePage)
	_, s.text, _ = strings.Cut(s.text, leavePage)
	s.await(t, "2 completed")
	if status := wait(); status != 0 {
		t.Errorf("status %d", status)
	}
}

func TestWatchLeavesTheTerminalAsItFoundIt(t *testing.T) {
	t.Parallel()
	p := heldPool(t)
	shell := p.Command("kuntur")
	shell.Path, shell.Args = "/bin/sh", []string{"sh", "-i"}
	s, wait := startOnTerminal(t, shell, 100)
	s.answer(t, "PS1=; export NO_COLOR=1; before=$(stty -g); check() { s=$?; [ $(stty -g) = $before ] && echo same=$s.; }; echo ready=$?\n", "ready=0")
	for _, step := range []struct{ command, key, then string }{
		{"kuntur watch --forever", "q", "same=0."},
		{"kuntur watch </dev/null", "\x03", "same=130."},
		{"condor_watch_q", "\x03", "same=0."},
		{"kuntur watch", "\x1a", "same=1"},
		{"fg", "q", "same=130."},
	} {
		s.answer(t, step.command+"; check\n", "2 held")
		if !strings.Contains(s.text, enterPage) || strings.Contains(s.text, "\x1b[m") {
			t.Errorf("%s drew %q", step.command, s.text)
		}
		if s.answer(t, step.key, step.then); !strings.Contains(s.text, "\x1b[?25h"+leavePage) {
			t.Errorf("after %q, %s left %q", step.key, step.command, s.text)
		}
	}
	s.answer(t, "echo bye=$?; exit\n", "bye=0")
	wait()
}
