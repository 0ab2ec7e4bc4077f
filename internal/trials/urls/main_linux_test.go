package urls

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.Main(m) }

// A site is a pool whose only worker is another machine, where jobs have a slot's account.
type site struct {
	t                   *testing.T
	head, worker, alice *testpool.Pool
}

func newSite(t *testing.T, knobs ...string) site {
	head := testpool.NewShared(t, "DAEMON_LIST = MASTER, COLLECTOR, SCHEDD")
	return site{t, head, head.With(knobs...).Join(head.Run("kuntur", "invite"), "worker"), head.As("alice")}
}

func (s site) sh(script string) string {
	s.t.Helper()
	output, err := s.alice.Shell(script).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (s site) submit(description string, args ...any) {
	s.t.Helper()
	s.alice.Write("job.sub", fmt.Sprintf(description, args...)+"\nlog = log\nqueue\n")
	s.alice.Run("condor_submit", "job.sub")
}

// outcome waits for the job. If it was held, it removes it, and returns its codes and the reason.
func (s site) outcome() string {
	s.t.Helper()
	testpool.Await(s.t, "the job to end", func() bool { return s.sh("condor_q -af ProcId -constraint 'JobStatus != 5'") == "" })
	held := s.sh("condor_q -af HoldReasonCode HoldReasonSubCode HoldReason")
	if held != "" {
		s.sh("condor_rm -all")
	}
	return held
}

// expect checks that a text has each part, or with none, that it is empty.
func (s site) expect(got string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			s.t.Errorf("%q lacks %q", got, part)
		}
	}
	if len(parts) == 0 && got != "" {
		s.t.Fatalf("got %q", got)
	}
}

// keptFrom checks that no file of some directories holds a text.
func (s site) keptFrom(secret string, dirs ...string) {
	s.t.Helper()
	for _, dir := range dirs {
		files := 0
		_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				files++
				if text, _ := os.ReadFile(name); strings.Contains(string(text), secret) && !strings.HasPrefix(string(text), "\x7fELF") {
					s.t.Errorf("%s holds %s", name, secret)
				}
			}
			return nil
		})
		if files == 0 {
			s.t.Errorf("%s has nothing to search", dir)
		}
	}
}
