package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Profile returns "kuntur profile".
func Profile(call *cli.Call) *cobra.Command {
	command := &cobra.Command{
		Use: "profile DAEMON [cpu | heap | goroutine]", Short: "Record where a daemon's time or memory goes", Args: cobra.MaximumNArgs(2),
		Long:    "Record where a daemon's time or memory goes, in a file for `go tool pprof`.\nThe daemon is master, collector, schedd or startd. It takes an administrator.",
		Example: "  kuntur profile schedd --for 30s\n  kuntur profile startd heap --name node7",
	}
	flags := command.Flags()
	name := flags.String("name", "", "ask the daemon on the machine with that `NAME`")
	length := flags.Duration("for", 10*time.Second, "sample the processor for this `TIME`")
	output := flags.StringP("output", "o", "", "write to `FILE` (default: DAEMON.KIND.pprof)")
	return query.Command(cli.WithJSON(call, command), &pool.Target{}, func(ctx context.Context, p *pool.Pool, _ *config.Config, words []string) error {
		if len(words) == 0 {
			return errors.New("name a daemon: master, collector, schedd or startd")
		}
		asked, kind := layout.DaemonFor(words[0]), append(words, wire.ProfileProcessor)[1]
		switch {
		case asked == "":
			return fmt.Errorf("%q is not a daemon; give master, collector, schedd or startd", words[0])
		case kind != wire.ProfileProcessor && kind != wire.ProfileHeap && kind != wire.ProfileGoroutines:
			return fmt.Errorf("%q is not a kind of profile; give cpu, heap or goroutine", kind)
		case *length <= 0 || *length >= daemon.LongestProfile:
			return fmt.Errorf("--for must be above zero and under %v", daemon.LongestProfile)
		}
		path := cmp.Or(*output, strings.ToLower(words[0])+"."+kind+".pprof")
		if err := checkWritable(path); err != nil {
			return err
		}
		if kind == wire.ProfileProcessor {
			if _, err := p.Profile(ctx, asked, *name, wire.ProfileBegin); err != nil {
				return err
			}
			flow.Pause(ctx, *length)
		}
		profile, err := p.Profile(ctx, asked, *name, kind)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, profile, 0o666); err != nil {
			return err
		}
		fmt.Fprintln(call.Stdout, path)
		return call.Print(cli.Object{"file": path})
	})
}

// checkWritable spares a long wait for a profile that could not be kept.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(path))
}
