package tools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/startd/container/agent"
	"github.com/kuntur-htc/kuntur/internal/tools/admin"
	"github.com/kuntur-htc/kuntur/internal/tools/attach"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/completion"
	"github.com/kuntur-htc/kuntur/internal/tools/daemons"
	"github.com/kuntur-htc/kuntur/internal/tools/doctor"
	"github.com/kuntur-htc/kuntur/internal/tools/join"
	"github.com/kuntur-htc/kuntur/internal/tools/mpi"
	"github.com/kuntur-htc/kuntur/internal/tools/pilot"
	"github.com/kuntur-htc/kuntur/internal/tools/run"
	"github.com/kuntur-htc/kuntur/internal/tools/security"
	"github.com/kuntur-htc/kuntur/internal/tools/service"
	"github.com/kuntur-htc/kuntur/internal/tools/watch"
	"github.com/kuntur-htc/kuntur/internal/tools/web"
	"github.com/kuntur-htc/kuntur/internal/tools/why"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
)

// Main runs the command that argv names, by argv[0] or by subcommand, and returns its exit status.
func Main(argv []string) int {
	call := &cli.Call{
		Name: strings.TrimSuffix(filepath.Base(argv[0]), ".exe"), Args: argv[1:],
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	ctx := pool.OnBusy(context.Background(), func(notice string) { fmt.Fprintf(call.Stderr, "%s: %s\n", call.Name, notice) })
	if status, ok := daemons.Main(call.Name); ok {
		return status
	}
	if call.Name == agent.Name {
		return agent.Main(argv)
	}
	if strings.HasPrefix(call.Name, "condor_scheduniv_exec.") { // as Pegasus starts DAGMan
		call.Name = "condor_dagman"
	}
	for _, tool := range slices.Concat(condorTools, nodeTools) {
		if tool.link == call.Name {
			return cli.Run(ctx, tool.run, call)
		}
	}
	call.Name = "kuntur"
	return cli.Run(ctx, kuntur, call)
}

func kuntur(ctx context.Context, call *cli.Call) error {
	root := newRoot(call)
	root.SetArgs(call.Args)
	command, err := root.ExecuteContextC(ctx)
	// The parser stops at a mistake, perhaps before it has seen --json.
	at, dashes := slices.Index(call.Args, "--json"), slices.Index(call.Args, "--")
	if flag := command.Flags().Lookup("json"); err != nil && flag != nil && at >= 0 && (dashes < 0 || at < dashes) {
		_ = flag.Value.Set("true") // which it takes
	}
	return err
}

const welcome = `Kuntur runs many jobs, on a laptop or on a pool of machines. It needs no set-up, and reads HTCondor's files.`

const firstSteps = `
To begin:
  kuntur run -- echo hello {} ::: a b c    run a command for each item
  kuntur run jobs.sub                      run a submit file, or a DAG
  kuntur q                                 list the jobs; "kuntur why JOB" explains one
`

func newRoot(call *cli.Call) *cobra.Command {
	cobra.EnableCommandSorting = false // the most needed come first
	root := &cobra.Command{
		Use:           "kuntur",
		Short:         welcome,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetHelpFunc(func(command *cobra.Command, _ []string) {
		fmt.Fprintf(command.OutOrStdout(), "%s\n\n%s", cmp.Or(command.Long, command.Short), command.UsageString())
		if !command.HasParent() {
			fmt.Fprint(command.OutOrStdout(), firstSteps)
		}
	})
	root.SetHelpCommandGroupID("own")
	root.SetFlagErrorFunc(suggestFlag)
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddGroup(&cobra.Group{ID: "own", Title: "Commands:"},
		&cobra.Group{ID: "condor", Title: "HTCondor's commands, also reached as condor_NAME after `kuntur links`:"})
	for _, command := range ownCommands(call) {
		command.GroupID = "own"
		completion.ForOwn(call, command)
		root.AddCommand(command)
	}
	for _, tool := range slices.Concat(condorTools, nodeTools) {
		command := &cobra.Command{
			Use: tool.name, Short: tool.summary, GroupID: "condor", DisableFlagParsing: true,
			Aliases: []string{tool.link}, ValidArgsFunction: completion.ForTool(tool.run),
			RunE: func(command *cobra.Command, args []string) error {
				call.Name, call.Args = "kuntur "+tool.name, args
				return tool.run(command.Context(), call)
			},
		}
		if strings.HasPrefix(tool.link, "kuntur_") {
			command.GroupID = "own"
		}
		command.SetHelpFunc(func(c *cobra.Command, _ []string) {
			c.SetContext(root.Context())
			_ = c.RunE(c, []string{"-help"})
		})
		root.AddCommand(command)
	}
	return root
}

// nodeTools are for the nodes of parallel jobs. A startd keeps their links.
var nodeTools = []tool{
	{chirp.LauncherName, "mpirun", "From inside a parallel job, start an MPI program across its nodes", mpi.Run},
	{chirp.AgentName, "rsh", "From inside a parallel job, run a command in another node", mpi.Rsh},
}

// ownCommands are those that HTCondor lacks. They take GNU-style flags.
func ownCommands(call *cli.Call) []*cobra.Command {
	return []*cobra.Command{
		run.Command(call), watch.Command(call), why.Command(call), attach.Logs(call), web.Command(call),
		daemons.Up(call), daemons.Down(call), daemons.Env(call), admin.Profile(call), admin.Metrics(call), doctor.Command(call),
		security.Invite(call), join.Command(call), pilot.Command(call), service.Command(call), security.Revoke(call), security.Flock(call),
		linksCommand(call), completion.Command(call),
	}
}
