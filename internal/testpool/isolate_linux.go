package testpool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// A User is an account that an isolated test has.
type User struct {
	Name     string
	UID, GID int
	Groups   []uint32 // besides its own
}

// LabGroup is a group that alice and carol are in, and bob is not.
const LabGroup = 4300

// Users returns the accounts of an isolated test.
func Users() []User {
	return []User{
		{Name: "root"},
		{Name: "daemon", UID: 1, GID: 1},
		{Name: "nobody", UID: nobody, GID: nobody},
		{Name: "alice", UID: 4201, GID: 4201, Groups: []uint32{LabGroup}},
		{Name: "bob", UID: 4202, GID: 4202},
		{Name: "carol", UID: 4203, GID: 4203, Groups: []uint32{LabGroup}},
	}
}

// isolatedVariable names the test that this process is there to run.
const isolatedVariable = "KUNTUR_TEST_ISOLATED"

// Isolated runs the test again in a process with mount, network and process namespaces of its own, and calls
// body there. That process has only loopback, and only the accounts of [Users]. Whatever it starts or mounts
// ends with it, and what it leaves in the temporary directory is removed. It needs root.
//
// What the test does before this call is done twice.
func Isolated(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	if os.Getenv(isolatedVariable) == t.Name() {
		if err := furnish(); err != nil {
			t.Fatalf("set up the namespaces: %v", err)
		}
		body(t)
		return
	}
	Need(t, Root, "getent", "id")
	output, err := runIsolated(t, publicDir(t))
	switch {
	case errors.Is(err, os.ErrPermission) && os.Getenv("CI") != "true":
		t.Skip("this test needs the right to make namespaces")
	case err == nil && strings.Contains(output, "--- SKIP: "+t.Name()+" "):
		t.Skip(output)
	case err != nil || !strings.Contains(output, "--- PASS: "+t.Name()+" "):
		t.Fatalf("in its namespaces: %v\n%s", err, output)
	}
	t.Log(output)
}

func runIsolated(t *testing.T, temp string) (string, error) {
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	command, err := again(t.Context(), t.Name(), temp, "-test.v", "-test.timeout=8m", "-test.run="+only)
	if err != nil {
		return "", err
	}
	output, err := command.CombinedOutput()
	// The mark keeps `go test` from taking these lines for its own.
	return "| " + strings.ReplaceAll(string(output), "\n", "\n| "), err
}

// again prepares this test binary to run in new namespaces, for the test with a name.
func again(ctx context.Context, name, temp string, args ...string) (*exec.Cmd, error) {
	dependOnSources()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The shell stays, as the process that reaps orphans.
	command := exec.CommandContext(ctx, "sh", append([]string{"-c", `"$@"; exit`, "sh", self}, args...)...)
	command.Env = append(os.Environ(), isolatedVariable+"="+name, builtVariable+"="+binDir, "TMPDIR="+temp)
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID, Pdeathsig: unix.SIGKILL}
	return command, nil
}

// publicDir returns a temporary directory that every user can write to. Its path is short enough for sockets.
func publicDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "k") //nolint:usetesting // only root could enter that one
	if err == nil {
		t.Cleanup(func() {
			if err := os.RemoveAll(dir); err != nil {
				t.Error(err)
			}
		})
		err = os.Chmod(dir, 0o777|os.ModeSticky)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func homeOf(name string) string { return filepath.Join(os.TempDir(), "home", name) }

func furnish() error {
	unix.Umask(0o022)
	// Nothing is mounted unless this has worked, or it would show outside.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	var passwd, group string
	var lab []string
	err := errors.Join(unix.Mount("proc", "/proc", "proc", 0, ""), raiseLoopback())
	for _, u := range Users() {
		home := homeOf(u.Name)
		passwd += fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n", u.Name, u.UID, u.GID, home)
		group += fmt.Sprintf("%s:x:%d:\n", u.Name, u.GID)
		if len(u.Groups) > 0 {
			lab = append(lab, u.Name)
		}
		err = errors.Join(err, os.MkdirAll(home, 0o755), os.Chown(home, u.UID, u.GID))
	}
	group += fmt.Sprintf("lab:x:%d:%s\n", LabGroup, strings.Join(lab, ","))
	return errors.Join(err, cover("/etc/passwd", passwd), cover("/etc/group", group))
}

// cover gives a file other contents, in this mount namespace.
func cover(path, text string) error {
	own := filepath.Join(os.TempDir(), filepath.Base(path))
	return cmp.Or(os.WriteFile(own, []byte(text), 0o644), unix.Mount(own, path, "", unix.MS_BIND, ""))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
