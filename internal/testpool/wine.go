package testpool

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

// prefixVariable names a Wine prefix to keep and use again. A new one takes ten seconds to make.
const prefixVariable = "KUNTUR_TEST_WINEPREFIX"

// wine is the one Windows that a package's tests share.
var wine struct {
	sync.Once
	err   error
	env   []string
	leave func()
}

// WinePath returns what a path of this machine is called under Wine.
func WinePath(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

// WineBin returns the directory of the programs that [BuildForWindows] has made.
func WineBin() string { return filepath.Join(binDir, "windows") }

// WinePrefix returns the directory that holds Wine's drives.
func WinePrefix() string { return cmp.Or(os.Getenv(prefixVariable), filepath.Join(binDir, "wine")) }

var built sync.Map // a function that builds once, by package

// BuildForWindows makes a package's program, once, and returns its path on this machine.
func BuildForWindows(t testing.TB, pkg string) string {
	t.Helper()
	program := filepath.Join(WineBin(), filepath.Base(pkg)+".exe")
	build, _ := built.LoadOrStore(pkg, sync.OnceValue(func() error {
		command := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, pkg)
		command.Env = append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0")
		_, err := rig.Output(command)
		return err
	}))
	if err := build.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return program
}

// noScreen is the registry that a prefix starts with. Under its driver a program can make windows, though nothing shows them.
const noScreen = `WINE REGISTRY Version 2
#arch=win64

[Software\\Wine\\Drivers]
"Graphics"="null"
`

// bootWine keeps a Windows process alive until [wine.leave]. Without one, Wine shuts down and has to start again for each command.
func bootWine() error {
	wine.env = []string{"WINEPREFIX=" + WinePrefix(), "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", "LANG=C.UTF-8", "XDG_RUNTIME_DIR=" + binDir}
	if !exists(WinePrefix()) {
		if err := cmp.Or(os.Mkdir(WinePrefix(), 0o755), os.WriteFile(filepath.Join(WinePrefix(), "user.reg"), []byte(noScreen), 0o644)); err != nil {
			return err
		}
	}
	keeper := exec.Command("wine", "cmd", "/k", "echo ready")
	keeper.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + binDir}, wine.env...)
	input, err := keeper.StdinPipe()
	if err != nil {
		return err
	}
	output, err := keeper.StdoutPipe()
	if err = cmp.Or(err, keeper.Start()); err != nil {
		return err
	}
	wine.leave = func() {
		input.Close()
		_ = keeper.Wait() // cmd has no status worth knowing
		rig.Eventually(func() bool { return os.Getenv(prefixVariable) != "" || len(rig.Members(binDir)) == 0 })
	}
	if line, _ := bufio.NewReader(output).ReadString('\n'); !strings.Contains(line, "ready") {
		return fmt.Errorf("wine did not start: it said %q", line)
	}
	return nil
}

// NewWindows is [New] for a pool whose commands are the Windows binary's, under Wine 9 or later.
// Its directory is on drive Z:, as [WinePath] gives it.
func NewWindows(t testing.TB, settings ...string) *Pool {
	t.Helper()
	Need(t, "wine")
	booted := make(chan struct{})
	go func() { wine.Do(func() { wine.err = bootWine() }); close(booted) }()
	p := New(t, settings...)
	p.windows = BuildForWindows(t, "github.com/kuntur-htc/kuntur/cmd/kuntur")
	if <-booted; wine.err != nil {
		t.Fatal(wine.err)
	}
	p.Env = append(append(p.Env, wine.env...), "_CONDOR_KUNTUR_STATE_DIR="+WinePath(p.WindowsState()))
	return p
}

// WindowsState returns the directory, on this machine, of the state of a pool from [NewWindows].
func (p *Pool) WindowsState() string { return filepath.Join(p.Dir, ".state") }

// Wine prepares a Windows program, by its Windows name or its path on this machine, in the pool's directory and environment.
func (p *Pool) Wine(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(p.t.Context(), "wine", append([]string{program}, args...)...)
	command.Dir, command.Env = p.Dir, p.Env
	return command
}

