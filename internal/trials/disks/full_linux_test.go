package disks

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// smallDisk mounts a file system of 32 MiB.
func smallDisk(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(os.TempDir(), "small")
	must(t, os.Mkdir(dir, 0o755), syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=32m,mode=755"))
	return dir
}

// fillUp takes all the space of a disk, and returns the function that gives it back.
func fillUp(t *testing.T, dir string) (free func()) {
	t.Helper()
	filler := filepath.Join(dir, "filler")
	if err := os.WriteFile(filler, make([]byte, 33<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	return func() { must(t, os.Remove(filler)) }
}

// refusal runs a command that must fail, and returns what it said.
func refusal(t *testing.T, user *testpool.Pool, name string, args ...string) string {
	t.Helper()
	said, err := user.Command(name, args...).CombinedOutput()
	if err == nil {
		t.Fatalf("%s %q succeeded:\n%s", name, args, said)
	}
	return string(said)
}

func neverRestarted(t *testing.T, head *testpool.Pool) {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(head.Dir, "log", "MasterLog"))
	if err != nil || strings.Contains(string(log), "daemon=") {
		t.Errorf("the master's log has: %s%v", log, err)
	}
}

func TestAFullSpoolRefusesJobsAndLosesNone(t *testing.T) {
	t.Parallel()
	testpool.Isolated(t, func(t *testing.T) {
		spool := smallDisk(t)
		head := testpool.NewShared(t, "SPOOL = "+spool)
		alice := head.As("alice")
		alice.Write("gate.sh", "#!/bin/sh\necho $1 >>ran\nuntil [ -e go ]; do sleep 0.05; done\n")
		alice.Write("a.sub", "executable = gate.sh\narguments = $(Process)\nlog = a.log\nqueue 12\n")
		alice.Run("condor_submit", "a.sub")
		testpool.Await(t, "four jobs to start", func() bool { return alice.Run("condor_q", "-run", "-af", "NumJobStarts") == "1\n1\n1\n1\n" })

		free := fillUp(t, spool)
		if said := refusal(t, alice, "condor_submit", "a.sub"); !strings.Contains(said, spool+") is full, so nothing was queued") {
			t.Errorf("the submit was refused with: %s", said)
		}
		alice.Write("go", "")
		testpool.Await(t, "a query to say why the queue stands still", func() bool {
			said, _ := alice.Command("condor_q").CombinedOutput()
			return strings.Contains(string(said), "disk is full")
		})

		free()
		alice.Run("condor_wait", "-wait", "60", "a.log")
		alice.Run("kuntur", "run", "a.sub")
		if got := alice.Run("condor_history", "-af", "ExitCode", "NumJobStarts"); got != strings.Repeat("0 1\n", 24) {
			t.Errorf("two submits should have run once each, but the history has:\n%s", got)
		}
		if ran, err := os.ReadFile(filepath.Join(alice.Dir, "ran")); strings.Count(string(ran), "\n") != 24 {
			t.Errorf("the jobs that ran: %q, %v", ran, err)
		}
		neverRestarted(t, head)
	})
}

func TestAFullScratchDiskHoldsOrDelaysJobs(t *testing.T) {
	t.Parallel()
	testpool.Isolated(t, func(t *testing.T) {
		execute := smallDisk(t)
		head := testpool.NewShared(t, "EXECUTE = "+execute, "POLLING_INTERVAL = 1")
		alice := head.As("alice")
		must(t, os.WriteFile(filepath.Join(alice.Dir, "big"), make([]byte, 40<<20), 0o644))
		alice.Write("a.sub", "executable = /bin/true\nshould_transfer_files = YES\nrequest_disk = 8M\ntransfer_input_files = $(in)\nlog = a.log\nqueue\n")

		said := refusal(t, alice, "kuntur", "run", "a.sub", "in=big")
		if codes := alice.Run("condor_q", "-af", "HoldReasonCode", "HoldReasonSubCode"); codes != "13 28\n" || !strings.Contains(said, "big: no space left on device") {
			t.Errorf("an input that does not fit gave %q and:\n%s", codes, said)
		}
		testpool.Await(t, "the part that did fit to be removed", func() bool { entries, _ := os.ReadDir(execute); return len(entries) == 0 })

		free := fillUp(t, execute)
		testpool.Await(t, "the machine to say that it has no disk", func() bool { return alice.Run("condor_status", "-af", "Disk") == "0\n" })
		alice.Run("condor_submit", "a.sub", "in=a.sub")
		if status := alice.Run("condor_q", "2", "-af", "JobStatus"); status != "1\n" {
			t.Errorf("a job for a full machine has the status %q", status)
		}

		free()
		must(t, os.Truncate(filepath.Join(alice.Dir, "big"), 1<<20))
		alice.Run("condor_release", "1")
		alice.Run("condor_wait", "-wait", "60", "a.log")
		if got := alice.Run("condor_history", "-af", "ExitCode"); got != "0\n0\n" {
			t.Errorf("the jobs ended with %q", got)
		}
		neverRestarted(t, head)
	})
}

func TestAScratchDirectoryThatResistsIsAdvertisedAndRetried(t *testing.T) {
	t.Parallel()
	testpool.Isolated(t, func(t *testing.T) {
		head := testpool.NewShared(t, "NUM_CPUS = 1")
		alice := head.As("alice")
		alice.Write("gate.sh", "#!/bin/sh\nmkdir $TMPDIR/busy\nuntil [ -e go ]; do sleep 0.05; done\n")
		alice.Run("condor_submit", "executable=gate.sh", "log=a.log", "-queue", "3")
		var busy []string
		testpool.Await(t, "the first job", func() bool {
			busy, _ = filepath.Glob(filepath.Join(head.Dir, "execute", "*", "busy"))
			return len(busy) == 1
		})
		must(t, syscall.Mount("tmpfs", busy[0], "tmpfs", 0, "size=1m"))

		alice.Write("go", "")
		alice.Run("condor_wait", "-wait", "60", "a.log") // the only slot goes on working
		testpool.Await(t, "the machine to say what is pending", func() bool {
			said := alice.Run("condor_status", "-af", "ScratchDirsPending", "ScratchDirsPendingReason")
			return strings.HasPrefix(said, "1 ") && strings.Contains(said, busy[0]+": device or resource busy")
		})

		must(t, syscall.Unmount(busy[0], syscall.MNT_DETACH))
		testpool.Await(t, "the directory to go", func() bool {
			entries, _ := os.ReadDir(filepath.Join(head.Dir, "execute"))
			return len(entries) == 0 && alice.Run("condor_status", "-af", "ScratchDirsPending") == "0\n"
		})
	})
}
