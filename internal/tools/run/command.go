package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kuntur-htc/kuntur/internal/lang/sweep"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

const help = `Run jobs and wait for them. With no configuration, it starts a personal pool. It exits 0 only if all succeeded.

After --, a command is run once for each item. The items follow :::, or are the lines of the files after ::::, or of
standard input. Several lists make a job for each combination. Each job's output is printed whole when it ends.

  {}   the item        {.}  without its extension    {#}       the job's number
  {/}  its file name   {/.} that without extension   {1} {2.}  the same of the first list, the second...
  {//} its directory

With no placeholder the item is appended. For machines that lack your files, name them with --input and --output.

Each KEY=VALUE is a line of the submit file. A DAG that has failed resumes where it stopped, and one that is still
in the queue is followed.`

const examples = `  kuntur run -- wc -l {} ::: *.csv
  kuntur run --memory 2G --input {} --output {.}.png -- ./plot {} {.}.png ::: data/*.csv
  kuntur run --tag -- ./simulate --rate {1} --seed {2} ::: 0.1 0.5 ::: 1 2 3
  find . -name '*.log' | kuntur run --shell -- 'grep ERROR {} | sort > {.}.errors'
  kuntur run sweep.sub samples=1000
  kuntur run pipeline.dag --max-jobs 50`

// Command returns "kuntur run".
func Command(call *cli.Call) *cobra.Command {
	var forDAG dagFlags
	var forSweep sweepFlags
	command := &cobra.Command{
		Use:     "run [flags] {-- COMMAND... [::: ITEM...] | FILE.sub [KEY=VALUE...] | FILE.dag}",
		Short:   "Run a command for each of some items, a submit file or a DAG, and wait",
		Long:    help,
		Example: examples,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, dash := command.Context(), command.ArgsLenAtDash()
			if call.JSON && dash < 0 {
				call.Stdout = call.Stderr // a long wait still explains itself
			}
			switch {
			case dash >= 0:
				if err := refuse(forDAG.set, forSweep.set, "is for a DAG, and not for a command"); err != nil {
					return err
				}
				return runSweep(ctx, call, &forSweep, args[:dash], args[dash:])
			case len(args) == 0:
				return errors.New("name a submit file, as in `kuntur run sweep.sub`, or a command, as in `kuntur run -- wc -l {} ::: *.csv`")
			case slices.ContainsFunc(args, sweep.IsMarker) || slices.Contains(args, "{}"):
				return errNoDashes
			case ask.NamesDAG(args[0]):
				if err := refuse(forSweep.set, forDAG.set, "is for a command after --, and not for a DAG"); err != nil {
					return err
				}
				return runDAG(ctx, call, &forDAG, args)
			}
			if err := refuse(forDAG.set, nil, "is for a DAG, and the name "+args[0]+" does not end in .dag"); err != nil {
				return err
			} else if err := refuse(forSweep.set, nil, "is for a command after --, and "+args[0]+" is taken for a submit file"); err != nil {
				return err
			}
			return runFile(ctx, call, args[0], args[1:])
		},
	}
	forDAG.declare()
	forSweep.declare(forDAG.set.Lookup("max-jobs"))
	command.DisableFlagsInUseLine, command.Flags().SortFlags = true, false
	command.Flags().AddFlagSet(forSweep.set)
	cli.JSONFlag(command, call)
	command.Flags().AddFlagSet(forDAG.set)
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if !slices.Contains(call.Args, "--") && slices.ContainsFunc(call.Args, sweep.IsMarker) {
			return errNoDashes
		}
		return command.Parent().FlagErrorFunc()(command, err)
	})
	return command
}

var errNoDashes = errors.New("put -- before the command, as in `kuntur run -- wc -l {} ::: *.csv`")

func newFlagSet() *pflag.FlagSet {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SortFlags = false
	return set
}

// given returns those of a set's flags that are on the command line.
func given(set *pflag.FlagSet) (names []string) {
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			names = append(names, "--"+flag.Name)
		}
	})
	return names
}

// refuse fails if a flag is given that is in one set, and not in another, which may be nil.
func refuse(set, allowed *pflag.FlagSet, reason string) error {
	for _, name := range given(set) {
		if allowed == nil || !slices.Contains(given(allowed), name) {
			return fmt.Errorf("%s %s", name, reason)
		}
	}
	return nil
}
