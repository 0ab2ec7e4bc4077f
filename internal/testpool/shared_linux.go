package testpool

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// Domain is a shared pool's UID_DOMAIN and FILESYSTEM_DOMAIN. Its machine is named head.pool.test.
const Domain = rig.Domain

// NewShared starts a shared pool with 4 cores and 8 GiB, inside [Isolated]. Each setting is a line of its
// configuration, which is the file condor_config in its directory. Its commands are root's; see [Pool.As].
func NewShared(t testing.TB, settings ...string) *Pool {
	t.Helper()
	if os.Getenv(isolatedVariable) == "" {
		t.Fatal("a shared pool needs the accounts and the network of testpool.Isolated")
	}
	p := open(t, publicDir(t))
	p.Env = slices.DeleteFunc(p.Env, func(variable string) bool { return variable == rig.NoSelfTests }) // the file says that
	p.Env = append(p.Env, "CONDOR_CONFIG="+filepath.Join(p.Dir, "condor_config"))
	p.Write("condor_config", rig.SharedConfig(p.Dir, settings))
	t.Cleanup(p.close)
	p.Run("kuntur", "up")
	return p
}

// As returns the pool as one of [Users] has it: commands are theirs and run in their home, which all can read,
// or under [MainIsolated] in a directory there for this pool.
// Its processes are still found and killed through the original.
func (p *Pool) As(name string) *Pool {
	p.t.Helper()
	at := slices.IndexFunc(Users(), func(u User) bool { return u.Name == name })
	if at < 0 {
		p.t.Fatalf("there is no user %q", name)
	}
	view := p.With("HOME=" + homeOf(name))
	view.Dir = homeOf(name)
	view.become(Users()[at])
	if os.Getenv(isolatedVariable) == everyTest { // where other tests have the same homes at the same time
		view.Dir = filepath.Join(view.Dir, filepath.Base(p.Dir))
		if err := cmp.Or(os.MkdirAll(view.Dir, 0o755), os.Chown(view.Dir, view.uid, view.gid)); err != nil {
			p.t.Fatal(err)
		}
	}
	return view
}

func (p *Pool) become(u User) {
	p.uid, p.gid = u.UID, u.GID
	p.as = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID), Groups: u.Groups}}
}

// With returns the pool with more variables, each NAME=VALUE, in its commands' environment.
func (p *Pool) With(variables ...string) *Pool {
	view := *p
	view.Env = slices.Concat(p.Env, variables)
	return &view
}

// Shell prepares a shell command, which has Kuntur's commands on its PATH.
func (p *Pool) Shell(script string) *exec.Cmd {
	command := exec.CommandContext(p.t.Context(), "sh", "-c", script)
	command.Dir, command.Env, command.SysProcAttr = p.Dir, p.Env, p.as
	return command
}

// Join runs `kuntur join` as this pool's user until the test ends, and returns the new machine once its daemons serve.
// The machine has 2 cores unless the flags say otherwise, and this pool's PATH and _CONDOR_ variables.
func (p *Pool) Join(token, name string, flags ...string) *Pool {
	p.t.Helper()
	machine := open(p.t, publicDir(p.t))
	machine.as, machine.uid, machine.gid = p.as, p.uid, p.gid
	knobs := slices.DeleteFunc(slices.Clone(p.Env), func(variable string) bool {
		return !strings.HasPrefix(variable, "_CONDOR_") && !strings.HasPrefix(variable, "PATH=")
	})
	machine.Env = slices.Concat(machine.Env, []string{"_CONDOR_NETWORK_INTERFACE=127.0.0.1"}, knobs)
	state := filepath.Join(machine.Dir, "joined")
	command := machine.Command("kuntur", append([]string{"join", strings.TrimSpace(token), "--dir", state, "--name", name, "--cpus", "2", "--memory", "4096"}, flags...)...)
	p.t.Cleanup(machine.close)
	if err := rig.StartWorker(command); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = command.Wait() }) // a test may have killed or revoked it
	machine.Env = append(machine.Env, "CONDOR_CONFIG="+filepath.Join(state, "condor_config"))
	return machine
}
