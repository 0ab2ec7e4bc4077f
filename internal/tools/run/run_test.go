package run

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/why"
)

func TestTheBarNeverWrapsAndIsFullOnlyAtTheEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := rapid.IntRange(1, job.MaxPerSubmit).Draw(t, "total")
		done, width := rapid.IntRange(0, total).Draw(t, "done"), rapid.IntRange(1, 200).Draw(t, "width")
		line := bar(done, total, width, strings.Repeat("x", rapid.IntRange(1, 70).Draw(t, "text")))
		if full := strings.Contains(line, "█ "); utf8.RuneCountInString(line) >= width || full && done < total || done == total && strings.Contains(line, "░") {
			t.Fatal(line)
		}
	})
}

func TestOffATerminalProgressIsAFewLinesAndAStallIsExplainedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		m := newMeter(&out, 3, time.Now())
		ctx, stop := context.WithCancel(t.Context())
		go func() {
			defer stop()
			for _, counts := range []job.Counts{{job.Idle: 2, job.Running: 1}, {job.Idle: 1, job.Held: 1}, {job.Idle: 1, job.Held: 1}} {
				m.update(counts)
				time.Sleep(time.Minute + frame/4)
			}
		}()
		m.animate(ctx, func(running bool) string { return map[bool]string{false: "why"}[running] })
		if want := "0/3 done, 1 running, 2 idle\n1/3 done, 1 idle, 1 held\nwhy\n"; out.String() != want {
			t.Errorf("got\n%swant\n%s", &out, want)
		}
	})
}

func TestTail(t *testing.T) {
	path := filepath.Join(t.TempDir(), "err")
	for text, want := range map[string][]string{
		"":                                    nil,
		"one\r\n\r\n50%\r100%":                {"one", "50%", "100%"},
		strings.Repeat("x", 10*tailBytes):     {strings.Repeat("x", tailBytes)},
		strings.Repeat("old\n", 9999) + "new": {"old", "old", "old", "old", "new"},
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := tail(path); !slices.Equal(got, want) {
			t.Errorf("%.30q ends in %.30q", text, got)
		}
	}
}

func TestAJobsTextCannotDriveTheTerminal(t *testing.T) {
	if got := why.Printable("año\t\x1b[2J\u009b\a"); got != "año\t\ufffd[2J\ufffd\ufffd" {
		t.Errorf("got %q", got)
	}
}
