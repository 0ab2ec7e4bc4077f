// Package join is "kuntur join": it gets this machine a certificate, writes its configuration, and runs its daemons.
package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/master"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/daemons"
	"github.com/kuntur-htc/kuntur/internal/tools/service"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/wire"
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
	return command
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
	if j.asService {
		j.announce(membership.Member(), cfg)
		return service.Install(ctx, j.call.Stdout)
	}
	err = daemons.Foreground(ctx, cfg, func() error {
		j.announce(membership.Member(), cfg)
		if j.tenure.announce(j.call.Stdout); membership.Member().Ends != 0 {
			return nil // a pilot's state does not outlast it
		}
		fmt.Fprintf(j.call.Stdout, "Its logs are in %s. Ctrl-C stops it, and `kuntur join` with the same --dir brings it back.\n", layout.Of(cfg).Log)
		return nil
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

func (j *joiner) configFile() string { return filepath.Join(j.dir, "condor_config") }

func (j *joiner) keeper() *trust.Keeper {
	return trust.NewKeeper(layout.Dirs{Spool: filepath.Join(j.dir, "spool")}.Membership())
}

// enrol returns this machine's membership: the one that it has, unless that is of no more use.
func (j *joiner) enrol(ctx context.Context, invitation *trust.Invitation, host string) (*trust.Membership, error) {
	held, err := j.keeper().Current()
	switch {
	case errors.Is(err, fs.ErrNotExist) && invitation == nil:
		return nil, fmt.Errorf("this machine has not joined a pool in %s; give it a token from `kuntur invite`", j.dir)
	case errors.Is(err, fs.ErrNotExist) && isAnotherPools(j.dir):
		return nil, fmt.Errorf("%s has the state or the configuration of another pool; choose another --dir", j.dir)
	case errors.Is(err, fs.ErrNotExist):
		return j.enrolAnew(ctx, *invitation, cmp.Or(j.name, host))
	case err != nil:
		return nil, err
	case invitation != nil && invitation.Pin != held.Pin():
		return nil, fmt.Errorf("%s holds this machine's place in another pool; choose another --dir", j.dir)
	case invitation != nil:
		held.Managers = invitation.Addresses // which may have changed
		err = j.keeper().Save(held)
	}
	switch trouble := greet(ctx, held); {
	case status.Code(trouble) == status.Code(wire.ErrRevoked) && invitation != nil:
		return j.enrolAnew(ctx, *invitation, cmp.Or(j.name, held.Member().Name))
	case status.Code(trouble) == status.Code(wire.ErrRevoked):
		return nil, errors.New(status.Convert(trouble).Message())
	case trouble != nil:
		j.notes = append(j.notes, "It is not in touch with its manager yet, and keeps trying: "+status.Convert(trouble).Message())
	}
	if invitation != nil {
		j.notes = append(j.notes, "It had joined before, so the token was not used. To get a new token's terms, have the machine revoked first.")
	}
	if name := held.Member().Name; j.name != "" && j.name != name {
		return nil, fmt.Errorf("this machine joined as %s, and keeps that name; for another, use another --dir and a new token", name)
	}
	return held, err
}

func (j *joiner) enrolAnew(ctx context.Context, invitation trust.Invitation, name string) (*trust.Membership, error) {
	// All that can fail here is tried first, since asking spends the token.
	if err := cmp.Or(trust.CheckName(name), layout.MakeDir(j.dir, os.Getuid() == 0), os.MkdirAll(filepath.Join(j.dir, "spool"), 0o700)); err != nil {
		return nil, err
	}
	request := &wire.JoinRequest{Secret: []byte(invitation.Secret), Name: name, SwitchesUsers: os.Getuid() == 0}
	if err := layout.CheckEnterable(j.dir); err != nil && request.SwitchesUsers {
		request.ClosedToOthers = err.Error()
	}
	if j.asService {
		request.SwitchesUsers = process.CanRestrict()
		request.UnfitForQueue = "the token is for an access point, and the service only runs jobs; use a worker's token, or leave out --service"
	}
	if !runsPrograms(j.dir) {
		request.UnfitForJobs = j.dir + " is on a file system that runs no programs (noexec), so jobs could not run there; choose another --dir"
	}
	admission, err := daemon.Redeem(ctx, invitation, request)
	if err != nil {
		return nil, err
	}
	j.admitted = true
	membership, poolOwner := admission.Membership, admission.PoolOwner
	role, member := "STARTD", membership.Member()
	if member.Has(trust.Access) {
		role = "SCHEDD"
	}
	// Someone else's personal pool does not get this machine's root, but root's own does.
	personal := poolOwner == "root" || poolOwner != "" && member.Has(trust.Access)
	err = j.set([][2]string{
		{"DAEMON_LIST", "MASTER, " + role}, {"NETWORK_HOSTNAME", member.Name},
		{"UID_DOMAIN", member.UIDDomain}, {"PERSONAL_POOL", strconv.FormatBool(personal)},
	})
	if err != nil {
		return nil, err
	}
	return membership, j.keeper().Save(membership)
}

// set writes knobs into the file that makes `kuntur join`, `condor_master` and the tools agree on this
// machine, and keeps whatever else is in it.
func (j *joiner) set(settings [][2]string) error {
	old, err := source.ReadFile(j.configFile())
	text := old
	if errors.Is(err, fs.ErrNotExist) {
		text, err = "# Written when this machine joined its pool. Add to it as you like.\n", nil
	}
	for _, setting := range settings {
		text = withSetting(text, setting[0], setting[1])
		_ = os.Unsetenv("_CONDOR_" + setting[0]) // it cannot fail for such a name
	}
	if err != nil || text == old {
		return err
	}
	return cmp.Or(os.WriteFile(j.configFile(), []byte(text), 0o644), os.Chmod(j.configFile(), 0o644))
}

// configure loads the configuration, with the flags over it. They are written down, so they hold after a restart too.
func (j *joiner) configure(membership *trust.Membership) (*config.Config, error) {
	settings := [][2]string{{"LOCAL_DIR", strings.ReplaceAll(j.dir, "$", "$(DOLLAR)")}, {"COLLECTOR_HOST", strings.Join(membership.Managers, ", ")}}
	for _, setting := range [][2]string{{"NUM_CPUS", strconv.Itoa(j.cpus)}, {"MEMORY", j.memory.String()}, {"FILESYSTEM_DOMAIN", j.fileSystem}} {
		if value := setting[1]; value != "" && value != "0" {
			settings = append(settings, setting)
		}
	}
	// That file is for the user's own pool and tools, and a cluster's nodes see the same home as its login node.
	if !membership.Member().Has(trust.Access) {
		settings = append(settings, [2]string{"USER_CONFIG_FILE", ""})
	}
	err := j.set(settings)
	for _, knob := range []string{"LOCAL_DIR", "LOG", "SPOOL", "EXECUTE", "LOCK", "RUN", "DAEMON_LIST"} {
		_ = os.Unsetenv("_CONDOR_" + knob) // these would put it into the directories of another pool
	}
	if err := cmp.Or(err, os.Setenv("CONDOR_CONFIG", j.configFile())); err != nil {
		return nil, err
	}
	return config.Load(config.Options{Subsystem: "MASTER"})
}

// withSetting replaces a knob's line where it stands, so that what was added after it still wins.
func withSetting(text, knob, value string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, knob+" = ") })
	if at < 0 {
		at, lines = len(lines), append(lines, "")
	}
	lines[at] = knob + " = " + value
	return strings.Join(lines, "\n") + "\n"
}

