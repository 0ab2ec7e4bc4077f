package windows

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestTheServiceRunsJobsWithoutItsOwnRights(t *testing.T) {
	t.Parallel()
	machine := testpool.NewWindows(t)
	linux := testpool.New(t, rig.Hosting()...)
	linux.Run("kuntur", "up")
	state := filepath.Join(testpool.WinePrefix(), "drive_c", "ProgramData", "Kuntur")
	kuntur := func(wantFailure bool, want string, args ...string) {
		t.Helper()
		stdout, stderr, err := testpool.Try(t, machine.Command("kuntur", args...))
		if (err != nil) != wantFailure || !strings.Contains(stdout+stderr, want) {
			t.Fatalf("kuntur %s: %v: %s%s\nwant %q", args[:2], err, stdout, stderr, want)
		}
	}
	t.Cleanup(func() {
		remove := exec.Command("wine", filepath.Join(testpool.WineBin(), "kuntur.exe"), "service", "remove")
		remove.Env = machine.Env
		_, _, _ = testpool.Try(t, remove) // it is gone unless the test has failed
		_ = os.RemoveAll(state)
	})

	kuntur(true, "not installed", "service", "status")
	kuntur(true, "has not joined", "service", "install")
	forQueue := strings.TrimSpace(linux.Run("kuntur", "invite", "--role", "access"))
	for range 2 { // the first does not spend it
		kuntur(true, "the service only runs jobs", "join", "--service", "--name", "served", forQueue)
	}
	kuntur(false, "The service Kuntur is running", "join", "--service", "--name", "served", strings.TrimSpace(linux.Run("kuntur", "invite")))
	kuntur(false, "is running", "service", "status")
	if got := inWine(t, machine, "reg", "query", `HKLM\System\CurrentControlSet\Services\Kuntur`); !strings.Contains(got, `"C:\Program Files\Kuntur\kuntur.exe" service run`) ||
		!regexp.MustCompile(`Start +REG_DWORD +0x2`).MatchString(got) {
		t.Errorf("the service is registered as%s", got)
	}

	got := outcome(t, linux, "executable = "+witness(t)+"\nenvironment = WITNESS=token")
	if want := `^administrator false\nprivileges 1\nstation kuntur-\d+-\d+\nprofile in scratch true\nexit 0$`; !regexp.MustCompile(want).MatchString(got) {
		t.Errorf("the job says\n%s", got)
	}
	linux.Write("litter.bat", batch("mkdir deep", `echo x> deep\file`, "echo made"))
	if got := outcome(t, linux, "executable = litter.bat"); got != "made\nexit 0" {
		t.Errorf("a batch file says\n%s", got)
	}
	testpool.Await(t, "the scratch directories to go", func() bool {
		left, err := os.ReadDir(filepath.Join(state, "execute"))
		return err == nil && len(left) == 0
	})
	if got := linux.Run("condor_status", "-af", "HasWindowsRunAsOwner"); strings.Contains(got, "true") {
		t.Errorf("HasWindowsRunAsOwner is %s", got)
	}

	file := filepath.Join(state, "condor_config")
	sound, err := os.ReadFile(file)
	if err != nil || os.WriteFile(file, append(sound, "START = (\r\n"...), 0o644) != nil {
		t.Fatal("cannot spoil the configuration:", err)
	}
	kuntur(true, "START", "service", "install")
	kuntur(true, "It failed: ", "service", "status")
	if err := os.WriteFile(file, sound, 0o644); err != nil {
		t.Fatal(err)
	}
	kuntur(false, "is running", "service", "install")
	kuntur(false, "is removed", "service", "remove")
	testpool.Await(t, "the machine to leave", func() bool { return linux.Run("condor_status", "-af", "Machine") == "" })
}
