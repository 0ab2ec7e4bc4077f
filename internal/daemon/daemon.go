// Package daemon is what the master's children share: how they start, say that they serve, and are stopped.
//
// The master holds the other end of a daemon's standard input. A byte there asks it to stop, and the end
// of the pipe says that the master is gone. Its standard output carries one line, [Ready] or why not, and
// its standard error is its log.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// Ready is the line by which a daemon says that it serves.
const Ready = "ready"

// IdleStatus is the exit status of a daemon that returned [ErrIdle].
const IdleStatus = 99

// ErrIdle asks the master to end the whole pool, which has nothing to do.
var ErrIdle = errors.New("the pool is idle")

// ErrOrphaned is the cause of a daemon's context ending when its master has died.
var ErrOrphaned = errors.New("the master is gone")

// predecessorPatience is how long a daemon waits for the one before it to be gone.
const predecessorPatience = 30 * time.Second

// An Env is what a daemon starts with.
type Env struct {
	Config *config.Config
	Dirs   layout.Dirs
	Logger *slog.Logger
	Ready  func()
}

// Host returns this machine's full name.
func (e Env) Host() string { return e.Config.Get("FULL_HOSTNAME") }

// Address returns a daemon's address in the form that HTCondor's ads and events have it. Programs read the alias.
func (e Env) Address(daemon string) string {
	return fmt.Sprintf("<127.0.0.1:0?alias=%s&noUDP&sock=%s>", e.Host(), strings.TrimPrefix(daemon, "condor_"))
}

// Main runs a daemon until it returns or is stopped, and returns its exit status.
func Main(name string, run func(context.Context, Env) error) int {
	process.SetName(name)
	logger := NewLogger(os.Stderr)
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	go func() {
		if _, err := os.Stdin.Read(make([]byte, 1)); err == nil {
			stop(nil)
			_, _ = io.Copy(io.Discard, os.Stdin) // only its end matters now
		}
		stop(ErrOrphaned)
		// With no master, nothing else would end a daemon that is stuck.
		time.AfterFunc(10*time.Second, func() { os.Exit(1) })
	}()
	signalled, release := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer release()

	serving := false
	err := start(signalled, name, run, Env{Logger: logger, Ready: func() {
		serving = true
		logger.Info("serving", "version", version.Kuntur, "pid", os.Getpid())
		fmt.Println(Ready)
	}})
	switch {
	case errors.Is(err, ErrIdle):
		logger.Info("leaving, since the queue has been empty for long")
		return IdleStatus
	case err != nil && signalled.Err() == nil:
		logger.Error("failed", "error", err)
		if !serving {
			fmt.Println(strings.ReplaceAll(err.Error(), "\n", "; "))
		}
		return 1
	}
	logger.Info("stopped", "why", context.Cause(signalled))
	return 0
}

func start(ctx context.Context, name string, run func(context.Context, Env) error, env Env) (err error) {
	env.Config, err = config.Load(config.Options{Subsystem: strings.ToUpper(strings.TrimPrefix(name, "condor_"))})
	if err != nil {
		return err
	}
	env.Dirs = layout.Of(env.Config)
	lock, err := process.Lock(ctx, env.Dirs.LockFile(name), predecessorPatience)
	if err != nil {
		return err
	}
	defer lock.Close()
	// The directory that the pool was started from is a user's, and may hang or want unmounting.
	if err := os.Chdir(env.Dirs.Log); err != nil {
		return err
	}
	return run(ctx, env)
}

// NewLogger returns a logger in the daemons' format, which quotes users' text.
func NewLogger(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }
