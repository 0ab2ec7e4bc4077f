// Package join is "kuntur join": it gets this machine a certificate, writes its configuration, and runs its daemons.
//
//	join.go       the flags, and the steps in their order; tenure.go, the flags that say when it leaves
//	dir.go        whether its directory will do
//	enrol.go      its certificate; candidate.go, what a manager needs besides
//	settings.go   its configuration file
//	announce.go   what the user is told
package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/master"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/daemons"
	"github.com/kuntur-htc/kuntur/internal/tools/service"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

// rootsDir is the default for root, whose home other users' jobs could not enter.
const rootsDir = "/var/lib/kuntur-joined"

type joiner struct {
	call                  *cli.Call
	dir, name, fileSystem string
	cpus                  int
	memory                submit.Mebibytes
	asService             bool
	tokenFile             string
	tenure                tenure
	admitted              bool     // just now
	notes                 []string // for when it serves
}

// Command returns "kuntur join".
func Command(call *cli.Call) *cobra.Command {
	j := &joiner{call: call}
	command := &cobra.Command{
		Use:   "join [TOKEN | -]",
		Short: "Add this machine to a pool, and serve it until stopped",
		Long: "Add this machine to a pool, with a token from `kuntur invite`, and serve it until Ctrl-C.\n" +
			"Run it again to come back: the token is then not needed. With - the token is read from standard input,\n" +
			"where other users cannot see it. As root, or as a Windows service, it can keep different users' jobs apart.",
		Example: "  kuntur join kuntur1-...\n  kuntur join --name bench3 --cpus 8 - <token.txt",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("cpus") && j.cpus < 1 || command.Flags().Changed("memory") && j.memory < 1 {
				return errors.New("--cpus and --memory must be at least 1")
			}
			if err := trust.CheckName(cmp.Or(j.fileSystem, "none")); err != nil {
				return fmt.Errorf("--filesystem-domain: %w", err)
			}
			if j.asService && j.dir != "" {
				return errors.New("--service and --dir do not go together: the service has a directory that only administrators can change")
			}
			if j.tokenFile != "" {
				text, err := source.ReadFile(j.tokenFile)
				if err != nil || len(args) > 0 {
					return fmt.Errorf("--token-file: %w", cmp.Or(err, errors.New("it takes the place of the token")))
				}
				args = []string{text + "\n"} // an empty file is a bad token, and not none
			}
			if err := j.tenure.export(command); err != nil {
				return err
			}
			return j.run(command.Context(), strings.Join(args, ""))
		},
	}
	flags := command.Flags()
	usual := "~/.local/state/kuntur/joined, or for root " + rootsDir
	if runtime.GOOS == "windows" {
		usual = `%LOCALAPPDATA%\kuntur\joined`
	}
	flags.StringVar(&j.dir, "dir", "", "keep the certificate, logs and scratch space in `DIR` (default: "+usual+")")
	flags.StringVar(&j.name, "name", "", "this machine's `NAME` in the pool (default: its host name)")
	flags.IntVar(&j.cpus, "cpus", 0, "offer `N` cores (default: all)")
	flags.Var(&j.memory, "memory", "offer so much memory, in MiB or as in 8G (default: all)")
	flags.StringVar(&j.fileSystem, "filesystem-domain", "", "the FILESYSTEM_DOMAIN of the machines whose files this one sees too, as `DOMAIN`")
	flags.BoolVar(&j.asService, "service", false, "on Windows, leave a service to serve the pool, now and after each boot")
	flags.StringVar(&j.tokenFile, "token-file", "", "read the token from `FILE`")
	j.tenure.addTo(command)
	return cli.WithJSON(call, command)
}

func (j *joiner) run(ctx context.Context, token string) error {
	invitation, err := j.read(token)
	if err != nil {
		return err
	}
	// Whatever configuration this machine has is for another pool.
	if err := os.Setenv("CONDOR_CONFIG", "ONLY_ENV"); err != nil {
		return err
	}
	facts, err := config.Load(config.Options{})
	if err != nil {
		return err
	}
	if j.asService {
		if j.dir, err = service.Prepare(); err != nil {
			return err
		}
	} else if j.dir == "" && os.Getuid() == 0 {
		j.dir = rootsDir
	}
	if j.dir, err = filepath.Abs(cmp.Or(j.dir, pool.JoinedDir(facts))); err != nil {
		return err
	}
	if err := checkPrivate(j.dir); err != nil {
		return err
	}
	membership, err := j.enrol(ctx, invitation, facts.Get("FULL_HOSTNAME"))
	if err != nil {
		return err
	}
	if err := j.enlist(ctx, membership); err != nil {
		return err
	}
	cfg, err := j.configure(membership)
	if err != nil {
		return err
	}
	member, out := membership.Member(), j.call.Stdout
	if j.call.JSON {
		out = j.call.Stderr // since there may be warnings
	}
	if j.asService {
		j.announce(out, member, cfg)
		if err := service.Install(ctx, out); err != nil {
			return err
		}
		return j.print(member, cfg)
	}
	err = daemons.Foreground(ctx, cfg, func() error {
		j.announce(out, member, cfg)
		j.tenure.announce(out)
		if member.Ends == 0 { // a pilot's state does not outlast it
			fmt.Fprintf(out, "Its logs are in %s. Ctrl-C stops it, and `kuntur join` with the same --dir brings it back.\n", layout.Of(cfg).Log)
		}
		return j.print(member, cfg)
	})
	if errors.Is(err, master.ErrRunning) {
		return fmt.Errorf("`kuntur join` is running for %s already", j.dir)
	}
	return err
}

func (j *joiner) read(token string) (*trust.Invitation, error) {
	if token == "" {
		return nil, nil
	}
	if token == "-" {
		text, err := io.ReadAll(io.LimitReader(source.NewReader(j.call.Stdin), 64<<10))
		if token = string(text); err != nil {
			return nil, err
		}
	}
	invitation, err := trust.ParseInvitation(token)
	return &invitation, err
}
