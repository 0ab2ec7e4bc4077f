package testpool

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// A witness is a test whose failures are only noted.
type witness struct {
	testing.TB
	failures, logged string
}

func (w *witness) Errorf(format string, args ...any) { w.failures += fmt.Sprintf(format, args...) }
func (w *witness) Logf(format string, args ...any)   { w.logged += fmt.Sprintf(format, args...) }
func (w *witness) Failed() bool                      { return w.failures != "" }

func TestRacesAndCrashesFailATest(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"SchedLog", "msg=\"a job said panic: no\"\n", ""},
		{"SchedLog", "msg=serving\npanic: oh no\n", "panic: oh no"},
		{"StartLog", "fatal error: concurrent map writes\n", "concurrent map writes"},
		{rig.RaceReport + ".123", "WARNING: DATA RACE\n", "DATA RACE"},
	} {
		w, dir := &witness{TB: t}, t.TempDir()
		for name, text := range map[string]string{c.file: c.text, "MasterLog": "the master's story"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		open(w, dir).checkLogs()
		if w.Failed() != (c.want != "") || !strings.Contains(w.failures, c.want) || strings.Contains(w.logged, "story") != w.Failed() {
			t.Errorf("%s with %q: failures %q, shown %q", c.file, c.text, w.failures, w.logged)
		}
	}
}
