package tracking

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/process"
)

// sleeper starts a session. The function that it returns ends it, and reports whether it had been killed before.
func sleeper(t *testing.T, scratch string) (pid int, wasKilled func() bool) {
	command := exec.CommandContext(t.Context(), "sh", "-c", "echo; read line")
	command.Env, command.SysProcAttr = append(os.Environ(), ScratchVariable+"="+scratch), &syscall.SysProcAttr{Setsid: true}
	_, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err == nil {
		_, err = output.Read(make([]byte, 1)) // from here on its environment can be read
	}
	if err != nil {
		t.Fatal(err)
	}
	return command.Process.Pid, func() bool {
		_ = command.Process.Signal(syscall.SIGTERM) // its status tells which signal came first
		_ = command.Wait()
		return command.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	}
}

func TestTheLedgerReusesItsLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger")
	l, _, err := openLedger(path, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer l.file.Close()
	for _, session := range []int{1234567, 20, 30} {
		record, err := l.note(session)
		if err != nil {
			t.Fatal(err)
		}
		if session == 1234567 {
			l.erase(record)
		}
	}
	text, _ := os.ReadFile(path)
	if got := slices.Sorted(maps.Keys(parseLedger(string(text), process.Boot()))); !slices.Equal(got, []int{20, 30}) || len(text) != 3*lineWidth {
		t.Errorf("sessions %v in %q", got, text)
	}
	if got := parseLedger(string(text), "another boot"); got != nil {
		t.Errorf("after a reboot, sessions %v", got)
	}
}

func TestANewStartdKillsOnlyWhatTheLastOneLeft(t *testing.T) {
	path, execute := filepath.Join(t.TempDir(), "ledger"), t.TempDir()
	noted, notedKilled := sleeper(t, "")
	_, escapedKilled := sleeper(t, filepath.Join(execute, "dir_1"))
	reused, reusedKilled := sleeper(t, "")
	_, neighbourKilled := sleeper(t, filepath.Join(execute+"2", "dir_1"))
	text := fmt.Sprintf("%s%s\n%d %d\n%d %d\n", ledgerFormat, process.Boot(), noted, process.Uptime(), reused, time.Nanosecond)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	l, _, err := openLedger(path, execute)
	if err != nil {
		t.Fatal(err)
	}
	defer l.file.Close()
	if got := []bool{notedKilled(), escapedKilled(), reusedKilled(), neighbourKilled()}; !slices.Equal(got, []bool{true, true, false, false}) {
		t.Errorf("killed: the noted session, one that escaped it, one with a reused number, another startd's: %v", got)
	}
}

func TestJudge(t *testing.T) {
	early, late, ended := &Tree{scratch: "/x/early"}, &Tree{scratch: "/x/late", began: process.Uptime() + time.Hour}, &Tree{scratch: "/x/ended"}
	both, onlyLate := map[string]*Tree{early.scratch: early, late.scratch: late}, map[string]*Tree{late.scratch: late}
	for name, c := range map[string]struct {
		session, via int
		scratch      string
		live         map[string]*Tree
		owner        *Tree
		doomed       bool
	}{
		"in a live job's session":           {1, 1, "", both, early, false},
		"descended from an ended job":       {9, 2, early.scratch, both, ended, true},
		"an orphan that names a live job":   {9, 0, early.scratch, both, early, false},
		"an orphan that names an ended one": {9, 0, ended.scratch, both, nil, true},
		"hidden, with a suspect alive":      {9, 0, "", both, nil, false},
		"hidden, and older than every job":  {9, 0, "", onlyLate, nil, true},
		"naming a job younger than itself":  {9, 0, late.scratch, onlyLate, nil, true},
	} {
		pid, end := sleeper(t, c.scratch)
		v := view{sessions: map[int]*Tree{1: early, 2: ended}, live: c.live, execute: "/x"}
		if owner, doomed := v.judge(process.Member{Pid: pid, Session: c.session, Via: c.via}); owner != c.owner || doomed != c.doomed {
			t.Errorf("%s: belongs to %+v, and doomed is %v", name, owner, doomed)
		}
		end()
	}
}
