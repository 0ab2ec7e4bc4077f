package testpool

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// everyTest stands in isolatedVariable for all the tests of a package.
const everyTest = "*"

// Host is the machine's name under [MainIsolated].
const Host = "node"

type runFunc func() int

func (run runFunc) Run() int { return run() }

// MainIsolated is [Main] for a package whose tests share servers. All of them run in one set of namespaces, like
// those of [Isolated], which ends with the last. Each test begins with [NeedIsolation].
func MainIsolated(m *testing.M) {
	status := 0
	Main(runFunc(func() int {
		status = runTogether(m)
		return status
	}))
	if status != 0 {
		os.Exit(status)
	}
}

func runTogether(m *testing.M) int {
	switch {
	case os.Getenv(isolatedVariable) == everyTest:
		if err := cmp.Or(furnish(), unix.Sethostname([]byte(Host)), cover("/etc/hosts", "127.0.0.1 "+Host+" localhost\n")); err != nil {
			panic(err)
		}
		return m.Run()
	case os.Getenv(isolatedVariable) != "" || !has(Root):
		return m.Run()
	}
	err := runAllIsolated()
	var failed *exec.ExitError
	switch {
	case errors.Is(err, os.ErrPermission):
		return m.Run()
	case errors.As(err, &failed):
		return failed.ExitCode()
	case err != nil:
		panic(err)
	}
	return 0
}

func runAllIsolated() error {
	temp, err := os.MkdirTemp("", "k")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	// Such tests mostly wait for their servers. A -parallel of the caller's comes later, and wins.
	command, err := again(context.Background(), everyTest, temp, append([]string{"-test.parallel=16"}, os.Args[1:]...)...)
	if err = cmp.Or(err, os.Chmod(temp, 0o777|os.ModeSticky)); err != nil {
		return err
	}
	command.SysProcAttr.Cloneflags |= unix.CLONE_NEWUTS
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

// NeedIsolation is [Need] for the namespaces of [MainIsolated].
func NeedIsolation(t testing.TB) {
	t.Helper()
	Need(t, Root, "getent", "id")
	dependOnSources()
	if os.Getenv(isolatedVariable) == "" {
		Need(t, "the right to make namespaces")
	}
}
