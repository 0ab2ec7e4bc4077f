package daemons

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/master"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
)

// Master is condor_master.
func Master(ctx context.Context, call *cli.Call) error {
	var foreground, detached, check bool
	var pidFile, on, off, installed string
	var socket int
	syntax := cli.Syntax{
		Summary: "Start the daemons in DAEMON_LIST, and start again any that ends.",
		Flags: []cli.Flag{
			{Name: "f|oreground", Help: "stay in the foreground, until SIGTERM or Ctrl-C", Set: cli.On(&foreground)},
			{Name: "b|ackground", Help: "return once the daemons serve (the default)", Set: func(cli.Use) error { foreground = false; return nil }},
			{Name: "pidfile", Args: "FILE", Help: "with -f, write the master's process id there", Set: cli.Text(&pidFile)},
			{Name: "detached", Help: "with -f, close standard error once the daemons serve", Set: cli.On(&detached)},
			{Name: "check", Help: "say whether the daemons would start with the configuration, and start none", Set: cli.On(&check)},
			{Name: "resume", Args: "FD", Help: "for a master that restarts: go on with this socket", Set: query.Count(&socket, 3)},
			{Name: "installed", Args: "FILE", Help: "with -resume, look for a new version there", Set: cli.Text(&installed)},
			{Name: "with", Args: "DAEMONS", Help: "with -resume, start these even if START_DAEMONS is false", Set: cli.Text(&on)},
			{Name: "without", Args: "DAEMONS", Help: "with -resume, leave these off", Set: cli.Text(&off)},
			{Name: "t"}, {Name: "n"}, {Name: "r|unfor"}, {Name: "k|ill"}, {Name: "p|ort"}, {Name: "l|og"}, {Name: "c|onfig"}, {Name: "local-name"},
		},
	}
	if err := syntax.Parse(call); err != nil {
		return err
	}
	cfg, err := config.Load(config.Options{Subsystem: "MASTER"})
	switch {
	case err != nil:
		return err
	case check:
		if err := master.Check(cfg).Err(); err != nil {
			return err
		}
		warn(call, cfg)
		fmt.Fprintln(call.Stdout, master.Fit)
		return nil
	case socket != 0:
		inherited := master.Succession{Resumed: true, Installed: installed, On: strings.Split(on, ","), Off: strings.Split(off, ",")}
		ctx = resume(ctx, socket, &inherited)
		return serve(ctx, cfg, inherited, func() error { return nil })
	case !foreground && pidFile != "":
		return errors.New("-pidfile needs -f")
	case !foreground:
		warn(call, cfg)
		started, err := pool.Open(cfg).Start(ctx, pool.UntilStopped)
		if err == nil && !started {
			return errors.New("a master is already running; stop it with `kuntur down`")
		}
		return err
	}
	if !detached {
		if err := pool.Open(cfg).Keep(); err != nil {
			return err
		}
		warn(call, cfg)
	}
	return Foreground(ctx, cfg, func() (err error) {
		if pidFile != "" {
			err = os.WriteFile(pidFile, fmt.Appendln(nil, os.Getpid()), 0o644)
		}
		if err == nil && detached {
			err = detach(cfg)
		}
		return err
	})
}

// detach lets go of standard error, which tells whoever started the master that it serves.
func detach(cfg *config.Config) error {
	log, err := daemon.OpenLog(layout.Of(cfg).LogFile(layout.Master))
	if err != nil {
		return err
	}
	return process.RedirectStderr(log)
}

// Foreground makes this process the master, until a signal or `kuntur down` ends it.
func Foreground(ctx context.Context, cfg *config.Config, ready func() error) error {
	return serve(ctx, cfg, master.Succession{}, thenTellSystemd(ready))
}

func serve(ctx context.Context, cfg *config.Config, inherited master.Succession, ready func() error) error {
	process.SetName(layout.Master)
	process.WithholdInherited()
	ctx, release := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGQUIT, os.Interrupt)
	defer release()
	err := master.Run(ctx, cfg, inherited, ready)
	next, restarts := errors.AsType[*master.Succession](err)
	switch {
	case !restarts:
		return err
	case ctx.Err() != nil:
		return nil
	}
	if err := restart(ctx, next); err != nil {
		return fmt.Errorf("restart as %s: %w", next.Program, err)
	}
	return nil
}

func argvOf(next *master.Succession, socket int) []string {
	return []string{
		layout.Master, "-f", "-resume", fmt.Sprint(socket), "-installed", next.Installed,
		"-with", strings.Join(next.On, ","), "-without", strings.Join(next.Off, ","),
	}
}

func warn(call *cli.Call, cfg *config.Config) {
	if warnings := master.Warnings(cfg); len(warnings) > 0 {
		fmt.Fprintln(call.Stderr, warnings)
	}
}
