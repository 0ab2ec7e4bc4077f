package testpool

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// Patience bounds every wait. Only a failing test uses it up, so it allows for a very busy machine.
const Patience = time.Minute

// A Pool is a personal pool in a directory of its own. Its first submit starts it, as does `kuntur up`.
type Pool struct {
	Dir string   // where commands run; the pool's state is below it
	Env []string // of the commands
	t   testing.TB

	as       *syscall.SysProcAttr // makes commands another user's, or nil
	uid, gid int                  // of that user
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
	p.Env = append(p.Env, knobs(settings)...)
	t.Cleanup(p.close)
	return p
}

func open(t testing.TB, dir string) *Pool {
	dependOnSources()
	return &Pool{t: t, Dir: dir, Env: []string{
		"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + filepath.Join(dir, ".home"),
		"TZ=UTC",
		"CONDOR_CONFIG=ONLY_ENV", // or a machine that has HTCondor would lend its own
		"GORACE=atexit_sleep_ms=0 log_path='" + filepath.Join(dir, raceReport) + "'",
	}}
}

// knobs returns the variables for a machine that is the same everywhere, and then the settings.
func knobs(settings []string) (env []string) {
	for _, setting := range append([]string{"NUM_CPUS=4", "MEMORY=8192"}, settings...) {
		env = append(env, "_CONDOR_"+setting)
	}
	return env
}

func (p *Pool) close() {
	p.stop()
	p.checkLogs()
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
	command := exec.CommandContext(p.t.Context(), filepath.Join(binDir, name), args...)
	command.Dir, command.Env, command.SysProcAttr = p.Dir, p.Env, p.as
	return command
}

// Run runs one of Kuntur's commands, which must succeed, and returns its standard output.
func (p *Pool) Run(name string, args ...string) string {
	p.t.Helper()
	command, stderr := p.Command(name, args...), &strings.Builder{}
	command.Stderr = stderr
	stdout, err := command.Output()
	if err != nil {
		p.t.Fatalf("%s %q: %v\n%s%s", name, args, err, stdout, stderr)
	}
	return string(stdout)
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
	if !eventually(condition) {
		t.Fatalf("waited %v for %s", Patience, what)
	}
}

func eventually(condition func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// writeProgram keeps other tests from forking meanwhile: a child that held the file open would make it "text file busy".
func writeProgram(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o755)
}
