package security

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Flock returns "kuntur flock".
func Flock(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use: "flock [TOKEN | - | list | leave POOL]", Short: "Let jobs that find no room overflow to another pool", Args: cobra.MaximumNArgs(2),
		Long: "Let jobs that find no room overflow to the pool that made a token with `kuntur invite --role flock`.\n" +
			"That pool gets to see those jobs and their inputs, and sends back their outputs. With -, the token is read from standard input.",
		Example: "  kuntur flock kuntur1-T3hq...\n  kuntur flock list\n  kuntur flock leave cm.campus.example",
	}
	request := &wire.FlockRequest{}
	command.Flags().StringVar(&request.Pool, "as", "", "call the pool `NAME` in FLOCK_TO and RemotePool (default: its manager's name)")
	command.Flags().StringVar(&request.Guest, "name", "", "go by `NAME` in that pool (default: this machine's)")
	return query.Command(cli.WithJSON(call, command), nil, func(ctx context.Context, p *pool.Pool, _ *config.Config, args []string) error {
		leaving, listing := len(args) > 0 && args[0] == "leave", len(args) == 0 || args[0] == "list"
		switch {
		case leaving != (len(args) == 2):
			return errors.New("give a token, list, or leave and the name of a pool")
		case (leaving || listing) && request.Pool+request.Guest != "":
			return errors.New("--as and --name go with a token")
		case leaving:
			return leaveFlock(ctx, call, p, args[1])
		case listing:
			return listFlock(ctx, call, p)
		}
		request.Token = args[0]
		return joinFlock(ctx, call, p, request)
	})
}

func joinFlock(ctx context.Context, call *cli.Call, p *pool.Pool, request *wire.FlockRequest) error {
	if request.Token == "-" {
		const longest = 64 << 10
		text, err := io.ReadAll(io.LimitReader(source.NewReader(call.Stdin), longest))
		if err != nil {
			return err
		}
		request.Token = string(text)
	}
	joined, err := p.Flock(ctx, request)
	if err != nil {
		return err
	}
	fmt.Fprintf(call.Stdout, "The pool %s knows this schedd as %s, and its users as USER@%s.\n", joined.Name, joined.Guest, joined.Domain)
	if joined.State == wire.FlockPool_CONNECTED {
		fmt.Fprintln(call.Stdout, "Jobs that find no room here now overflow to it.")
	}
	printFault(call.Stdout, joined)
	return printPools(call, joined)
}

func printPools(call *cli.Call, hosts ...*wire.FlockPool) error {
	type pool struct {
		Name      string   `json:"name"`
		State     string   `json:"state"`
		Running   int64    `json:"running"`
		Offered   int64    `json:"offered"`
		KnownAs   string   `json:"known_as,omitempty"`
		Addresses []string `json:"addresses"`
		Cause     string   `json:"cause,omitempty"`
		Remedy    string   `json:"remedy,omitempty"`
	}
	pools := make([]pool, len(hosts))
	for i, h := range hosts {
		cause, remedy := why.FlockFault(h)
		pools[i] = pool{h.Name, strings.ToLower(h.State.String()), h.Running, h.Offered, h.Guest, cli.List(h.Addresses), cause, remedy}
	}
	return call.Print(cli.Object{"pools": pools})
}

func printFault(out io.Writer, host *wire.FlockPool) {
	if cause, remedy := why.FlockFault(host); cause != "" {
		fmt.Fprintln(out, why.Printable(fmt.Sprintf("No job flocks to %s: %s; %s.", host.Name, cause, remedy)))
	}
}

func leaveFlock(ctx context.Context, call *cli.Call, p *pool.Pool, name string) error {
	left, err := p.LeaveFlock(ctx, name)
	if err != nil {
		return err
	}
	fmt.Fprintf(call.Stdout, "No more jobs flock to %s.\n", left.Name)
	if left.Running > 0 {
		fmt.Fprintf(call.Stdout, "It is forgotten after the end of %s running there.\n", phrase.Count(left.Running, "job"))
	}
	left.State = wire.FlockPool_LEAVING
	return printPools(call, left)
}

func listFlock(ctx context.Context, call *cli.Call, p *pool.Pool) error {
	hosts, err := p.FlockPools(ctx)
	if err != nil {
		return err
	} else if call.JSON {
		return printPools(call, hosts...)
	}
	out := call.Stdout
	if len(hosts) == 0 {
		fmt.Fprintln(out, "No pool has invited this schedd. Run `kuntur invite --role flock` in one, and `kuntur flock TOKEN` here.")
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "POOL\tSTATE\tRUNNING\tOFFERED\tKNOWN AS\tMANAGER")
	for _, host := range hosts {
		known, address := "-", "-"
		if len(host.Addresses) > 0 {
			known, address = host.Guest, host.Addresses[0]
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\n", why.Printable(host.Name), strings.ToLower(host.State.String()), host.Running, host.Offered, known, address)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, host := range hosts {
		printFault(out, host)
	}
	return nil
}
