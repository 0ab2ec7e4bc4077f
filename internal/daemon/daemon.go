// Package daemon is what the master's children share: how they start, say that they serve, and are stopped.
//
// The master holds the other end of a daemon's standard input. A byte there is an order, and the end of
// the pipe says that the master is gone. Its standard output answers the start and each [Reconfigure] with
// one line, [Ready] or why not. Its standard error is its log.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/access"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/version"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Ready is the line by which a daemon says that it serves, or has read its configuration again.
const Ready = "ready"

// What the master may write to a daemon.
const (
	Stop        = 's'
	Reconfigure = 'r'
)

// The exit statuses by which a daemon asks not to be started again, and the master to end.
const (
	IdleStatus    = 99
	RevokedStatus = 98
)

// ErrIdle asks the master to end the whole pool, which has nothing to do.
var ErrIdle = errors.New("the pool is idle")

// ErrOrphaned is the cause of a daemon's context ending when its master has died.
var ErrOrphaned = errors.New("the master is gone")

// predecessorPatience is how long a daemon waits for the one before it to be gone.
const predecessorPatience = 30 * time.Second

// An Env is what a daemon starts with.
type Env struct {
	access.Site
	Config *config.Config // as it was at the start
	Dirs   layout.Dirs
	Logger *slog.Logger
	Reaper *process.Reaper
	Guard  *access.Guard
	Ready  func()

	log *LogFile
}

// Address returns a daemon's address in the form that HTCondor's ads and events have it. Programs read the alias.
func (e Env) Address(daemon string) string {
	return fmt.Sprintf("<127.0.0.1:0?alias=%s&noUDP&sock=%s>", e.Host, strings.TrimPrefix(daemon, "condor_"))
}

// ListenHost returns the address that NETWORK_INTERFACE limits ports to, or "" for all.
func (e Env) ListenHost() string {
	if address, err := netip.ParseAddr(e.Config.Get("NETWORK_INTERFACE")); err == nil {
		return address.String()
	}
	return ""
}

// Main runs a daemon until it returns or is stopped, and returns its exit status.
func Main(name string, run func(context.Context, Env) error) int {
	process.SetName(name)
	log := NewLogFile(os.Stderr)
	logger := NewLogger(log)
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	reconfigure := make(chan struct{}, 1)
	go heedMaster(stop, reconfigure)
	ctx, release := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer release()

	var serving atomic.Bool
	err := start(ctx, name, run, reconfigure, Env{log: log, Logger: logger, Ready: func() {
		if !serving.Swap(true) {
			logger.Info("serving", "version", version.Kuntur, "pid", os.Getpid())
			fmt.Println(Ready)
		}
	}})
	switch {
	case errors.Is(err, ErrIdle):
		logger.Info("leaving, since the queue has been empty for long")
		return IdleStatus
	case errors.Is(err, wire.ErrRevoked):
		logger.Error("leaving", "why", err)
		return RevokedStatus
	case err != nil && ctx.Err() == nil:
		logger.Error("failed", "error", err)
		if !serving.Load() {
			say(err)
		}
		return 1
	}
	logger.Info("stopped", "why", context.Cause(ctx))
	return 0
}

func say(err error) { fmt.Println(strings.ReplaceAll(err.Error(), "\n", "; ")) }

func heedMaster(stop context.CancelCauseFunc, reconfigure chan<- struct{}) {
	for order := make([]byte, 1); ; {
		if _, err := os.Stdin.Read(order); err != nil {
			break
		}
		if order[0] == Reconfigure {
			flow.Signal(reconfigure)
		} else {
			stop(errors.New("the master said so"))
		}
	}
	stop(ErrOrphaned)
	// With no master, nothing else would end a daemon that is stuck.
	time.AfterFunc(10*time.Second, func() { os.Exit(1) })
}

func start(ctx context.Context, name string, run func(context.Context, Env) error, reconfigure <-chan struct{}, env Env) error {
	var err error
	options := config.Options{Subsystem: strings.ToUpper(strings.TrimPrefix(name, "condor_"))}
	if env.Config, err = config.Load(options); err != nil {
		return err
	}
	policy, err := access.LoadPolicy(env.Config)
	if err != nil {
		return err
	}
	env.Dirs, env.Reaper = layout.Of(env.Config), process.NewReaper()
	env.Site = access.Site{
		Shared: layout.Shared(env.Config), Self: account.Self(), Host: env.Config.Get("FULL_HOSTNAME"), UIDDomain: env.Config.Get("UID_DOMAIN"),
		Accounts: account.NewDirectory(env.Reaper), Keeper: trust.NewKeeper(env.Dirs.Membership()),
	}
	if err := env.adoptMembership(); err != nil {
		return err
	}
	env.Guard = access.NewGuard(env.Site, policy)
	lock, err := process.Lock(ctx, env.Dirs.LockFile(name), predecessorPatience)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := env.log.Rotate(env.Config, options.Subsystem, env.Dirs.LogFile(name)); err != nil {
		return err
	}
	go func() {
		for range reconfigure {
			env.reload(options)
		}
	}()
	return run(ctx, env)
}

// adoptMembership takes the name and the UID domain of a machine that has joined a pool from its certificate.
func (e *Env) adoptMembership() error {
	if layout.Runs(e.Config, layout.Manager) {
		return nil
	}
	membership, err := e.Keeper.Current()
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("DAEMON_LIST has no COLLECTOR, and this machine has not joined a pool; see `kuntur join --help`")
	}
	if err == nil {
		e.Host, e.UIDDomain = membership.Member().Name, membership.Member().UIDDomain
	}
	return err
}

func (e Env) reload(options config.Options) {
	policy, err := ReloadPolicy(e.Reaper, options)
	if err != nil {
		e.Logger.Error("the configuration is refused, and the old one stays", "error", err)
		say(err)
		return
	}
	e.Guard.Use(policy)
	e.Logger.Info("read again who may do what")
	fmt.Println(Ready)
}

// ReloadPolicy reads the configuration again, in a process that has a reaper.
func ReloadPolicy(reaper *process.Reaper, options config.Options) (*access.Policy, error) {
	var cfg *config.Config
	var err error
	reaper.Aside(func() { cfg, err = config.Load(options) }) // it may run commands
	if err == nil {
		err = cfg.Check().Err()
	}
	if err != nil {
		return nil, err
	}
	return access.LoadPolicy(cfg)
}

// NewLogger returns a logger in the daemons' format, which quotes users' text.
func NewLogger(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }
