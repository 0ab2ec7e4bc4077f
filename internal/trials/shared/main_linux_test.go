package shared

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.Main(m) }

const (
	head     = "head." + testpool.Domain
	noStartd = "DAEMON_LIST = MASTER, COLLECTOR, SCHEDD"

	aliceUID, bobUID = 4201, 4202
)

// isolated runs a test in namespaces of its own, beside the others.
func isolated(t *testing.T, body func(*testing.T)) {
	t.Helper()
	t.Parallel()
	testpool.Isolated(t, body)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// sh runs a script that must succeed, and returns its standard output without the last line end.
func sh(t *testing.T, p *testpool.Pool, script string) string {
	t.Helper()
	command, stderr := p.Shell(script), &strings.Builder{}
	command.Stderr = stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, stdout, stderr)
	}
	return strings.TrimSuffix(string(stdout), "\n")
}

// refused runs a script that must fail, and say why.
func refused(t *testing.T, p *testpool.Pool, script, why string) {
	t.Helper()
	if output, err := p.Shell(script).CombinedOutput(); err == nil || !strings.Contains(string(output), why) {
		t.Errorf("%s should fail with %q; it gave %v and\n%s", script, why, err, output)
	}
}

// submitHeld is a command that queues one job that never runs.
const submitHeld = "printf 'executable = /bin/true\\nhold = true\\nqueue\\n' | condor_submit -terse"

// submit queues a description, and returns its cluster.
func submit(t *testing.T, p *testpool.Pool, description string) string {
	t.Helper()
	p.Write("job.sub", description)
	cluster, _, _ := strings.Cut(sh(t, p, "condor_submit -terse job.sub"), ".")
	return cluster
}

// settle waits until no job of a cluster is idle or running, and returns the reasons of those that are held.
func settle(t *testing.T, p *testpool.Pool, cluster string) string {
	t.Helper()
	testpool.Await(t, "cluster "+cluster+" to end", func() bool {
		return sh(t, p, "condor_q -allusers -af ProcId -constraint 'JobStatus <= 2 && ClusterId == "+cluster+"'") == ""
	})
	return sh(t, p, "condor_q -allusers -af:j HoldReason -constraint 'JobStatus == 5 && ClusterId == "+cluster+"'")
}

// complete runs a description's jobs, none of which may be held.
func complete(t *testing.T, p *testpool.Pool, description string) {
	t.Helper()
	if held := settle(t, p, submit(t, p, description)); held != "" {
		t.Fatalf("held:\n%s", held)
	}
}

// shellJob starts the description of a job that runs a script, which has no quotes in it, on a machine.
func shellJob(machine, script string) string {
	return fmt.Sprintf("executable = /bin/sh\ntransfer_executable = false\narguments = \"-c '%s'\"\nrequirements = Machine == %q\n",
		strings.ReplaceAll(script, "$", "$(DOLLAR)"), machine)
}

// said runs a script as a job, and returns what it printed.
func said(t *testing.T, p *testpool.Pool, machine, script string) string {
	t.Helper()
	complete(t, p, shellJob(machine, script)+"should_transfer_files = yes\noutput = said\nerror = said\nqueue\n")
	return sh(t, p, "cat said && rm said")
}

// machineOf returns the pool's own machine, or joins one that sees the users' files. A "native" one has their accounts too.
func machineOf(t *testing.T, root *testpool.Pool, name string) *testpool.Pool {
	t.Helper()
	if name == head {
		return root
	}
	flags := map[string]string{"native": "--uid-domain " + testpool.Domain}[name]
	return root.Join(sh(t, root, "kuntur invite "+flags), name, "--filesystem-domain", testpool.Domain)
}

// describe returns a file's owner, mode and content.
func describe(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return "absent"
	}
	var content []byte
	if info.Mode().IsRegular() {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %v %s", info.Sys().(*syscall.Stat_t).Uid, info.Mode(), content)
}

// survey describes everything under a directory.
func survey(dir string) map[string]string {
	found := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		found[path] = describe(path)
		return nil // a daemon's files come and go
	})
	return found
}

// differences fails the test for each file that is not as expected.
func differences(t *testing.T, got, want map[string]string) {
	t.Helper()
	for path := range got {
		if _, expected := want[path]; !expected {
			t.Errorf("%s has appeared: %s", path, got[path])
		}
	}
	for path := range want {
		equal(t, path, got[path], want[path])
	}
}
