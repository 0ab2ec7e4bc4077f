package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestReadme(t *testing.T) { replayReadme(t, ".") }

func TestFloodsExample(t *testing.T) { replayReadme(t, "examples/floods") }

// replayReadme replays the first transcript of a directory's README, in a copy of the examples.
func replayReadme(t *testing.T, dir string) {
	p := testpool.New(t)
	readme, err := os.ReadFile(filepath.Join("../..", dir, "README.md"))
	if err == nil {
		err = os.CopyFS(filepath.Join(p.Dir, "examples"), os.DirFS("../../examples"))
	}
	if err != nil {
		t.Fatal(err)
	}
	_, transcript, _ := strings.Cut(string(readme), "```console")
	transcript, _, _ = strings.Cut(transcript, "\n```")
	steps := strings.Split(transcript, "\n$ ")[1:]
	if len(steps) == 0 {
		t.Fatal("the README has no transcript")
	}
	// How long the jobs take, and so whether their progress is shown and what they are seen to use, depends on the machine.
	timing := regexp.MustCompile(`(?m) in [\d.]+m?s\.$|^(\d+/\d+ done|Peak memory ).*\n`)
	for _, step := range steps {
		command, want, _ := strings.Cut(step+"\n", "\n")
		shell := exec.Command("sh", "-c", strings.Replace(command, "go run ./cmd/kuntur", "kuntur", 1))
		shell.Dir, shell.Env = filepath.Join(p.Dir, dir), p.Env
		got, err := shell.CombinedOutput()
		if err != nil || timing.ReplaceAllString(string(got), "") != timing.ReplaceAllString(want, "") {
			t.Fatalf("$ %s\n%s(error: %v), but the README has\n%s", command, got, err, want)
		}
	}
}
