package slurm

import (
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"
)

func FuzzQuotedTextReachesTheShellUnchanged(f *testing.F) {
	for _, seed := range []string{"", "a b", "it's", "$(x) `y` $z *", "a\r\nb\n", "\n#SBATCH --wrap=x", `\'\`, "\xff\x81\x88", "'\n'"} {
		f.Add(seed, "-n")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if _, err := exec.LookPath("/bin/sh"); err != nil || strings.Contains(first+second, "\x00") {
			t.Skip("needs /bin/sh, and text without a NUL")
		}
		script := `printf '%s\0' ` + Command(first, second) + "\n"
		if strings.Contains(script, "\n#") || strings.Contains(script, "\r\n") {
			t.Errorf("sbatch would misread %q", script)
		}
		shell := exec.Command("/bin/sh")
		shell.Stdin = strings.NewReader(script)
		if got, err := shell.Output(); err != nil || string(got) != first+"\x00"+second+"\x00" {
			t.Errorf("%q and %q came back as %q, %v", first, second, got, err)
		}
	})
}

func TestArguments(t *testing.T) {
	const fixed = " --parsable --no-requeue --ignore-pbs"
	for want, request := range map[string]Request{
		"--output=/dev/null":   {},
		"--output=/a/100%%j":   {Output: "/a/100%j"},
		`--output=/a/b\\c%j`:   {Output: `/a/b\c%j`},
		"--time=2 --output=/o": {Limit: 61 * time.Second, Output: "/o"},
		"--partition=-p --cpus-per-task=2 --gres=gpu:1 --mem=5M -q high --no-requeue --job-name=n --output=/o": {
			Name: "n", Partition: "-p", CPUs: 2, GPUs: 1, MemoryMB: 5, Output: "/o", Extra: []string{"-q", "high"},
		},
		"--mem-per-cpu=1G --gpus=2 --no-requeue --output=/o": {GPUs: 1, MemoryMB: 5, Output: "/o", Extra: []string{"--mem-per-cpu=1G", "--gpus=2"}},
	} {
		if got, err := request.Arguments(); err != nil || strings.Join(got, " ") != want+fixed {
			t.Errorf("got %q, %v; want %s", got, err, want+fixed)
		}
	}
	for _, extra := range []string{"--array=1-9", "--arr=1-9", "--test", "--help", "-a1", "--wrap x", "other.sh", "--qos=a b", "-N1 : -N2", "-J x", "--qos=\x00"} {
		if got, err := (Request{Extra: strings.Fields(extra)}).Arguments(); err == nil {
			t.Errorf("%q gave %q", extra, got)
		}
	}
}

func TestListing(t *testing.T) {
	rows := strings.NewReplacer("|", fieldEnd, ";", rowEnd+"\n").Replace
	got, err := parseJobs(rows("Welcome\n1|FAILED|768|100|160|node|NonZeroExitCode|a\nb|(null);2|PENDING|9|N/A|NONE||None|c|d;"))
	want := []Job{
		{ID: "1", Name: "a\nb", State: Failed, Reason: "NonZeroExitCode", Nodes: "node", ExitCode: 3, Start: time.Unix(100, 0), End: time.Unix(160, 0)},
		{ID: "2", Name: "c", Comment: "d", State: Pending, Signal: 9},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := parseJobs(rows("1|RUNNING|0")); err == nil {
		t.Errorf("a list that was cut short gave %+v", got)
	}
}

func TestAnOutageIsNotARefusal(t *testing.T) {
	const failed = "sbatch: error: Batch job submission failed: "
	for complaint, want := range map[string]Trouble{
		failed + "Invalid partition name specified":                      Refused,
		failed + "Unable to contact slurm controller (connect failure)":  Unreachable,
		failed + "Unable to contact slurm controller (receive failure)":  Uncertain,
		failed + "Socket timed out on send/recv operation":               Uncertain,
		"sbatch: error: QOSMaxSubmitJobPerUserLimit\n" + failed + "Job.": Unreachable,
	} {
		if got := failure("sbatch", complaint, ""); got.Trouble != want || strings.Contains(got.Words, "sbatch") {
			t.Errorf("%q gave %+v, want trouble %d", complaint, *got, want)
		}
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := (Client{}).Jobs(t.Context()); TroubleOf(err) != Missing {
		t.Errorf("with no squeue: %v", err)
	}
}
