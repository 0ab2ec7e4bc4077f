package rig

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Domain is a shared pool's UID_DOMAIN and FILESYSTEM_DOMAIN. Its machine is named head.pool.test.
const Domain = "pool.test"

// RaceReport starts the name of each file that the race detector writes in a pool's directory.
const RaceReport = ".race-report"

// NoSelfTests is the variable that keeps a pool from trying this machine's Java and container engines.
const NoSelfTests = "_CONDOR_STARTD_SELF_TESTS=none"

// Environment returns the variables for the commands of a pool in dir, whose binary and links are in bin.
func Environment(bin, dir string) []string {
	return []string{
		"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + filepath.Join(dir, ".home"),
		"TZ=UTC",
		NoSelfTests,
		"CONDOR_CONFIG=ONLY_ENV", // or a machine that has HTCondor would lend its own
		"GORACE=atexit_sleep_ms=0 log_path='" + filepath.Join(dir, RaceReport) + "'",
	}
}

// Knobs returns the variables for a machine with 4 cores and 8 GiB, and then for the settings, each KNOB=VALUE.
func Knobs(settings []string) (env []string) {
	for _, setting := range append([]string{"NUM_CPUS=4", "MEMORY=8192"}, settings...) {
		env = append(env, "_CONDOR_"+setting)
	}
	return env
}

// SharedConfig returns the configuration file for a shared pool in dir with 4 cores and 8 GiB, which listens on loopback.
func SharedConfig(dir string, settings []string) string {
	return strings.Join(append([]string{
		"LOCAL_DIR = " + dir, "NUM_CPUS = 4", "MEMORY = 8192", "STARTD_SELF_TESTS = none", "NETWORK_INTERFACE = 127.0.0.1", "CONDOR_HOST = 127.0.0.1",
		"NETWORK_HOSTNAME = head." + Domain, "UID_DOMAIN = " + Domain, "FILESYSTEM_DOMAIN = " + Domain,
	}, settings...), "\n") + "\n"
}

// Hosting returns the settings of a pool that runs nothing itself, and that machines join on loopback.
func Hosting() []string {
	return []string{"DAEMON_LIST=MASTER,COLLECTOR,SCHEDD", "NETWORK_INTERFACE=127.0.0.1", "COLLECTOR_PORT=0"}
}

// A User is an account of this machine.
type User struct{ UID, GID int }

// Options say what pool to start.
type Options struct {
	Parent   string   // of the pool's directory; by default the temporary directory
	Settings []string // each KNOB=VALUE
	Shared   bool     // root starts the daemons, from a configuration file
	User     *User    // who runs the commands, and a personal pool's daemons; by default, this process's user
}

// A Pool runs in a directory of its own.
type Pool struct {
	Dir string   // where commands run; the pool's state is below it
	Env []string // of the commands

	bin     string
	user    *User
	workers []*exec.Cmd
}

// Start returns a pool whose daemons serve. Its binary has been put in bin by [Install].
func Start(ctx context.Context, bin string, options Options) (*Pool, error) {
	dir, err := os.MkdirTemp(options.Parent, "k")
	if err != nil {
		return nil, err
	}
	p := &Pool{Dir: dir, Env: Environment(bin, dir), bin: bin, user: options.User}
	if err := p.start(ctx, options); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Pool) start(ctx context.Context, options Options) error {
	if err := os.Chmod(p.Dir, 0o755); err != nil {
		return err
	}
	if !options.Shared {
		p.Env = append(p.Env, Knobs(options.Settings)...)
		if err := p.user.Give(p.Dir); err != nil {
			return err
		}
		_, err := p.Run(ctx, "kuntur", "up")
		return err
	}
	config := filepath.Join(p.Dir, "condor_config")
	p.Env = append(p.Env, "CONDOR_CONFIG="+config)
	if err := cmp.Or(os.WriteFile(config, []byte(SharedConfig(p.Dir, options.Settings)), 0o644), os.Chmod(config, 0o644)); err != nil {
		return err
	}
	up := p.Command(ctx, "kuntur", "up")
	up.SysProcAttr = nil
	_, err := Output(up)
	return err
}

// Give makes a file the user's. For no user it does nothing.
func (u *User) Give(path string) error {
	if u == nil {
		return nil
	}
	return os.Lchown(path, u.UID, u.GID)
}

// As returns a view of the pool whose commands a user runs. Only the pool itself is to be closed.
func (p *Pool) As(user *User) *Pool { return &Pool{Dir: p.Dir, Env: p.Env, bin: p.bin, user: user} }

// Command prepares one of Kuntur's commands, such as "condor_q" or "kuntur".
func (p *Pool) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(p.bin, name), args...)
	command.Dir, command.Env, command.SysProcAttr = p.Dir, p.Env, p.user.attributes()
	return command
}

// Run runs one of Kuntur's commands, and returns its standard output.
func (p *Pool) Run(ctx context.Context, name string, args ...string) (string, error) {
	return Output(p.Command(ctx, name, args...))
}

// Output runs a command and returns its standard output. An error names the command and has all that it said.
func Output(command *exec.Cmd) (string, error) {
	stderr := &strings.Builder{}
	command.Stderr = io.MultiWriter(stderr, cmp.Or(command.Stderr, io.Discard))
	stdout, err := command.Output()
	if err != nil {
		said := strings.TrimSpace(string(stdout) + stderr.String())
		err = fmt.Errorf("%s: %w\n%s", strings.Join(append([]string{filepath.Base(command.Path)}, command.Args[1:]...), " "), err, said)
	}
	return string(stdout), err
}

// Join adds a worker to a personal pool that has the settings of [Hosting]. The flags are those of `kuntur join`.
func (p *Pool) Join(ctx context.Context, name string, flags ...string) error {
	token, err := p.Run(ctx, "kuntur", "invite")
	if err != nil {
		return err
	}
	args := []string{"join", strings.TrimSpace(token), "--dir", filepath.Join(p.Dir, name), "--name", name}
	command := p.Command(context.WithoutCancel(ctx), "kuntur", slices.Concat(args, flags)...)
	command.Env = append(Environment(p.bin, p.Dir), "_CONDOR_NETWORK_INTERFACE=127.0.0.1")
	if err := StartWorker(command); err != nil {
		return err
	}
	p.workers = append(p.workers, command)
	return nil
}

// StartWorker starts a `kuntur join`, which was made with a context, and returns once the machine's daemons serve.
// The caller then has to wait for it.
func StartWorker(command *exec.Cmd) error {
	stderr := &strings.Builder{}
	command.Stderr, command.WaitDelay = stderr, Patience
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err == nil && !bufio.NewScanner(stdout).Scan() {
		err = fmt.Errorf("kuntur join ended (%w): %s", command.Wait(), stderr)
	}
	return err
}

// Close stops the pool and removes its directory.
func (p *Pool) Close() error {
	for _, worker := range p.workers {
		_ = worker.Cancel() // a Ctrl-C may have reached it already
	}
	err := Stop(p.Dir)
	for _, worker := range p.workers {
		_ = worker.Wait() // Stop has said whether it ended well
	}
	return errors.Join(err, os.RemoveAll(p.Dir))
}
