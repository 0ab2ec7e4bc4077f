package testpool

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/rig"
)

// Patience bounds every wait. Only a failing test uses it up, so it allows for a very busy machine.
const Patience = rig.Patience

// A Pool is a personal pool in a directory of its own. Its first submit starts it, as does `kuntur up`.
type Pool struct {
	Dir string   // where commands run; the pool's state is below it
	Env []string // of the commands
	t   testing.TB

	as       *syscall.SysProcAttr // makes commands another user's, or nil
	uid, gid int                  // of that user
	windows  string               // the binary, if it runs under Wine
}

// New returns a pool with 4 cores and 8 GiB. Each setting is KNOB=VALUE.
func New(t testing.TB, settings ...string) *Pool {
	t.Helper()
	needDaemons(t)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := open(t, dir)
	p.Env = append(p.Env, rig.Knobs(settings)...)
	t.Cleanup(p.close)
	return p
}

func open(t testing.TB, dir string) *Pool {
	dependOnSources()
	return &Pool{t: t, Dir: dir, Env: rig.Environment(binDir, dir)}
}

func (p *Pool) close() {
	if p.windows != "" {
		p.stopWindows()
	}
	if err := rig.Stop(p.Dir); err != nil { // in good order, so that shutting down is tested too
		p.t.Error(err)
	}
	p.checkLogs()
}

// In returns the pool for use in a subtest.
func (p *Pool) In(t testing.TB) *Pool {
	view := *p
	view.t = t
	return &view
}

// Config returns the configuration that the pool's tools see.
func (p *Pool) Config() *config.Config {
	p.t.Helper()
	cfg, err := config.Load(config.Options{Environ: p.Env})
	if err != nil {
		p.t.Fatal(err)
	}
	return cfg
}

// Command prepares one of Kuntur's commands, such as "condor_q" or "kuntur". It is killed when the test ends.
func (p *Pool) Command(name string, args ...string) *exec.Cmd {
	if p.windows != "" {
		if subcommand, ok := strings.CutPrefix(name, "condor_"); ok {
			args = append([]string{strings.ReplaceAll(subcommand, "_", "-")}, args...)
		}
		return p.Wine(p.windows, args...)
	}
	command := exec.CommandContext(p.t.Context(), filepath.Join(binDir, name), args...)
	command.Dir, command.Env, command.SysProcAttr = p.Dir, p.Env, p.as
	return command
}

// Run runs one of Kuntur's commands, which must succeed, and returns its standard output.
func (p *Pool) Run(name string, args ...string) string {
	p.t.Helper()
	if p.windows != "" {
		stdout, stderr, err := Try(p.t, p.Command(name, args...))
		if err != nil {
			p.t.Fatalf("%s %q: %v\n%s%s", name, args, err, stdout, stderr)
		}
		return stdout
	}
	stdout, err := rig.Output(p.Command(name, args...))
	if err != nil {
		p.t.Fatal(err)
	}
	return stdout
}

// Write makes a file in the pool's directory. It is executable, in case it is a script.
func (p *Pool) Write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.Dir, name)
	err := writeProgram(path, text)
	if err == nil && p.as != nil {
		err = os.Chown(path, p.uid, p.gid)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}

// Await fails the test unless a condition comes true within [Patience].
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !rig.Eventually(condition) {
		t.Fatalf("waited %v for %s", Patience, what)
	}
}

// writeProgram keeps other tests from forking meanwhile: a child that held the file open would make it "text file busy".
func writeProgram(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o755)
}
