// Package transcript runs the manual's transcripts, and compares what the commands print with what the page shows.
//
// A transcript is a code block of the kind "console". Besides:
//
//   - `cat FILE` makes the file from what is shown, if it is a submit file, a DAG, a script or a configuration that is not there yet.
//   - `export` and `cd` last for the rest of the replay.
//   - "..." stands for any text within a line, and a line of only that for any lines.
//   - Times and sizes need not agree, and lines that report progress are left out.
package transcript

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// A Step is one command, and what it prints.
type Step struct {
	Prompt  string // such as "$", or "bench#" for root on another machine
	Command string
	Output  string
}

var (
	block  = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")
	prompt = regexp.MustCompile(`^([a-z0-9]*\$|[a-z0-9]+#) (.*)\n`)
)

// Parse returns a page's transcripts.
func Parse(page string) (transcripts [][]Step) {
	for _, found := range block.FindAllStringSubmatch(page, -1) {
		var steps []Step
		for line := range strings.Lines(found[1]) {
			if words := prompt.FindStringSubmatch(line); words != nil {
				steps = append(steps, Step{Prompt: words[1], Command: words[2]})
			} else if steps != nil {
				steps[len(steps)-1].Output += line
			}
		}
		transcripts = append(transcripts, steps)
	}
	return transcripts
}

// Read returns the transcripts of a page, which must have some.
func Read(t testing.TB, path string) [][]Step {
	t.Helper()
	page, err := os.ReadFile(path)
	transcripts := Parse(string(page))
	if len(transcripts) == 0 {
		t.Fatalf("%s has no transcript (error: %v)", path, err)
	}
	return transcripts
}

var (
	shown    = regexp.MustCompile(`^cat ([\w-]+\.(?:sub|dag|sh|conf))$`)
	progress = regexp.MustCompile(`(?m)^\d+/\d+ done.*\n`)
	stalled  = regexp.MustCompile(`(?m)^Job \d+\.\d+ (?:is|waits|has) .*\n(?:(?:  |To ).*\n)*`)
	varying  = regexp.MustCompile(`(?m)\b(?:[\d.]+(?:ms|s|m))+\b|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|^Peak memory .*| +$`)
)

// Replay runs each step with the shell. A command may fail only if the page shows what it says.
func Replay(t testing.TB, steps []Step, shell func(script string) *exec.Cmd) {
	t.Helper()
	var lasting string
	for _, step := range steps {
		script := step.Command
		if strings.HasPrefix(script, "export ") || strings.HasPrefix(script, "cd ") {
			lasting, script = lasting+script+"\n", ""
		}
		if file := shown.FindStringSubmatch(script); file != nil {
			script = "test -e " + file[1] + " || install /dev/stdin " + file[1] + " <<'END OF FILE'\n" + step.Output + "END OF FILE\n" + script
		}
		got, err := shell(lasting + script).CombinedOutput()
		if err != nil && step.Output == "" || !step.Shows(string(got)) {
			t.Fatalf("%s %s\n%s(error: %v), but the page has\n%s", step.Prompt, step.Command, got, err, step.Output)
		}
	}
}

// Shows reports whether the page's output stands for this one.
func (s Step) Shows(output string) bool {
	if strings.HasPrefix(s.Command, "kuntur run ") { // on a slow machine it says what a job waits for
		output = stalled.ReplaceAllString(output, "")
	}
	steady := func(text string) string {
		return strings.TrimRight(varying.ReplaceAllString(progress.ReplaceAllString(text, ""), ""), "\n") + "\n"
	}
	pattern := strings.NewReplacer("\n"+`\.\.\.`+"\n", `\n(?:.*\n)*`, `\.\.\.`, `.*`).Replace(regexp.QuoteMeta("\n" + steady(s.Output)))
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString("\n" + steady(output))
}
