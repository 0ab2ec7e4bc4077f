// Package daemon is what the daemons share: how they start, are reconfigured and stop, and how they are reached.
//
//	daemon.go       the life of a master's child
//	env.go          what a daemon starts with
//	reconfigure.go  a new configuration, for all of a daemon's parts or none
//	stop.go         the manners of stopping
//	commands.go     the verbs that a daemon obeys; line.go, the end that sends them
//	board.go        its ad
//	uplink.go       the connection to the manager; following.go, to one of several
//	redeem.go       a machine's first certificate; renewal.go, the later ones
//	port.go         its TCP port
//	logfile.go      its log; fetchlog.go, any log for a tool
//	vitals.go       what it uses, for its ad; profile.go, where that goes; metrics.go, what Prometheus gets
//
// A child's standard input brings its master's commands, of which the first has its configuration, and its standard
// output takes the answers. The end of the input says that the master is gone. Its standard error is its log.
package daemon

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/version"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// What only its master may tell a daemon.
const (
	Start   = "start"   // with this configuration; the answer comes once it serves
	Prepare = "prepare" // for this one; the answer has it with the old values of the knobs that wait for a restart
	Apply   = "apply"   // the one last prepared for
	Stop    = "stop"    // in the manner of the argument "manner"
)

// The exit statuses by which a daemon asks not to be started again, and the master to end.
const (
	IdleStatus    = 99
	RevokedStatus = 98
)

// ErrIdle asks the master to end all of this machine's daemons, which have nothing more to do.
var ErrIdle = errors.New("there is nothing more to do")

// ErrOrphaned is the cause of a daemon's context ending when its master has died.
var ErrOrphaned = errors.New("the master is gone")

// predecessorPatience is how long a daemon waits for the one before it to be gone.
const predecessorPatience = 30 * time.Second

// Framing reads the messages between a master and its child.
var Framing = protodelim.UnmarshalOptions{MaxSize: -1}

// A lifeline is a child's connection to its master.
type lifeline struct {
	commands *bufio.Reader
	writing  sync.Mutex
}

func (l *lifeline) receive() (*wire.Command, error) {
	command := &wire.Command{}
	return command, Framing.UnmarshalFrom(l.commands, command)
}

func (l *lifeline) answer(answer *wire.Answer) {
	l.writing.Lock()
	defer l.writing.Unlock()
	_, _ = protodelim.MarshalTo(os.Stdout, answer) // if the master is gone, receive says so
}

// Main runs a daemon until it returns or is stopped, and returns its exit status.
func Main(name string, run func(context.Context, Env) error) int {
	process.SetName(name)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or answering a dead master would be the end
	master := &lifeline{commands: bufio.NewReader(os.Stdin)}
	first := &wire.Command{}
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		first, _ = master.receive() // after an error it has no verb
	}
	if first.Verb != Start {
		fmt.Fprintf(os.Stderr, "%s is started by condor_master; see `kuntur up --help`\n", name)
		return 1
	}
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	ctx, release := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer release()
	passHangUps()
	process.ShrinkWhenQuiet()

	log, serving := NewLogFile(os.Stderr), make(chan struct{})
	logger := log.Logger()
	var started sync.Once
	env, err := thaw(name, first.Body, log)
	if err == nil {
		env.NegotiatorOff = first.Arguments["negotiator"] == wire.VerbOff
		env.Ready = func() {
			started.Do(func() {
				logger.Info("serving", "version", version.Kuntur, "pid", os.Getpid())
				close(serving)
				master.answer(&wire.Answer{Id: first.Id})
			})
		}
		go env.heed(master, serving, stop)
		err = env.alone(ctx, run)
	}
	switch {
	case errors.Is(err, ErrIdle):
		logger.Info("leaving", "why", err)
		started.Do(func() { master.answer(&wire.Answer{Id: first.Id}) }) // a deadline can come that soon
		return IdleStatus
	case errors.Is(err, wire.ErrRevoked):
		logger.Error("leaving", "why", err)
		return RevokedStatus
	case err != nil && ctx.Err() == nil:
		logger.Error("failed", "error", err)
		started.Do(func() { master.answer(&wire.Answer{Id: first.Id, Failure: err.Error()}) })
		return 1
	}
	logger.Info("stopped", "why", context.Cause(ctx))
	return 0
}

// passHangUps sends SIGHUP, which asks for a reconfiguration, on to the master, since only that reads the files.
func passHangUps() {
	hangUp, parent := make(chan os.Signal, 1), os.Getppid()
	signal.Notify(hangUp, syscall.SIGHUP)
	go func() {
		for range hangUp {
			if master, err := os.FindProcess(parent); err == nil {
				if os.Getppid() == parent {
					_ = master.Signal(syscall.SIGHUP) // it may have just died
				}
				_ = master.Release() // nothing to be done about it
			}
		}
	}()
}

func thaw(name string, frozen []byte, log *LogFile) (Env, error) {
	cfg, err := config.Thaw(frozen)
	if err != nil {
		return Env{}, err
	}
	return Open(name, cfg, log, process.NewReaper())
}

// alone runs the daemon once no other has its name.
func (e Env) alone(ctx context.Context, run func(context.Context, Env) error) error {
	lock, err := process.Lock(ctx, e.Dirs.LockFile(e.name), predecessorPatience)
	if err != nil {
		return err
	}
	defer lock.Close()
	return run(ctx, e)
}

// heed obeys the master for as long as it lives.
func (e Env) heed(master *lifeline, serving <-chan struct{}, stop context.CancelCauseFunc) {
	var commit func()
	var changing sync.Mutex
	obey := func(ctx context.Context, command *wire.Command) *wire.Answer {
		if command.Sender == nil && command.Verb == Stop {
			e.stopper.stop(MannerNamed(command.Arguments["manner"]), stop)
			return &wire.Answer{}
		}
		if command.Sender != nil || command.Verb != Apply { // which holds even if the master has stopped waiting
			select {
			case <-serving: // and so has registered all its parts
			case <-ctx.Done():
				return failed(ctx.Err())
			}
		}
		if command.Sender != nil {
			return e.Obey(ctx, command)
		}
		changing.Lock()
		defer changing.Unlock()
		if command.Verb == Apply && commit != nil {
			commit()
			commit = nil
			return &wire.Answer{}
		}
		cfg, err := config.Thaw(command.Body)
		answer := &wire.Answer{}
		commit = nil // a refused change also voids the one before
		if err == nil {
			commit, answer.Notes, err = e.Prepare(cfg)
		}
		if err != nil {
			return failed(err)
		}
		answer.Result = cfg.Freeze()
		return answer
	}
	_ = serveCommands(context.Background(), master.receive, master.answer, obey) // any end is the master's
	stop(ErrOrphaned)
	// With no master, nothing else would end a daemon that is stuck.
	time.AfterFunc(10*time.Second, func() { os.Exit(1) })
}
