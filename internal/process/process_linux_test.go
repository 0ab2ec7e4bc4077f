package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// A process may have only one.
var reaper = sync.OnceValue(NewReaper)

// shell returns a program, and the reading end of its output.
func shell(t *testing.T, script string) (Program, *os.File) {
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { output.Close(); input.Close() })
	return Program{Path: "/bin/sh", Argv: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH"), "NOTE=a=b"},
		Stdin: os.Stdin, Stdout: input, Stderr: os.Stderr, Session: true}, output
}

func TestEachChildGetsItsOwnExit(t *testing.T) {
	exits := map[string]Exit{"kill -9 $$": {BySignal: true, Code: 9}}
	for code := range 40 {
		exits[fmt.Sprint("exit ", code)] = Exit{Code: code}
	}
	var group sync.WaitGroup
	for script, want := range exits {
		program, _ := shell(t, script)
		group.Go(func() {
			child, err := reaper().Start(program)
			if err != nil {
				t.Error(err)
			} else if got := child.Wait(); got.BySignal != want.BySignal || got.Code != want.Code {
				t.Errorf("%s: %+v", script, got)
			}
		})
	}
	group.Wait()
}

func TestAnExitThatComesBeforeThePidIsNotLost(t *testing.T) {
	const pid = 1 << 30 // more than the kernel gives out
	r := &Reaper{children: map[int]*Child{}, early: map[int]earlyExit{}}
	child, err := r.Adopt(Promised{UID: os.Getuid()}, func() (int, error) {
		r.record(pid, Exit{Code: 7})
		return pid, nil
	})
	if err != nil || child.exit.Code != 7 {
		t.Errorf("the child is %+v, %v", child, err)
	}
}

func TestScanTracesAChildThatLeftItsSession(t *testing.T) {
	program, output := shell(t, `setsid sh -c 'echo $$; exec sleep 300' & wait`)
	child, err := reaper().Start(program)
	var escaped int
	if err == nil {
		defer child.Kill()
		_, err = fmt.Fscan(output, &escaped)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer Kill(escaped)
	var scanner Scanner
	for range 2 { // the second uses what the first remembered
		members, err := scanner.Scan(func(session int) bool { return session == child.Pid })
		for _, want := range []Member{{child.Pid, child.Pid, child.Pid}, {escaped, escaped, child.Pid}} {
			if err != nil || !slices.Contains(members, want) {
				t.Errorf("%v lacks %v: %v", members, want, err)
			}
		}
		if slices.ContainsFunc(members, func(m Member) bool { return m.Pid == os.Getpid() || m.Pid == os.Getppid() }) {
			t.Errorf("%v has more than descendants", members)
		}
	}
	if got := Variable(child.Pid, "NOTE"); got != "a=b" || Variable(child.Pid, "NOT") != "" {
		t.Errorf("NOTE is %q", got)
	}
}

func TestStatusIsReadPastAnOddName(t *testing.T) {
	before := Uptime()
	program, output := shell(t, `printf 'a) S 1 (b' >/proc/self/comm; echo 0; sleep 300`)
	child, err := reaper().Start(program)
	if err == nil {
		defer KillGroup(child.Pid)
		_, err = fmt.Fscan(output, new(int))
	}
	if err != nil {
		t.Fatal(err)
	}
	if status, ok := StatusOf(child.Pid); !ok || status.parent != os.Getpid() || status.Started < before-tick || status.Started > Uptime() {
		t.Errorf("the status is %+v, of a child started after %v", status, before)
	}
}

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	for range 2 {
		lock, err := Lock(t.Context(), path, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Lock(t.Context(), path, 10*time.Millisecond); !errors.Is(err, ErrLocked) {
			t.Errorf("a second holder got %v", err)
		}
		lock.Close()
	}
}
