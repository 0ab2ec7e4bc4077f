package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// echo prints how it understood its command line.
func echo(_ context.Context, call *Call) error {
	note := func(name string) func(Use) error {
		return func(use Use) error {
			_, err := fmt.Fprint(call.Stdout, name, use.Options, use.Args)
			return err
		}
	}
	return Syntax{
		Summary: "Echo flags.", Operands: "[JOB...]",
		Operand: func(word string) error { return note(word)(Use{}) },
		Flags: []Flag{
			{Name: "con|straint", Args: "EXPR", Help: "select", Set: note("constraint")},
			{Name: "c|ount", Help: "count", Set: note("count")},
			{Name: "autoformat", Alias: "af", Args: "ATTR...", Options: "jr", Help: "print", Set: note("af")},
			{Name: "limit", Args: "N", Help: "stop", Set: func(Use) error { return errors.New("too low") }},
			{Name: "g|lobal"},
		},
	}.Parse(call)
}

func invoke(command Command, line string) (status int, stdout, stderr string) {
	var out, failures strings.Builder
	status = Run(context.Background(), command, &Call{Name: "tool", Args: strings.Fields(line), Stdout: &out, Stderr: &failures})
	return status, out.String(), failures.String()
}

func TestFlags(t *testing.T) {
	for line, want := range map[string]string{
		"-con x --constraint -1": "constraint[x]constraint[-1]",
		"-c -co 12 -":            "count[]count[]12[]-[]",
		"-af:j a b -count c":     "afj[a b]count[]c[]",
		"-h": "Usage: tool [flags] [JOB...]\nEcho flags.\n\n" +
			"  -constraint EXPR               select\n  -count                         count\n  -autoformat, -af[:jr] ATTR...  print\n" +
			"  -limit N                       stop\n  -help                          print this text\n",
	} {
		if status, got, stderr := invoke(echo, line); status != 0 || got != want {
			t.Errorf("%s: status %d, %q %s", line, status, got, stderr)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for line, want := range map[string]string{
		"-constraint":  "-constraint needs EXPR",
		"-af -count":   "-autoformat needs ATTR...",
		"-count:j":     "-count takes nothing after a colon",
		"-limit 0":     "-limit: too low",
		"-g":           "-global is not supported yet",
		"-constraints": "unknown flag -constraints; did you mean -constraint?",
		"-auto":        "unknown flag -auto; see tool -help",
		"--":           "unknown flag -; see tool -help",
	} {
		if status, _, got := invoke(echo, line); status != 1 || got != "tool: "+want+"\n" {
			t.Errorf("%s: status %d, %q", line, status, got)
		}
	}
}

func TestSomeErrorsSpeakForThemselves(t *testing.T) {
	for _, c := range []struct {
		err    error
		status int
		stderr string
	}{
		{fmt.Errorf("wrapped: %w", Exit(3)), 3, ""},
		{source.Problems{{Pos: source.Pos{File: "a.sub", Line: 2}, Cause: "wrong"}}, 1, "a.sub:2: wrong\n"},
	} {
		if status, _, stderr := invoke(func(context.Context, *Call) error { return c.err }, ""); status != c.status || stderr != c.stderr {
			t.Errorf("%v: status %d, %q", c.err, status, stderr)
		}
	}
}
