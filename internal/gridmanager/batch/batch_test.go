//go:build unix

package batch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/slurm"
)

// runScript does what slurmd would, and returns the run's record.
func runScript(t *testing.T, shell string, l launch, dir runDir, id string) string {
	t.Helper()
	script := l.script(dir)
	if strings.Contains(script, "\n#") || strings.Contains(script, "\r\n") {
		t.Errorf("sbatch would misread %q", script)
	}
	command := exec.Command(shell)
	command.Args[0], command.Stdin, command.Env = "sh", strings.NewReader(script), append(os.Environ(), "SLURM_JOB_ID="+id)
	said, _ := command.CombinedOutput()
	r, err := dir.record()
	if err != nil || r == nil {
		return fmt.Sprintf("no record: %v %s", err, said)
	}
	return fmt.Sprint(r.how, " ", r.code)
}

func FuzzAJobsTextStaysText(f *testing.F) {
	for _, seed := range []string{"plain", "it's", "$(touch x) `touch y` $HOME *", "a\r\n#SBATCH --wrap=b\n", "%j %[1]s", "-n", "a=b", `\"`, "\xff\x81", "UID"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name := "f" + strings.ReplaceAll(text, "/", "")
		dir := filepath.Join(t.TempDir(), name)
		if strings.Contains(text, "\x00") || os.Mkdir(dir, 0o700) != nil || len(name) > 200 {
			t.Skip("no file can have that name")
		}
		at := func(suffix string) string { return filepath.Join(dir, name+suffix) }
		program := "#!/bin/sh\nprintf '%s\\0' \"$@\" \"$V\"; cat; pwd -P >&2\n"
		if os.WriteFile(at(".sh"), []byte(program), 0o700) != nil || os.WriteFile(at(".in"), []byte("in"), 0o600) != nil {
			t.Fatal("the job's files cannot be written")
		}
		l := launch{dir, []string{at(".sh"), text, "", text}, []string{"x" + text + "=1", "V=" + text}, at(".in"), at(".out"), at(".err")}
		if got := runScript(t, "/bin/sh", l, runDir(dir), "1"); got != "exit 0" {
			t.Fatal(got)
		}
		out, _ := os.ReadFile(l.stdout)
		where, _ := os.ReadFile(l.stderr)
		if want := text + "\x00\x00" + text + "\x00" + text + "\x00in"; string(out) != want || !strings.HasSuffix(string(where), name+"\n") {
			t.Errorf("the job printed %q in %q, want %q", out, where, want)
		}
	})
}

func TestTheScriptRecordsHowTheProgramEnded(t *testing.T) {
	for _, shell := range []string{"/bin/sh", "/bin/bash"} {
		if _, err := os.Stat(shell); err != nil {
			continue
		}
		for program, want := range map[string]string{
			"exit 0": "exit 0", "exit 139": "exit 139", "exit 143": "exit 143", "kill -9 $$": "signal 9", "kill -TERM $$": "signal 15",
			"kill -PIPE $$": "exit 141", "kill -TERM $PPID; exit 2": "interrupted 2", "echo oops >&2; exit 200": "exit 200",
		} {
			dir := t.TempDir()
			l := launch{dir, []string{"/bin/sh", "-c", program}, nil, os.DevNull, os.DevNull, os.DevNull}
			if got := runScript(t, shell, l, runDir(dir), "1"); got != want {
				t.Errorf("under %s, %q gave %s, want %s", shell, program, got, want)
			}
		}
	}
}

func TestOnlyOneCopyOfAScriptRuns(t *testing.T) {
	work := t.TempDir()
	l := launch{work, []string{"/bin/sh", "-c", "echo $SLURM_JOB_ID >>ran"}, nil, os.DevNull, os.DevNull, os.DevNull}
	claimed, cancelled := runDir(t.TempDir()), runDir(t.TempDir())
	if err := cancelled.fence(); err != nil {
		t.Fatal(err)
	}
	for id, dir := range []runDir{claimed, claimed, cancelled, runDir(filepath.Join(work, "forgotten"))} {
		runScript(t, "/bin/sh", l, dir, fmt.Sprint(id))
	}
	if ran, _ := os.ReadFile(filepath.Join(work, "ran")); string(ran) != "0\n" {
		t.Errorf("these ran: %q", ran)
	}
}

func TestWhatEvidenceMeans(t *testing.T) {
	now := time.Unix(1000, 0)
	listed := func(states ...slurm.State) (jobs []slurm.Job) {
		for i, state := range states {
			jobs = append(jobs, slurm.Job{ID: fmt.Sprint(i + 1), State: state, End: now})
		}
		return jobs
	}
	exited, told := &record{how: "exit", code: 3}, &record{how: "interrupted"}
	for want, known := range map[string]evidence{
		"absent ":                         {id: "1"},
		"waiting 2":                       {id: "2", listed: listed(slurm.Pending, slurm.Pending)},
		"running 2":                       {id: "1", claimant: "2", listed: listed(slurm.Failed, slurm.Running)},
		"running 1":                       {claimant: "1", record: exited, listed: listed(slurm.Completing)},
		"waiting 1":                       {claimant: "1", listed: listed(slurm.Completed)},
		"over 7 exit 3":                   {claimant: "7", record: exited, listed: listed(slurm.Pending)},
		"over 1 47 Slurm ended":           {claimant: "1", record: exited, listed: listed(slurm.Timeout)},
		"over 1 34 Slurm ended":           {claimant: "1", record: exited, listed: listed(slurm.OutOfMemory)},
		"over 1 0 Slurm ended":            {claimant: "1", listed: listed(slurm.NodeFail)},
		"over 1 0 Slurm told":             {claimant: "1", record: told},
		"over 1 0 Slurm has forgotten":    {id: "1", claimant: "1"},
		"running 3":                       {id: "1", claimant: "3", listed: listed(slurm.Pending)},
		"over 9 0 Slurm's job 9 exited w": {listed: []slurm.Job{{ID: "9", State: slurm.Failed, ExitCode: 1}}},
	} {
		seen := known.sighting(now)
		got := [...]string{backend.Absent: "absent", backend.Waiting: "waiting", backend.Running: "running", backend.Over: "over"}[seen.Phase] + " " + seen.ID
		if failure := seen.End.GetFailure(); failure != nil {
			got += fmt.Sprint(" ", failure.Code, " ", failure.Reason)
		} else if seen.End != nil {
			got += fmt.Sprint(" exit ", seen.End.Exit.Code)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
