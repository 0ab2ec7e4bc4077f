//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/bench/scale/fleet"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager/registry"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/statefile"
)

// patience bounds every wait for the pool.
const patience = 5 * time.Minute

// A site is a pool with a fleet and two users. In a personal pool, both are the one who runs the benchmark.
type site struct {
	*trial
	rig   *rig.Pool
	cfg   *config.Config
	fleet *fleet.Fleet
	users [2]*submitter
	slots int
	probe *probe

	submitted atomic.Int64 // jobs
	toldBusy  atomic.Int64 // calls
	removed   int          // the cluster that was, or 0
	cleanUp   func() error // for before the pool is removed
	logs      sync.Map     // has the path of each event log
}

type submitter struct {
	stopwatch *stopwatch
	account   *rig.User // nil in a personal pool
	dir       string
	files     atomic.Int64 // how many submit files have been written
}

// onSite runs a scenario in a pool of its own, whose negotiator is off at first, and then checks the pool's work.
func (t *trial) onSite(ctx context.Context, machines, cores int, scenario func(context.Context, *site) error) (err error) {
	s := &site{trial: t, slots: machines * cores, cleanUp: func() error { return nil }}
	settings := slices.Concat(rig.Hosting(), []string{
		"FILESYSTEM_DOMAIN=" + rig.Domain, "FIRST_USER_UID=1", "SCHEDD_UPDATE_INTERVAL=5", fmt.Sprint("MAX_JOBS_RUNNING=", max(s.slots, 10_000)),
	}, t.settings)
	for i := range s.users {
		u := &submitter{}
		if u.stopwatch, err = startStopwatch(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, u.stopwatch.close()) }()
		s.users[i] = u
	}
	if s.rig, err = rig.Start(ctx, t.bin, rig.Options{Settings: settings, Shared: os.Getuid() == 0}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.cleanUp(), s.keepLogs(), s.rig.Close()) }()
	if s.cfg, err = config.Load(config.Options{Environ: s.rig.Env}); err != nil {
		return err
	}
	for i := range s.users {
		if err := s.admit(i); err != nil {
			return err
		}
	}
	if err := s.muster(ctx, machines, cores); err != nil {
		return err
	}
	defer s.fleet.Close()
	if s.probe, err = newProbe(ctx, s); err != nil {
		return err
	}
	if err := scenario(ctx, s); err != nil {
		return err
	}
	return s.verify(ctx)
}

func (s *site) admit(number int) error {
	u := s.users[number]
	u.dir = filepath.Join(s.rig.Dir, fmt.Sprint("user", number))
	if os.Getuid() == 0 {
		found, err := user.Lookup(s.trial.users[number])
		if err != nil {
			return fmt.Errorf("-users: %w", err)
		}
		u.account = &rig.User{}
		u.account.UID, _ = strconv.Atoi(found.Uid) // they are numbers on Linux
		u.account.GID, _ = strconv.Atoi(found.Gid)
	}
	// A cluster ends where the executable changes, so there are two names for it.
	return cmp.Or(os.Mkdir(u.dir, 0o755), u.account.Give(u.dir),
		os.Symlink("/bin/true", filepath.Join(u.dir, "simulate0")), os.Symlink("/bin/true", filepath.Join(u.dir, "simulate1")))
}

func (s *site) muster(ctx context.Context, machines, cores int) error {
	if _, err := s.rig.Run(ctx, "condor_off", "-negotiator"); err != nil {
		return err
	}
	token, err := s.rig.Run(ctx, "kuntur", "invite", "--uid-domain", s.cfg.Get("UID_DOMAIN"))
	if err != nil {
		return err
	}
	var records registry.Registry
	if err := statefile.Read(layout.Of(s.cfg).Registry(), registry.Format, &records); err != nil {
		return err
	}
	began := time.Now()
	s.fleet, err = fleet.Start(ctx, fleet.Plan{
		Invitation: token, Authority: records.Authority, Machines: machines, Cores: cores, FileSystem: rig.Domain, Arch: s.cfg.Get("ARCH"),
	})
	if err == nil {
		s.say("%d machines of %d cores joined in %.1f s", machines, cores, time.Since(began).Seconds())
	}
	return err
}

// call runs a tool for a user.
func (s *site) call(ctx context.Context, u *submitter, name string, args ...string) (Lap, error) {
	tool := s.rig.As(u.account).Command(ctx, name, args...)
	tool.Dir = u.dir
	lap, err := u.stopwatch.run(ctx, tool)
	if strings.Contains(lap.Stderr, "the schedd is busy") {
		s.toldBusy.Add(1)
	}
	return lap, err
}

// client returns the pool as its administrator has it. The caller closes it.
func (s *site) client() *pool.Pool { return pool.Open(s.cfg) }

func (s *site) negotiate(ctx context.Context) error {
	_, err := s.rig.Run(ctx, "condor_on", "-negotiator")
	return err
}

// await returns when a condition on the fleet's counts holds.
func (s *site) await(ctx context.Context, what string, holds func(fleet.Counts) bool) error {
	for began := time.Now(); !holds(s.fleet.Counts()); {
		if !flow.Pause(ctx, 10*time.Millisecond) {
			return context.Cause(ctx)
		}
		if time.Since(began) > patience {
			return fmt.Errorf("waited %v for %s; the fleet has %+v", patience, what, s.fleet.Counts())
		}
	}
	return nil
}

func (s *site) daemon(name string) (rig.Member, error) {
	found := rig.Members(s.rig.Dir, name)
	if len(found) != 1 {
		return rig.Member{}, fmt.Errorf("the pool has %d processes named %s", len(found), name)
	}
	return found[0], nil
}

// notePeak reports the most memory that a daemon's present process has had.
func (s *site) notePeak(name, daemon string, g goal) error {
	process, err := s.daemon(daemon)
	if err != nil {
		return err
	}
	peak, err := process.PeakMemory()
	s.note(name, "Peak memory of the "+shortName(daemon), megabytes(peak), "MB", g)
	return err
}

func (s *site) keepLogs() (err error) {
	if s.out == "" || s.cfg == nil {
		return nil
	}
	for _, daemon := range []string{layout.Master, layout.Manager, layout.Schedd} {
		path := layout.Of(s.cfg).LogFile(daemon)
		text, failed := os.ReadFile(path)
		err = cmp.Or(err, failed, os.WriteFile(s.file(filepath.Base(path)), text, 0o666))
	}
	return err
}

// shortName returns what the report calls a process.
func shortName(daemon string) string {
	return map[string]string{layout.Schedd: "schedd", layout.Manager: "manager", delegate.Name: "delegates"}[daemon]
}
