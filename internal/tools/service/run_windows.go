package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/desk"
	"github.com/kuntur-htc/kuntur/internal/tools/daemons"
)

const (
	runCommand = "run"
	// patience is what the service manager is told that a start or a stop may take.
	patience = time.Minute
)

func hiddenCommands() []*cobra.Command {
	return []*cobra.Command{
		{Use: runCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
			err := svc.Run(name, handler{command.Context()})
			if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
				return errors.New("that is for the service manager; `kuntur service install` has it start the service")
			}
			return err
		}},
		{Use: desk.InformCommand, Hidden: true, Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error { return desk.Inform(args[0]) }},
	}
}

type handler struct{ ctx context.Context }

// Execute makes this process the master. Only a failure has the service manager start it again.
func (h handler) Execute(_ []string, requests <-chan svc.ChangeRequest, told chan<- svc.Status) (specific bool, code uint32) {
	ctx, stop := context.WithCancel(h.ctx)
	defer stop()
	ready, ended := make(chan struct{}), make(chan error)
	go func() { ended <- serve(ctx, func() error { close(ready); return nil }) }()
	now := svc.Status{State: svc.StartPending, WaitHint: uint32(patience.Milliseconds())}
	for started := ready; ; {
		told <- now
		select {
		case <-started:
			now, started = svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptPreShutdown | svc.AcceptShutdown}, nil
		case request := <-requests:
			if request.Cmd != svc.Interrogate {
				now = svc.Status{State: svc.StopPending, WaitHint: uint32(patience.Milliseconds()), CheckPoint: now.CheckPoint + 1}
				stop()
			}
		case err := <-ended:
			if err == nil || ctx.Err() != nil {
				return false, 0
			}
			report(err)
			return true, 1
		}
	}
}

func serve(ctx context.Context, ready func() error) error {
	p, err := findPlace()
	if err != nil {
		return err
	}
	if err := cmp.Or(checkTrusted(p.state), os.Setenv(process.ServiceVariable, "1"), os.Setenv("CONDOR_CONFIG", p.configFile())); err != nil {
		return fmt.Errorf("%s: %w", p.state, err)
	}
	cfg, err := config.Load(config.Options{Subsystem: "MASTER"})
	if err != nil {
		return err
	}
	if layout.Runs(cfg, layout.Schedd) || layout.Runs(cfg, layout.Manager) {
		return cfg.Problem("DAEMON_LIST", "the service only runs jobs, since it cannot act for a user who submits them", "set DAEMON_LIST = MASTER, STARTD")
	}
	return daemons.Foreground(ctx, cfg, func() error {
		_ = os.Remove(p.failureFile()) // there may be none
		return ready()
	})
}

// report tells of a failure where an administrator will look. A service has no standard error, nor anywhere to say that this failed.
func report(failure error) {
	if p, err := findPlace(); err == nil && checkTrusted(p.state) == nil {
		_ = os.WriteFile(p.failureFile(), fmt.Appendln(nil, failure), 0o600)
	}
	if events, err := eventlog.Open(name); err == nil {
		_ = events.Error(1, failure.Error())
		events.Close()
	}
}
