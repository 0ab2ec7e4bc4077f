package disks

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// Each of alice's clusters needs the mount in another way.
var needs = []string{
	"log = mnt/hung.log",
	"should_transfer_files = YES\ntransfer_input_files = mnt/input",
	"should_transfer_files = YES\noutput = mnt/sent.$(Process)",
	"should_transfer_files = NO\noutput = mnt/direct.$(Process)",
	"should_transfer_files = NO\nexecutable = mnt/program",
}

const jobsEach = 20

// timed adds the checks of the clock, which mean something only on a machine that is otherwise quiet.
// It is a variable, since that reaches the test's own namespaces.
var timed = os.Getenv("KUNTUR_TEST_TIMED") != ""

func TestAHungMountDelaysOnlyTheJobsThatNeedIt(t *testing.T) {
	t.Parallel()
	t.Run("on the access point", func(t *testing.T) {
		t.Parallel()
		testpool.Isolated(t, func(t *testing.T) { hangUnderAlice(t, testpool.NewShared(t)) })
	})
	t.Run("through a joined worker", func(t *testing.T) {
		t.Parallel()
		testpool.Isolated(t, func(t *testing.T) {
			head := testpool.NewShared(t, "START = false")
			token := head.Run("kuntur", "invite", "--uid-domain", testpool.Domain)
			head.Join(token, "far", "--cpus", "4", "--filesystem-domain", testpool.Domain)
			hangUnderAlice(t, head)
		})
	})
}

func hangUnderAlice(t *testing.T, head *testpool.Pool) {
	alice, bob := head.As("alice"), head.As("bob")
	mount := filepath.Join(alice.Dir, "mnt")
	hang := mountGate(t, mount)
	must(t, os.WriteFile(filepath.Join(mount, "input"), []byte("data\n"), 0o644))
	alice.Write("mnt/program", "#!/bin/sh\n")
	for _, need := range needs {
		alice.Write("a.sub", fmt.Sprintf("executable = /bin/echo\narguments = $(Process)\nhold = true\n%s\nqueue %d\n", need, jobsEach))
		alice.Run("condor_submit", "a.sub")
	}
	var before float64
	if timed {
		before = rate(bob)
	}

	resume := hang()
	alice.Run("condor_release", "-all")
	testpool.Await(t, "every running job of alice's to say that it is stuck", func() bool {
		stuck := alice.Run("condor_q", "-run", "-af", "ClusterId", "StalledReason isnt undefined")
		return strings.Join(slices.Compact(strings.Split(stuck, "\n")), ",") == "2 true,3 true,4 true,5 true,"
	})
	testpool.Await(t, "the jobs that need only the log to finish, and to say why it is behind", func() bool {
		return alice.Run("condor_history", "1", "-af", "UserLogError isnt undefined") == strings.Repeat("true\n", jobsEach)
	})
	// These jobs end only if four run at once, three times over: bob has every slot, and keeps getting them.
	bob.Write("meet.sh", "#!/bin/sh\ntouch here.$(($1 / 4)).$1\nuntil [ $(ls here.$(($1 / 4)).* | wc -l) = 4 ]; do sleep 0.05; done\n")
	bob.Run("condor_submit", "executable=meet.sh", "arguments=$(Process)", "log=meet.log", "-queue", "12")
	bob.Run("condor_wait", "-wait", "60", "meet.log")
	if timed {
		during := rate(bob)
		t.Logf("bob's jobs a second: %.2f before the hang, %.2f during it (%.0f%%)", before, during, 100*during/before)
		if during < 0.8*before {
			t.Errorf("bob kept less than 80%% of his rate")
		}
	}

	head.Kill(layout.Schedd)
	killed := time.Now()
	bob.Run("condor_submit", "executable=/bin/true", "log=after.log", "-queue", "1")
	took := time.Since(killed)
	t.Logf("the schedd's successor took a submit after %v", took.Round(time.Millisecond))
	if timed && took > 5*time.Second {
		t.Errorf("that is more than 5 s")
	}
	bob.Run("condor_wait", "-wait", "60", "after.log")

	resume()
	testpool.Await(t, "alice's jobs to finish", func() bool { return alice.Run("condor_q", "-af", "ProcId") == "" })
	if got, want := alice.Run("condor_history", "alice", "-af", "ExitCode", "NumJobStarts"), strings.Repeat("0 1\n", len(needs)*jobsEach); got != want {
		t.Errorf("each job should have run once and succeeded, but the history has:\n%s", got)
	}
	alice.Run("condor_wait", "-wait", "60", "mnt/hung.log")
	for proc := range jobsEach {
		if events, err := testpool.Events(filepath.Join(mount, "hung.log"), fmt.Sprint("1.", proc)); events != "000 013 001 005" {
			t.Errorf("job 1.%d has the events %q, %v", proc, events, err)
		}
		for _, name := range []string{"sent", "direct"} {
			if text, err := os.ReadFile(fmt.Sprintf("%s/%s.%d", mount, name, proc)); string(text) != fmt.Sprintln(proc) {
				t.Errorf("%s.%d holds %q, %v", name, proc, text, err)
			}
		}
	}
}

// rate returns how many jobs a second a user gets done, in waves that need every slot. They sleep, and the best
// wave counts, so that it tells of the pool and not of whatever else keeps the machine busy.
func rate(user *testpool.Pool) (best float64) {
	const slots, waves = 4, 5
	user.Write("rate.sub", fmt.Sprintf("executable = /bin/sleep\narguments = 1.5\noutput = rate.out\nshould_transfer_files = YES\nqueue %d\n", slots))
	for range waves {
		began := time.Now()
		user.Run("kuntur", "run", "rate.sub")
		best = max(best, slots/time.Since(began).Seconds())
	}
	return best
}
