// Package service is "kuntur service": a machine that has joined a pool, as a Windows service.
//
//	place_windows.go    its directories, and who may use them
//	control_windows.go  installing and removing it
//	run_windows.go      its life, as the service manager sees it
package service

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// Command returns "kuntur service".
func Command(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use:     "service",
		Short:   "On Windows, manage the service that `kuntur join --service` installs",
		Example: "  kuntur service status\n  kuntur service install",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	for _, sub := range []struct {
		name, summary string
		run           func(context.Context, io.Writer) error
	}{
		{"install", "Install this binary as the service, or in place of the service's, and start it", Install},
		{"remove", "Stop and remove the service; the machine keeps its place in the pool", remove},
	} {
		command.AddCommand(&cobra.Command{
			Use: sub.name, Short: sub.summary, Args: cobra.NoArgs, Example: "  kuntur service " + sub.name,
			RunE: func(command *cobra.Command, _ []string) error { return sub.run(command.Context(), call.Stdout) },
		})
	}
	command.AddCommand(cli.WithJSON(call, &cobra.Command{
		Use: "status", Short: "Say whether the service runs, or why it does not", Args: cobra.NoArgs, Example: "  kuntur service status",
		RunE: func(*cobra.Command, []string) error { return status(call) },
	}))
	command.AddCommand(hiddenCommands()...)
	return command
}
