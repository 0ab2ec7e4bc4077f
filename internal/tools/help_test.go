package tools

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/job/words"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// invocation finds a call of kuntur in a line of shell, up to what a shell would take for its end.
var invocation = regexp.MustCompile(`(?:^|[ (])kuntur ((?:'[^']*'|[^'|<>)#])*)`)

// parses returns the command that an example calls, having checked its flags and operands.
func parses(t *testing.T, arguments string) string {
	t.Helper()
	args, err := words.SplitArguments(arguments)
	if err != nil {
		t.Fatal(err)
	}
	command, rest, err := newRoot(&cli.Call{Stdout: io.Discard}).Find(args)
	if err == nil && !command.DisableFlagParsing {
		if err = command.ParseFlags(rest); err == nil {
			err = command.ValidateFlagGroups()
		}
		if err == nil {
			err = command.ValidateArgs(command.Flags().Args())
		}
	}
	if err != nil {
		t.Errorf("kuntur %s: %v", arguments, err)
	}
	return command.CommandPath()
}

func TestEveryOwnCommandHasExamplesThatParse(t *testing.T) {
	var check func(*cobra.Command)
	check = func(parent *cobra.Command) {
		for _, command := range parent.Commands() {
			if command.Hidden || command.DisableFlagParsing {
				continue
			}
			shown := false
			for line := range strings.Lines(command.Example) {
				for _, match := range invocation.FindAllStringSubmatch(line, -1) {
					shown = strings.HasPrefix(parses(t, match[1]), command.CommandPath()) || shown
				}
			}
			if check(command); !shown {
				t.Errorf("the help of `%s` has no example of it", command.CommandPath())
			}
		}
	}
	check(newRoot(&cli.Call{}))
}

func TestEveryToolsFlagsCanBeCompleted(t *testing.T) {
	ownParser := []string{"chirp"}
	for _, tool := range condorTools {
		if syntax := cli.SyntaxOf(t.Context(), tool.run); syntax.Summary == "" && !slices.Contains(ownParser, tool.name) {
			t.Errorf("%s does not give its table of flags", tool.link)
		}
	}
}
