package completion

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// ForTool completes one of HTCondor's commands from its table of flags.
func ForTool(run cli.Command) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		syntax := cli.SyntaxOf(command.Context(), run)
		if strings.HasPrefix(typed, "-") {
			return starting(typed, syntax.Spellings()), cobra.ShellCompDirectiveNoFileComp
		}
		expected := syntax.Expects(args)
		has := func(word string) bool { return strings.Contains(expected, word) }
		switch {
		case has("DAG"):
			return withEnding("dag")
		case command.Name() == "submit" && expected == syntax.Operands:
			return withEnding("sub", "submit")
		case expected == "DIR":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case has("LOG") || has("FILE") && !has("JOB") || expected == "COMMAND" || expected == "PROGRAM":
			return nil, cobra.ShellCompDirectiveDefault
		case has("CLUSTER") || has("JOB"):
			return jobs(command.Context(), typed, command.Name() == "history" || command.Name() == "transfer-data")
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

// ForOwn gives one of Kuntur's own commands, and those below it, the completion of its operands.
func ForOwn(call *cli.Call, command *cobra.Command) {
	for _, below := range command.Commands() {
		ForOwn(call, below)
	}
	if command.ValidArgsFunction == nil && command.ValidArgs == nil {
		command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if slices.Contains(call.Args, "--") { // cobra cannot say, since it also parses the line with one of its own
				return nil, cobra.ShellCompDirectiveDefault
			}
			return operands(command, args, typed)
		}
	}
}

func operands(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	numeric := strings.Trim(typed, "0123456789.") == "" && !strings.HasPrefix(typed, ".")
	switch name := command.Name(); {
	case name == "run" && len(args) == 0:
		return withEnding("sub", "submit", "dag")
	case name == "run":
		return nil, cobra.ShellCompDirectiveDefault
	case name == "links":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case name == "why" && !numeric:
		return withEnding("dag")
	case name == "why" || name == "logs" && len(args) == 0 || name == "watch":
		return jobs(command.Context(), typed, name != "watch")
	case name == "flock" && len(args) == 0:
		return starting(typed, []string{"list", "leave"}), cobra.ShellCompDirectiveNoFileComp
	case name == "profile" && len(args) < 2:
		return starting(typed, [][]string{{"master", "collector", "schedd", "startd"}, {"cpu", "heap", "goroutine"}}[len(args)]), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func withEnding(extensions ...string) ([]string, cobra.ShellCompDirective) {
	return extensions, cobra.ShellCompDirectiveFilterFileExt
}

func starting(typed string, choices []string) []string {
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) })
}