func (j *joiner) announce(member trust.Member, cfg *config.Config) {
	out := j.call.Stdout
	switch {
	case member.Has(trust.Manager):
		fmt.Fprintf(out, "%s is a candidate for the pool's manager. Give it the others' access lists, groups and limits in %s.\n", member.Name, j.configFile())
	case member.Has(trust.Access) && runtime.GOOS == "windows":
		fmt.Fprintf(out, "%s is an access point of the pool. To use it, in a terminal opened afterwards:\n  setx CONDOR_CONFIG \"%s\"\n", member.Name, j.configFile())
	case member.Has(trust.Access):
		fmt.Fprintf(out, "%s is an access point of the pool. To use it:\n  export CONDOR_CONFIG='%s'\nor, for everyone here, make /etc/condor/condor_config a link to that file.\n", member.Name, strings.ReplaceAll(j.configFile(), "'", `'\''`))
	default:
		cpus, _ := cfg.Int("NUM_CPUS") // the startd has read it
		fmt.Fprintf(out, "%s offers the pool %d of its cores.\n", member.Name, cpus)
	}
	if layout.Runs(cfg, layout.Startd) && os.Getuid() == 0 && !layout.Shared(cfg) {
		fmt.Fprintln(out, "This is root's personal pool, so its jobs RUN AS ROOT here. Join as another user if they should not.")
	}
	if member.Serves != "" {
		fmt.Fprintf(out, "It runs only the jobs of %s.\n", member.Serves)
	}
	if strings.HasPrefix(member.Serves, "root@") {
		fmt.Fprintln(out, "A shared pool has no jobs of root's. Have it revoked, then join as root or with a token made with --user or --shared-account.")
	}
	for _, note := range j.notes {
		fmt.Fprintln(out, note)
	}
}
