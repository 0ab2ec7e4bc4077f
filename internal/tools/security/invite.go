// Package security has the commands about who belongs to a pool and who may use it.
package security

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Invite returns "kuntur invite".
func Invite(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use: "invite", Short: "Print a token with which another machine can join the pool", Args: cobra.NoArgs,
		Long:    "Print a token with which another machine can join the pool, by `kuntur join TOKEN`.\nThe token is a secret: whoever has it can add a machine that gets to see jobs and their inputs.",
		Example: "  kuntur invite\n  kuntur invite --uses 50 --expires 2h\n  kuntur invite --role access --uid-domain lab.example\n  kuntur invite --role flock",
	}
	request, flags := &wire.InviteRequest{}, command.Flags()
	expires := flags.String("expires", "1d", "how long the token can be used, as a `TIME` such as 30m, 12h or 7d")
	flags.Int64Var(&request.Uses, "uses", 1, "how many machines can join with it")
	flags.StringVar(&request.Role, "role", string(trust.Execute), `"execute" or "worker" to run jobs, "access" to keep a queue, "flock" for another pool's schedd, or "manager" for failover`)
	flags.StringVar(&request.UidDomain, "uid-domain", "", "the `DOMAIN` whose accounts the machines have (default: each its own)")
	flags.StringVar(&request.User, "user", "", "keep the machines for this `USER`'s jobs")
	flags.BoolVar(&request.SharedAccount, "shared-account", false, "let a machine that is not joined as root run everyone's jobs, with nothing to keep them apart")
	flags.StringSliceVar(&request.Addresses, "address", nil, "where the machines find the manager, as `HOST[:PORT]` (default: its own addresses)")
	return query.Command(cli.WithJSON(call, command), &pool.Target{}, func(ctx context.Context, p *pool.Pool, _ *config.Config, _ []string) error {
		lifetime, err := cli.ParseSpan(*expires)
		if err != nil {
			return fmt.Errorf("--expires takes a time such as 30m, 12h or 7d, not %q", *expires)
		}
		request.LifetimeSeconds = int64(lifetime.Round(time.Second) / time.Second)
		if request.Role == "worker" {
			request.Role = string(trust.Execute)
		}
		if request.Uses < 1 || request.LifetimeSeconds < 1 {
			return errors.New("--uses must be at least 1, and --expires at least 1s")
		}
		token, err := p.Invite(ctx, request)
		if err != nil {
			return err
		}
		fmt.Fprintln(call.Stdout, token)
		return call.Print(cli.Object{"token": token, "role": request.Role, "uses": request.Uses, "expires_at": cli.Moment(time.Now().Add(lifetime))})
	})
}

// Revoke returns "kuntur revoke".
func Revoke(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use: "revoke NAME | TOKEN", Short: "Put a machine out of the pool, or withdraw an invitation", Args: cobra.ExactArgs(1),
		Long:    "Put a machine out of the pool, at once and for good. Its name can be used again, but not the token that it joined with.\nJobs that it was running start elsewhere when their leases end.",
		Example: "  kuntur revoke bench3\n  kuntur revoke kuntur1-T3hq...",
	}
	return query.Command(cli.WithJSON(call, command), &pool.Target{}, func(ctx context.Context, p *pool.Pool, _ *config.Config, args []string) error {
		err := p.Revoke(ctx, args[0])
		if err != nil {
			return err
		}
		if _, err := trust.ParseInvitation(args[0]); err == nil {
			fmt.Fprintln(call.Stdout, "The invitation is withdrawn. Machines that have joined with it stay.")
			return call.Print(cli.Object{"revoked": "invitation"})
		}
		fmt.Fprintf(call.Stdout, "%s is out of the pool.\n", args[0])
		return call.Print(cli.Object{"revoked": "machine", "name": args[0]})
	})
}
