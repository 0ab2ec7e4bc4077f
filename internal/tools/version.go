package tools

import (
	"context"
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/version"
)

func printVersion(_ context.Context, call *cli.Call) error {
	var lines []string
	line := func(text string) func(cli.Use) error {
		return func(cli.Use) error { lines = append(lines, text); return nil }
	}
	syntax := cli.Syntax{
		Summary: "Print the HTCondor version that Kuntur follows, and Kuntur's own as the build id.",
		Flags: []cli.Flag{
			{Name: "a|rch", Help: "print this machine's Arch", Set: line(version.Arch())},
			{Name: "o|psys", Help: "print this machine's OpSys", Set: line(version.OpSys())},
			{Name: "s|yscall"},
		},
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	if lines == nil {
		lines = []string{version.Condor(), version.Platform()}
	}
	for _, line := range lines {
		fmt.Fprintln(call.Stdout, line)
	}
	return nil
}
