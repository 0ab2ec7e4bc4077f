package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

const name = "Kuntur"

var errAbsent = errors.New("the service is not installed; `kuntur join --service TOKEN` installs it")

func connect() (*mgr.Mgr, error) {
	manager, err := mgr.Connect()
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return nil, errors.New(`only an administrator can do that; open the terminal with "Run as administrator"`)
	}
	return manager, err
}

// open asks only for the rights that are needed, so that any user can see the status.
func open(rights uint32) (*mgr.Service, error) {
	manager, err := windows.OpenSCManager(nil, nil, windows.SC_MANAGER_CONNECT)
	if err != nil {
		return nil, err
	}
	defer windows.CloseServiceHandle(manager) //nolint:errcheck // it is open
	handle, err := windows.OpenService(manager, windows.StringToUTF16Ptr(name), rights)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return nil, errAbsent
	}
	return &mgr.Service{Name: name, Handle: handle}, err
}

// Install puts this binary in place and starts the service, for a machine that has joined in the directory that [Prepare] returns.
// It returns when the daemons serve.
func Install(ctx context.Context, out io.Writer) error {
	p, first := findPlace()
	self, second := os.Executable()
	if err := cmp.Or(first, second); err != nil {
		return err
	}
	if _, err := os.Stat(p.configFile()); errors.Is(err, os.ErrNotExist) {
		return errors.New("this machine has not joined a pool as a service; run `kuntur join --service TOKEN`")
	}
	if _, err := Prepare(); err != nil {
		return err
	}
	service, err := register(p)
	if err != nil {
		return fmt.Errorf("register the service: %w", err)
	}
	defer service.Close()
	if err := stop(ctx, service); err != nil {
		return err
	}
	if !strings.EqualFold(self, p.program) {
		if err := process.CopyProgram(self, p.program, 0o755); err != nil {
			return err
		}
	}
	_ = os.Remove(p.failureFile()) // there may be none
	if err := service.Start(); err != nil {
		return fmt.Errorf("the service did not start: %s", p.failure(err.Error()))
	}
	if now, err := await(ctx, service, svc.StartPending); err != nil {
		return err
	} else if now.State != svc.Running {
		return fmt.Errorf("the service did not start: %s", p.failure(windows.Errno(now.Win32ExitCode).Error()))
	}
	fmt.Fprintf(out, "The service %s is running, and starts with the machine. Its logs are in %s. `kuntur service remove` removes it.\n", name, p.logs())
	return nil
}

// register leaves an existing service as its administrator has set it.
func register(p place) (*mgr.Service, error) {
	manager, err := connect()
	if err != nil {
		return nil, err
	}
	defer manager.Disconnect() //nolint:errcheck // it is open
	if service, err := manager.OpenService(name); err == nil {
		return service, nil
	}
	service, err := manager.CreateService(name, p.program, mgr.Config{
		DisplayName: name, Description: "Runs the jobs of a Kuntur pool on this machine.", StartType: mgr.StartAutomatic,
	}, "service", runCommand)
	if err != nil {
		return nil, err
	}
	const forgetAfter = 3600 // seconds
	restarts := []mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 5 * time.Second}, {Type: mgr.ServiceRestart, Delay: time.Minute}}
	err = cmp.Or(service.SetRecoveryActions(restarts, forgetAfter), service.SetRecoveryActionsOnNonCrashFailures(true))
	if err != nil && !errors.Is(err, windows.ERROR_INVALID_LEVEL) { // which is Wine's answer to the second
		return nil, errors.Join(err, service.Delete(), service.Close())
	}
	return service, nil
}

// await returns the first status that is not the given one. The service manager's notices need a thread of their own, so it asks.
func await(ctx context.Context, service *mgr.Service, leaving svc.State) (svc.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	for {
		now, err := service.Query()
		if err != nil || now.State != leaving {
			return now, err
		}
		if !flow.Pause(ctx, 50*time.Millisecond) {
			return now, fmt.Errorf("the service is still %s", stateNames[now.State])
		}
	}
}

var stateNames = map[svc.State]string{svc.Stopped: "stopped", svc.StartPending: "starting", svc.StopPending: "stopping", svc.Running: "running"}

func stop(ctx context.Context, service *mgr.Service) error {
	now, err := await(ctx, service, svc.StartPending)
	if err == nil && now.State == svc.Running {
		if _, err = service.Control(svc.Stop); err == nil || errors.Is(err, windows.ERROR_SERVICE_NOT_ACTIVE) {
			_, err = await(ctx, service, svc.Running)
		}
	}
	if err == nil {
		_, err = await(ctx, service, svc.StopPending)
	}
	if err != nil {
		return fmt.Errorf("stop the service: %w", err)
	}
	return nil
}

func remove(ctx context.Context, out io.Writer) error {
	p, first := findPlace()
	manager, second := connect()
	if err := cmp.Or(first, second); err != nil {
		return err
	}
	defer manager.Disconnect() //nolint:errcheck // it is open
	service, err := open(windows.SERVICE_ALL_ACCESS)
	if err != nil {
		return err
	}
	defer service.Close()
	if err := stop(ctx, service); err != nil {
		return err
	}
	if err := service.Delete(); err != nil {
		return fmt.Errorf("remove the service: %w", err)
	}
	fmt.Fprintf(out, "The service is removed, and `kuntur service install` brings it back. To leave for good, have the machine revoked, and delete %s and %s.\n", p.state, p.program)
	return nil
}

func status(call *cli.Call) error {
	p, err := findPlace()
	if err != nil {
		return err
	}
	service, err := open(windows.SERVICE_QUERY_STATUS)
	if err != nil {
		return err
	}
	defer service.Close()
	now, err := service.Query()
	if err != nil {
		return err
	}
	fmt.Fprintf(call.Stdout, "The service %s is %s. Its configuration is %s, and its logs are in %s.\n", name, stateNames[now.State], p.configFile(), p.logs())
	result := cli.Object{"state": stateNames[now.State], "config_file": p.configFile(), "log_directory": p.logs()}
	if now.State == svc.Running {
		return call.Print(result)
	}
	if cause := p.failure(""); cause != "" {
		fmt.Fprintf(call.Stdout, "It failed: %s\n", cause)
		result["cause"] = cause
	}
	return cmp.Or(call.Print(result), error(cli.Exit(1)))
}

func (p place) failure(otherwise string) string {
	text, _ := os.ReadFile(p.failureFile()) // there may be none
	return cmp.Or(strings.TrimSpace(string(text)), otherwise)
}
