package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// TestLimitsBySampling runs the scripts on limits once more, as a user who can make no cgroups.
func TestLimitsBySampling(t *testing.T) {
	t.Parallel()
	params := testpool.Scripts(t, filepath.Join("testdata", "limits"))
	pool := params.Cmds["pool"]
	params.Cmds["pool"] = func(ts *testscript.TestScript, negated bool, settings []string) {
		if os.Geteuid() != 0 { // the user may have been given a cgroup
			settings = append(settings, "BASE_CGROUP=")
		}
		pool(ts, negated, settings)
		params.Cmds["unprivileged"](ts, false, nil)
		ts.Check(ts.Exec("kuntur", "up"))
		params.Cmds["await"](ts, false, []string{"condor_status -af JobTracking", "sampling"})
	}
	testscript.Run(t, params)
}

// cgroupPool starts a pool, and skips the test unless that uses cgroups.
func cgroupPool(t *testing.T) *testpool.Pool {
	t.Parallel()
	p := testpool.New(t)
	p.Run("kuntur", "up")
	testpool.Await(t, "the slot", func() bool { return p.Run("condor_status", "-af", "Name") != "" })
	if answer := p.Run("condor_status", "-af", "JobTracking", "JobTrackingReason"); !strings.HasPrefix(answer, "cgroup") {
		t.Skip("this test needs cgroups, and has", answer)
	}
	return p
}

func awaitLine(t *testing.T, p *testpool.Pool, name string) string {
	var text []byte
	testpool.Await(t, name, func() bool {
		text, _ = os.ReadFile(filepath.Join(p.Dir, name))
		return strings.HasSuffix(string(text), "\n")
	})
	return strings.TrimSpace(string(text))
}

func alive(pid string) bool {
	status, err := os.ReadFile("/proc/" + pid + "/status")
	return err == nil && !strings.Contains(string(status), "(zombie)")
}

// hider leaves a process with no session, parent or environment to tell whose it is.
const hider = `#!/bin/sh
cat /proc/self/cgroup >cgroups
(env -i setsid /bin/sh -c 'echo $$ >hidden; exec /bin/sleep 300' &)
until [ -s hidden ]; do sleep 0.01; done
exec sleep $1
`

func TestACgroupEndsWhatAJobHides(t *testing.T) {
	p := cgroupPool(t)
	p.Write("hider", hider)
	// While an older job runs, nothing but a cgroup can say that the process is not that one's.
	p.Write("older.sub", "executable = /bin/sleep\narguments = 300\nqueue\n")
	p.Run("condor_submit", "older.sub")
	testpool.Await(t, "the older job", func() bool { return p.Run("condor_q", "-af", "NumJobStarts") == "1\n" })
	p.Write("a.sub", "executable = hider\narguments = 0\nqueue\n")
	p.Run("condor_submit", "a.sub")
	hidden := awaitLine(t, p, "hidden")
	testpool.Await(t, "the hidden process to die", func() bool { return !alive(hidden) })
}

func TestNoCgroupOutlivesItsPool(t *testing.T) {
	p := cgroupPool(t)
	p.Write("hider", hider)
	p.Write("a.sub", "executable = hider\narguments = 300\nqueue\n")
	p.Run("condor_submit", "a.sub")
	hidden := awaitLine(t, p, "hidden")
	names := regexp.MustCompile(`(kuntur-[0-9a-f]{16})/.*(job-\d+)`).FindStringSubmatch(awaitLine(t, p, "cgroups"))
	if names == nil || !cgroupExists(names[1], names[2]) {
		t.Fatalf("the job is in no cgroup of its own: %q", names)
	}

	p.Kill("condor_master", "condor_startd")
	p.Run("kuntur", "up")
	testpool.Await(t, "the old job and its cgroup to go", func() bool { return !alive(hidden) && !cgroupExists(names[1], names[2]) })
	p.Run("kuntur", "down")
	if cgroupExists(names[1], names[1]) {
		t.Errorf("%s is still there", names[1])
	}
}

// cgroupExists looks in every hierarchy for a cgroup with a name, at or below one named base.
func cgroupExists(base, name string) (found bool) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		found = found || filepath.Base(path) == name && strings.Contains(path, base)
		return nil // other tests' cgroups come and go
	})
	return found
}
