package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Stay is how long a pool remains.
type Stay bool

const (
	// UntilStopped keeps the pool until [Pool.Stop].
	UntilStopped Stay = false
	// OnDemand lets it leave when its queue has been empty for a while. The next call brings it back.
	OnDemand Stay = true
)

// Personal reports whether this is the pool that a user has with no configuration.
func (p *Pool) Personal() bool { return p.cfg.File() == "" }

// Dirs returns where the pool keeps its files.
func (p *Pool) Dirs() layout.Dirs { return p.dirs }

func (p *Pool) reachMaster(ctx context.Context) error {
	conn, err := wire.Connect(ctx, p.dirs.Socket(layout.Master))
	if err != nil {
		return err
	}
	return conn.Close()
}

// Running reports whether this machine's master answers and, if not, whether a submit would start it.
func (p *Pool) Running(ctx context.Context) (running, dormant bool) {
	running = p.reachMaster(ctx) == nil
	return running, !running && (p.Personal() || p.asleep())
}

func (p *Pool) asleep() bool {
	_, err := os.Stat(p.dirs.OnDemand())
	return err == nil
}

// Start starts the pool in the background unless it is running, and reports whether it had to.
func (p *Pool) Start(ctx context.Context, stay Stay) (started bool, err error) {
	if err := p.dirs.Create(layout.Shared(p.cfg)); err != nil {
		return false, err
	}
	if stay == UntilStopped {
		if err := p.Keep(); err != nil {
			return false, err
		}
	}
	// Tools that start the pool at the same moment take turns, and all but the first find it running.
	turn, err := process.Lock(ctx, p.dirs.LockFile("start"), patience)
	if errors.Is(err, fs.ErrPermission) {
		return false, fmt.Errorf("the pool in %s belongs to another user, who must start it: %w", p.dirs.Local, err)
	} else if err != nil {
		return false, err
	}
	defer turn.Close()
	if p.reachMaster(ctx) == nil {
		return false, nil
	}
	if err := p.startMaster(); err != nil {
		return false, err
	}
	if stay == OnDemand {
		return true, os.WriteFile(p.dirs.OnDemand(), nil, 0o600)
	}
	return true, nil
}

// callStarting is like call, but with no configuration and no pool running, it starts one.
func (p *Pool) callStarting(ctx context.Context, daemon string, stay Stay, try func(context.Context, *grpc.ClientConn) error) error {
	err := p.call(ctx, daemon, try)
	if errors.Is(err, ErrNotRunning) && p.Personal() {
		if _, err = p.Start(ctx, stay); err == nil {
			err = p.call(ctx, daemon, try)
		}
	}
	return err
}

// Keep makes sure that the pool does not leave when it is idle.
func (p *Pool) Keep() error {
	if err := os.Remove(p.dirs.OnDemand()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// startMaster returns when the master's daemons serve, which it signals by closing its standard error.
func (p *Pool) startMaster() error {
	binary, err := p.program()
	if err == nil && p.Personal() && binary != p.dirs.Binary() {
		// `go run` deletes the original, and the daemons start it again and again.
		binary, err = p.dirs.Binary(), process.CopyProgram(binary, p.dirs.Binary(), 0o700)
	}
	if err != nil {
		return err
	}
	master := &exec.Cmd{Path: binary, Args: []string{layout.Master, "-f", "-detached"}, SysProcAttr: process.Detached()}
	// A configuration file may name things from the working directory. Otherwise that is better left, to be unmounted.
	if p.Personal() && p.dirs.Run == p.cfg.Get("RUN") && p.dirs.Local == p.cfg.Get("LOCAL_DIR") {
		master.Dir = p.dirs.Local
	}
	process.WithholdInherited()
	stderr, err := master.StderrPipe()
	if err != nil {
		return err
	}
	if err := master.Start(); err != nil {
		return fmt.Errorf("start %s: %w", layout.Master, err)
	}
	said, _ := io.ReadAll(stderr) // whatever was read tells more than the error would
	if len(said) > 0 {
		_ = master.Wait() // it has said what its status would
		return fmt.Errorf("the pool did not start:\n%s", strings.TrimSpace(string(said)))
	}
	if p.Foreign {
		go master.Wait() //nolint:errcheck // the program may outlive the pool, which must leave it no zombie
		return nil
	}
	return master.Process.Release()
}

// errNoProgram says that a pool would be started, if Kuntur were there.
var errNoProgram = errors.New("no pool is running, and there is no `kuntur` on PATH to start one; install it, or name another machine's pool")

// program returns the binary to start a pool from. Failing all else, that is the copy that an earlier pool left.
func (p *Pool) program() (string, error) {
	if !p.Foreign {
		return os.Executable()
	}
	for _, name := range []string{"kuntur", p.dirs.Binary()} {
		if binary, err := exec.LookPath(name); err == nil {
			return binary, nil
		}
	}
	return "", failure{errNoProgram, codes.Unavailable}
}

// Install makes this program the one that a personal pool, which runs a copy of its own, restarts with.
func (p *Pool) Install() error {
	_, missing := os.Stat(p.dirs.Binary())
	if hasCopy := missing == nil; !hasCopy || !p.Personal() {
		return nil
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	return process.CopyProgram(binary, p.dirs.Binary(), 0o700)
}

// Stop ends the pool's daemons, and reports whether any were running. Its jobs stay queued.
func (p *Pool) Stop(ctx context.Context) (stopped bool, err error) {
	if err := p.Keep(); err != nil && !errors.Is(err, fs.ErrPermission) { // or it would come back by itself
		return false, err
	}
	if err := p.reachMaster(ctx); err != nil {
		if errors.Is(err, os.ErrPermission) {
			return false, err
		}
		return false, nil
	}
	err = p.once(ctx, layout.Master, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := wire.NewMasterClient(conn).Stop(ctx, &wire.Empty{})
		return err
	})
	if err != nil && status.Code(err) != codes.Unavailable { // someone else may have stopped it first
		return false, plain(layout.Master, err)
	}
	// The master answers just before it exits, and its lock is the last thing to go.
	lock, err := process.Lock(ctx, p.dirs.LockFile(layout.Master), 10*time.Second)
	if err != nil {
		return true, err
	}
	return true, lock.Close()
}

// JoinedDir is where "kuntur join" keeps an ordinary user's worker, unless it is told another place.
func JoinedDir(cfg *config.Config) string {
	return filepath.Join(cfg.Get("KUNTUR_STATE_DIR"), "joined")
}

func (p *Pool) joined() bool {
	_, err := os.Stat(layout.Dirs{Spool: filepath.Join(JoinedDir(p.cfg), "spool")}.Membership())
	return err == nil
}