// Try runs a command, and returns its standard output and its standard error. It serves for a command under Wine too, where
// any daemon that it starts would keep a pipe open.
func Try(t testing.TB, command *exec.Cmd) (stdout, stderr string, _ error) {
	t.Helper()
	var files [2]*os.File
	for i := range files {
		file, err := os.CreateTemp(binDir, "output")
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		files[i] = file
	}
	command.Stdout, command.Stderr = files[0], files[1]
	err := command.Run()
	read := func(file *os.File) string {
		text, _ := io.ReadAll(io.NewSectionReader(file, 0, 1<<30)) // what is missing will show
		return string(text)
	}
	return read(files[0]), read(files[1]), err
}

// JoinWindows has a Windows machine join a pool that has the settings of [rig.Hosting], and returns once the pool lists it.
// The result runs that machine's commands, and [Pool.WindowsState] is its --dir. Each setting is KNOB=VALUE.
func (p *Pool) JoinWindows(name string, settings ...string) *Pool {
	p.t.Helper()
	machine := NewWindows(p.t, append([]string{"NETWORK_INTERFACE=127.0.0.1"}, settings...)...)
	machine.Rejoin(strings.TrimSpace(p.Run("kuntur", "invite")), "--name", name)
	Await(p.t, name+" to be listed", func() bool { return strings.Contains(p.Run("condor_status", "-af", "Machine"), name) })
	return machine
}

// Rejoin runs `kuntur join` in the background on a machine from [NewWindows], and returns once its daemons serve.
func (p *Pool) Rejoin(args ...string) {
	p.t.Helper()
	join := p.Command("kuntur", append([]string{"join", "--dir", WinePath(p.WindowsState())}, args...)...)
	join.Cancel = nil // closing the pool stops it in good order
	said, err := os.Create(filepath.Join(p.Dir, "joinLog"))
	if err != nil {
		p.t.Fatal(err)
	}
	defer said.Close()
	join.Stderr = said
	stdout, err := join.StdoutPipe()
	if err = cmp.Or(err, join.Start()); err != nil {
		p.t.Fatal(err)
	}
	if !bufio.NewScanner(stdout).Scan() {
		p.t.Fatalf("kuntur join ended: %v", join.Wait())
	}
	go join.Wait() //nolint:errcheck // a test may kill it
}

// stopWindows ends a pool under Wine, where a signal would be no request.
func (p *Pool) stopWindows() {
	down := exec.Command("wine", p.windows, "down")
	down.Dir, down.Env = p.Dir, p.Env
	if joined := filepath.Join(p.WindowsState(), "condor_config"); exists(joined) {
		down.Env = append(down.Env, "CONDOR_CONFIG="+WinePath(joined))
	}
	if _, stderr, err := Try(p.t, down); err != nil {
		p.t.Errorf("kuntur down: %v: %s", err, stderr)
	}
	if !rig.Eventually(func() bool { return len(p.WindowsProcesses("kuntur")) == 0 }) {
		p.t.Errorf("the pool's processes are still there after kuntur down: %v", p.WindowsProcesses("kuntur"))
	}
}

// WindowsProcesses returns the processes of a pool under Wine that have some text in their command lines.
func (p *Pool) WindowsProcesses(text string) (found []rig.Member) {
	for _, member := range rig.Members(p.Dir) {
		if line, _ := member.Cmdline(); strings.Contains(line, text) {
			found = append(found, member)
		}
	}
	return found
}

// KillWindows ends a daemon of a pool under Wine as a crash would.
func (p *Pool) KillWindows(daemon string) {
	p.t.Helper()
	found := p.WindowsProcesses(daemon)
	if len(found) != 1 {
		p.t.Fatalf("the pool has %d processes named %s, not one", len(found), daemon)
	}
	if err := found[0].Kill(); err != nil {
		p.t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
