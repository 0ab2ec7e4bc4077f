// Package why is "kuntur why". It gathers facts for the engine in internal/why, as other tools do through an [Asker].
package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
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
	return query.Command(command, &target, func(ctx context.Context, p *pool.Pool, _ *config.Config, words []string) error {
		words, err := dagsToIDs(ctx, p, words)
		if err != nil {
			return err
		}
		ids, err := parseIDs(words)
		if err != nil {
			return err
		}
		asker, out := NewAsker(p), query.Buffer(call)
		var failure error
		for i, id := range ids {
			answer, err := asker.askOf(ctx, id, node)
			switch {
			case err != nil:
				return cmp.Or(out.Flush(), err)
			case answer.Total == 0:
				fmt.Fprint(call.Stderr, answer.Groups[0].Text())
				failure = cli.Exit(1)
			case onlyFix:
				answer.printCommands(out)
			default:
				if i > 0 {
					fmt.Fprintln(out)
				}
				answer.print(out, id)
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
		ids[i], failures[i] = job.ParseID(word)
	}
	return ids, errors.Join(failures...)
}

func (a Answer) printCommands(out io.Writer) {
	for _, group := range a.Groups {
		if len(group.Commands) > 0 {
			fmt.Fprintln(out, group.Shell())
		}
	}
}

func (a Answer) print(out io.Writer, id job.ID) {
	const toldInFull = 10
	if a.Total == 1 {
		fmt.Fprint(out, a.Groups[0].Text())
		return
	}
	var states []string
	for status, name := range [...]string{0: "not made yet", job.Idle: "idle", job.Running: "running", job.Removed: "removed",
		job.Completed: "completed", job.Held: "held", job.TransferringOutput: "transferring output", job.Suspended: "suspended"} {
		if a.states[status] > 0 {
			states = append(states, fmt.Sprintf("%d %s", a.states[status], name))
		}
	}
	if a.unexamined > 0 {
		states = append(states, fmt.Sprintf("%d not looked at, being of too many kinds", a.unexamined))
	}
	fmt.Fprintf(out, "Cluster %v has %d jobs: %s.\n", id, a.Total, strings.Join(states, ", "))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, group := range a.Groups {
		fmt.Fprintf(table, "  %d\t%s\t%s\n", group.Count, why.Printable(group.Cause), group.members())
	}
	_ = table.Flush() // out keeps its first error
	for _, group := range a.Groups[:min(len(a.Groups), toldInFull)] {
		fmt.Fprint(out, "\n", group.Text())
	}
}

func (g Group) members() string {
	const most = 5
	var words []string
	for _, id := range slices.SortedFunc(slices.Values(g.ids), job.ID.Compare)[:min(len(g.ids), most)] {
		words = append(words, id.String())
	}
	if g.Count > int64(len(words)) {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}
