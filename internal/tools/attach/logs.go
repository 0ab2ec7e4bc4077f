package attach

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/pool/output"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Logs returns "kuntur logs".
func Logs(call *cli.Call) *cobra.Command {
	var follow, stderr bool
	var lines int64
	command := &cobra.Command{
		Use:   "logs JOB",
		Short: "Print a job's output, whether it is running or has finished",
		Long: "Print a job's standard output: from its machine while it runs, and afterwards from the file that it names.\n" +
			"A cluster stands for its first job.",
		Example: "  kuntur logs 12.3\n  kuntur logs -f --stderr --tail 20 12",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one job, as in `kuntur logs 12.0`")
			}
			id, err := oneJob(args[0])
			if err != nil {
				return err
			}
			file := &wire.TailedFile{}
			if command.Flags().Changed("tail") {
				if file.LastLines = &lines; lines < 0 {
					return fmt.Errorf("--tail takes a number of lines, not %d", lines)
				}
			}
			p, err := open(pool.Target{})
			if err != nil {
				return err
			}
			defer p.Close()
			err = output.NewLogs(readerFor(call, nil), id, file, stderr, follow).Run(command.Context(), p)
			if errors.Is(err, output.ErrHeld) {
				return cli.Exit(1)
			}
			return err
		},
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "wait for the job to start, and print what it writes until it ends or is held")
	command.Flags().BoolVar(&stderr, "stderr", false, "print its standard error instead")
	command.Flags().Int64VarP(&lines, "tail", "n", 0, "begin `N` lines before the end")
	return command
}
