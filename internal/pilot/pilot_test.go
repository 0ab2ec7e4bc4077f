package pilot

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
	"github.com/kuntur-htc/kuntur/internal/slurm"
)

func TestPodsAreReadAsPilots(t *testing.T) {
	const metadata = `"metadata": {"labels": {"kuntur-pilot": "p", "kuntur-whole": "true"}, "annotations": {"kuntur-size": "cpus=2 memory=256 gpus=1"}}`
	ours := func(state string) string { return `"containerStatuses": [{"name": "pilot", "state": {` + state + `}}]` }
	for _, c := range []struct {
		job, pod string
		phase    plan.Phase
		dead     bool
		reason   string
	}{
		{"", "", plan.Queued, false, "its Job has no pod yet"},
		{"", `"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes"}]`, plan.Queued, false, "Unschedulable: 0/3 nodes"},
		{"", ours(`"waiting": {"reason": "ContainerCreating"}`), plan.Queued, false, "ContainerCreating"},
		{"", ours(`"waiting": {"reason": "ImagePullBackOff", "message": "no"}`), plan.Ended, false, "its pod cannot start: ImagePullBackOff: no"},
		{"", ours(`"running": {}`), plan.Started, false, ""},
		{"", ours(`"terminated": {"exitCode": 0}`), plan.Ended, true, ""},
		{"", ours(`"terminated": {"exitCode": 137, "reason": "OOMKilled"}`), plan.Ended, true, "its container pilot exited with status 137: OOMKilled"},
		{"", ours(`"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}`), plan.Ended, false, "its container pilot exited with status 137: ContainerStatusUnknown"},
		{"", `"phase": "Failed", "reason": "NodeLost", ` + ours(`"running": {}`), plan.Ended, false, "its pod failed: NodeLost"},
		{"", `"phase": "Failed", "initContainerStatuses": [{"name": "fetch", "state": {"terminated": {"exitCode": 2, "reason": "Error"}}}]`, plan.Ended, false, "its container fetch exited with status 2: Error"},
		{`"conditions": [{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]`, "", plan.Ended, false, "its Job failed: BackoffLimitExceeded"},
	} {
		answer := `{"kind": "Job", ` + metadata + `, "status": {` + c.job + `}}`
		if c.pod != "" {
			answer = `{"kind": "List", "items": [{"kind": "Pod", ` + metadata + `, "status": {` + c.pod + `}}, ` + answer + `]}`
		}
		items, err := readItems([]byte(answer))
		want := plan.Pilot{Name: "p", Size: plan.Size{Cpus: 2, Memory: 256, GPUs: 1}, Phase: c.phase, Dead: c.dead, Reason: c.reason}
		if got := pilotsOf(items); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("%s\n got %+v (%v)\nwant %+v", answer, got, err, want)
		}
	}
}

func TestOnlyItsNodeCanSayThatAPilotIsDead(t *testing.T) {
	for j, want := range map[slurm.Job]bool{
		{State: slurm.Completed}: true, {State: slurm.Failed, ExitCode: 1}: true, {State: slurm.Timeout, Signal: 9}: true,
		{State: slurm.NodeFail, ExitCode: 1}: false, {State: slurm.Cancelled}: false, {State: slurm.Timeout}: false,
	} {
		if seenToEnd(j) != want {
			t.Errorf("%+v: want %v", j, want)
		}
	}
}

// The script is run with a program that prints what it was given, in place of Kuntur.
func TestTextStaysTextInTheScript(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a POSIX shell")
	}
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"'", `"`, "$(id)", "`id`", "\n", "\nEND\n", "\n#SBATCH -N2", " ", `\`, "%s", "*", ";", "é"}
	text := func() (text string) {
		for range 4 {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 10 {
		temp, dir, value := t.TempDir(), filepath.Join(t.TempDir(), text()), text()
		s := &Slurm{Dir: dir, Spec: Spec{Binary: filepath.Join(dir, "kuntur"), Time: time.Hour, Knobs: []string{"ODD=" + value}}}
		const program = "#!/bin/sh\nprintf '%s|' \"$_CONDOR_ODD\" \"$(cat)\"; shift $(($# - 2)); printf %s $1; exit 7\n"
		for _, err := range []error{os.Mkdir(dir, 0o700), os.WriteFile(s.Binary, []byte(program), 0o700), writeSecret(s.tokenFile("p"), "secret")} {
			if err != nil {
				t.Fatal(err)
			}
		}
		script := s.script(Order{Name: "p"})
		shell := exec.Command("sh", "-c", script)
		shell.Env = append(os.Environ(), "TMPDIR="+temp, "SLURM_JOB_END_TIME=1000")
		output, _ := shell.CombinedOutput()
		if want := fmt.Sprint(value, "|secret|@985"); string(output) != want || shell.ProcessState.ExitCode() != 7 || strings.Contains(script, "\n#SBATCH") {
			t.Fatalf("got %q and %v, want %q from:\n%s", output, shell.ProcessState, want, script)
		}
		left, _ := os.ReadDir(temp)
		if _, err := os.Stat(s.tokenFile("p")); err == nil || len(left) > 0 {
			t.Fatalf("the token or the state is left: %v", left)
		}
	}
}

func TestATemplateWithAMisspeltSpecIsRefused(t *testing.T) {
	k := &Kubernetes{Image: "lab/kuntur", template: []byte(`{"kind": "Pod", "spc": {"nodeSelector": {"disk": "ssd"}}}`)}
	if _, err := k.job("", Order{}); err == nil || !strings.Contains(err.Error(), `has "spc" at its top`) {
		t.Errorf("got %v", err)
	}
}
