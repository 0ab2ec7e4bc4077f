package testpool

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// An Etcd is a real etcd of one member. It ends with its test.
type Etcd struct {
	URL string // for clients

	t       testing.TB
	dir     string
	command func(argv ...string) *exec.Cmd
	argv    []string
	running *exec.Cmd
}

// StartEtcd returns an etcd on loopback that is ready for clients.
func StartEtcd(t testing.TB, flags ...string) *Etcd {
	t.Helper()
	return StartEtcdWith(t, "http://127.0.0.1:"+FreePort(t), func(argv ...string) *exec.Cmd { return exec.Command(argv[0], argv[1:]...) }, flags...)
}

// StartEtcdWith is [StartEtcd] at a URL, for a caller that starts programs its own way, as in a namespace.
func StartEtcdWith(t testing.TB, url string, command func(argv ...string) *exec.Cmd, flags ...string) *Etcd {
	t.Helper()
	Need(t, "etcd")
	program, _ := exec.LookPath("etcd")
	e := &Etcd{URL: url, t: t, dir: t.TempDir(), command: command}
	peer := "http://127.0.0.1:" + FreePort(t)
	// A lone member still waits for an election, and grants no lease that is shorter than one and a half of those.
	e.argv = slices.Concat([]string{
		program, "--data-dir", e.Data(), "--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer,
		"--heartbeat-interval", "50", "--election-timeout", "250",
	}, flags)
	t.Cleanup(func() {
		if e.Kill(); t.Failed() {
			log := e.log()
			t.Logf("the end of etcd's log:\n%s", log[max(len(log)-2000, 0):])
		}
	})
	e.Start()
	return e
}

// Data returns the directory that holds all that the server knows.
func (e *Etcd) Data() string { return filepath.Join(e.dir, "data") }

func (e *Etcd) log() string {
	text, _ := os.ReadFile(filepath.Join(e.dir, "log")) // there is none before the first start
	return string(text)
}

// Start starts the server again after [Etcd.Kill], and returns when it is ready.
func (e *Etcd) Start() {
	e.t.Helper()
	log, err := os.Create(filepath.Join(e.dir, "log"))
	if err != nil {
		e.t.Fatal(err)
	}
	e.t.Cleanup(func() { log.Close() })
	// Through a pipe, Wait lasts until etcd has let go of its ports, even where it is the child of another command.
	server, piped := e.command(e.argv...), struct{ io.Writer }{log}
	server.Stdout, server.Stderr, server.SysProcAttr = piped, piped, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := server.Start(); err != nil {
		e.t.Fatal(err)
	}
	e.running = server
	Await(e.t, "etcd", func() bool { return strings.Contains(e.log(), "ready to serve client requests") })
}

// Kill is kill -9 of the server.
func (e *Etcd) Kill() {
	if e.running != nil {
		_ = syscall.Kill(-e.running.Process.Pid, syscall.SIGKILL) // it may have failed by itself
		_ = e.running.Wait()                                      // which says that it was killed
		e.running = nil
	}
}

// FreePort returns a port of loopback that nothing listens on now.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("find a free port: %v", err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
