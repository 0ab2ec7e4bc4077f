package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/pool/output"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Logs returns "kuntur logs".
func Logs(call *cli.Call) *cobra.Command {
	var follow, stderr bool
	var lines int64
	var node string
	command := &cobra.Command{
		Use:   "logs JOB|FILE.dag",
		Short: "Print a job's output, whether it is running or has finished",
		Long: "Print a job's standard output: from its machine while it runs, and afterwards from the file that it names.\n" +
			"A cluster stands for its first job, and a DAG's node for the first job of its latest try.",
		Example: "  kuntur logs 12.3\n  kuntur logs -f --stderr --tail 20 12\n  kuntur logs --stderr pipeline.dag --node align",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one job, as in `kuntur logs 12.0`")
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
			id, err := findJob(command.Context(), p, args[0], node)
			if err != nil {
				return err
			}
			reader, finish := logsReader(call)
			err = output.NewLogs(reader, id, file, stderr, follow).Run(command.Context(), p)
			if errors.Is(err, output.ErrHeld) {
				err = cli.Exit(1)
			}
			return cmp.Or(finish(), err)
		},
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "wait for the job to start, and print what it writes until it ends or is held")
	command.Flags().BoolVar(&stderr, "stderr", false, "print its standard error instead")
	command.Flags().Int64VarP(&lines, "tail", "n", 0, "begin `N` lines before the end")
	command.Flags().StringVar(&node, "node", "", "print that of the DAG's node with that `NAME`")
	return cli.WithJSON(call, command)
}

// findJob returns the job that a word names or, given a node, that node's in the DAG that it names.
func findJob(ctx context.Context, p *pool.Pool, word, node string) (job.ID, error) {
	if node == "" && ask.NamesDAG(word) {
		return job.ID{}, fmt.Errorf("name one of its nodes with --node; DAGMan's own log is %s.dagman.out", word)
	} else if node == "" {
		return oneJob(word)
	}
	words, err := ask.DAGsToIDs(ctx, p, []string{word})
	if err != nil {
		return job.ID{}, err
	}
	id, err := oneJob(words[0])
	if err != nil {
		return id, err
	}
	dag, err := ask.NewAsker(p).Workflow(ctx, id)
	if err != nil {
		return id, err
	}
	for _, failure := range dag.Failures { // whose job is the one that failed, and need not be the first
		if failure.Node == node && failure.Job != nil {
			return job.Of(failure.Job).ID(), nil
		}
	}
	if cluster := dag.Clusters[node]; cluster != 0 {
		return job.ID{Cluster: cluster}, nil
	}
	for _, queued := range dag.Jobs { // all that is known if its files cannot be read
		if queued.Node == node {
			return queued.ID, nil
		}
	}
	explanation, err := dag.ExplainNode(node)
	return id, cmp.Or(err, fmt.Errorf("that node has no job in this run of the DAG. %s", explanation.Summary))
}

// logsReader prints the job's own bytes or, with --json, pieces of text. Finish prints what is left of a character.
func logsReader(call *cli.Call) (_ output.Reader, finish func() error) {
	reader := readerFor(call, nil)
	var text output.Decoder
	emit := func(piece output.Piece) error {
		if piece == (output.Piece{}) {
			return nil
		}
		return call.Print(piece)
	}
	if call.JSON {
		reader.Write = func(offset int64, data []byte) error { return emit(text.Decode(offset, data)) }
		reader.Say = func(note string) { _ = emit(output.Piece{Note: note}) } // the next write fails too
	}
	return reader, func() error { return emit(output.Piece{Text: text.Rest()}) }
}
