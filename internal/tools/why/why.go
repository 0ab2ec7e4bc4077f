// Package why is "kuntur why". It prints what package ask finds out.
package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

// Command returns "kuntur why".
func Command(call *cli.Call) *cobra.Command {
	var target pool.Target
	var onlyFix bool
	var node string
	command := &cobra.Command{
		Use:   "why JOB|FILE.dag...",
		Short: "Say why a job or a DAG waits, is held or has failed, and what to do about it",
		Long: "Say why a job is as it is: the root cause, the evidence, and a command that would change it.\n" +
			"A job may be in the queue or the history. For a cluster, its jobs are grouped by cause.",
		Example: "  kuntur why 12.3\n  kuntur why 12\n  kuntur why pipeline.dag --node align",
	}
	command.Flags().StringVar(&target.Schedd, "name", "", "ask the schedd with that `NAME`")
	command.Flags().StringVar(&node, "node", "", "explain the DAG's node with that `NAME`")
	command.Flags().BoolVar(&onlyFix, "command", false, "print only the suggested command")
	cli.JSONFlag(command, call)
	return query.Command(command, &target, func(ctx context.Context, p *pool.Pool, _ *config.Config, words []string) error {
		words, err := ask.DAGsToIDs(ctx, p, words)
		if err != nil {
			return err
		}
		ids, err := parseIDs(words)
		if err != nil {
			return err
		}
		asker, out := ask.NewAsker(p), query.Buffer(call)
		var failure error
		for i, id := range ids {
			answer, err := asker.AskOf(ctx, id, node)
			switch {
			case err != nil:
				return cmp.Or(out.Flush(), err)
			case answer.Total == 0:
				fmt.Fprint(call.Stderr, answer.Groups[0].Text())
				failure = cmp.Or(call.PrintError(strings.TrimSpace(answer.Groups[0].Text())), error(cli.Exit(1)))
			case call.JSON:
				failure = cmp.Or(call.Print(answer), failure)
			case onlyFix:
				printCommands(out, answer)
			default:
				if i > 0 {
					fmt.Fprintln(out)
				}
				printAnswer(out, answer, id)
			}
		}
		return cmp.Or(out.Flush(), failure)
	})
}

func parseIDs(words []string) ([]job.ID, error) {
	if len(words) == 0 {
		return nil, errors.New("name a job or a cluster, as in `kuntur why 12.3`; `kuntur q` and `kuntur history` list them")
	}
	ids, failures := make([]job.ID, len(words)), make([]error, len(words))
	for i, word := range words {
		if ids[i], failures[i] = job.ParseID(word); failures[i] != nil {
			failures[i] = fmt.Errorf("%w%s", failures[i], query.BatchHint(word))
		}
	}
	return ids, errors.Join(failures...)
}

func printCommands(out io.Writer, a ask.Answer) {
	for _, group := range a.Groups {
		if len(group.Commands) > 0 {
			fmt.Fprintln(out, group.Shell())
		}
	}
}

func printAnswer(out io.Writer, a ask.Answer, id job.ID) {
	const toldInFull = 10
	if a.Total == 1 {
		fmt.Fprint(out, a.Groups[0].Text())
		return
	}
	var states []string
	for status, name := range [...]string{0: "not made yet", job.Idle: "idle", job.Running: "running", job.Removed: "removed",
		job.Completed: "completed", job.Held: "held", job.TransferringOutput: "transferring output", job.Suspended: "suspended"} {
		if a.States[status] > 0 {
			states = append(states, fmt.Sprintf("%d %s", a.States[status], name))
		}
	}
	if a.Unexamined > 0 {
		states = append(states, fmt.Sprintf("%d not looked at, being of too many kinds", a.Unexamined))
	}
	fmt.Fprintf(out, "Cluster %v has %d jobs: %s.\n", id, a.Total, strings.Join(states, ", "))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, group := range a.Groups {
		fmt.Fprintf(table, "  %d\t%s\t%s\n", group.Count, why.Printable(group.Cause), members(group))
	}
	_ = table.Flush() // out keeps its first error
	for _, group := range a.Groups[:min(len(a.Groups), toldInFull)] {
		fmt.Fprint(out, "\n", group.Text())
	}
}

func members(g ask.Group) string {
	var words []string
	for _, id := range g.Examples() {
		words = append(words, id.String())
	}
	if g.Count > int64(len(words)) {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}
