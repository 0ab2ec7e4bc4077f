package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// systemd runs the commands of the installed units as systemd would, which cannot itself run in a test.
type systemd struct {
	t       *testing.T
	notices *net.UnixConn
	running map[string]*exec.Cmd
}

func newSystemd(t *testing.T) systemd {
	notices := must(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(os.TempDir(), "notify")}))
	return systemd{t, notices, map[string]*exec.Cmd{}}
}

func (systemd) setting(unit, key string) string {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/usr/lib/systemd/system/"+unit+".service"))), "\n"+key+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// login has no HOME, like a service. Each unit stands for a machine of its own.
func (s systemd) login(unit string) login {
	host := map[string]string{"kuntur": "head", "kuntur-worker": "node1"}[unit]
	return as(s.t, "root", "HOME=", s.setting(unit, "Environment"), "_CONDOR_NETWORK_INTERFACE=127.0.0.1", "_CONDOR_NETWORK_HOSTNAME="+host+".lab.example")
}

func (s systemd) run(unit, key string) { s.login(unit).run(s.setting(unit, key)) }

func (s systemd) start(unit string) {
	s.t.Helper()
	main := s.login(unit).shell("exec " + s.setting(unit, "ExecStart"))
	main.Env, main.Dir, main.Stderr = append(main.Env, "NOTIFY_SOCKET="+s.notices.LocalAddr().String()), "/", os.Stderr
	check(main.Start())
	s.running[unit] = main
	notice := make([]byte, 64)
	check(s.notices.SetReadDeadline(time.Now().Add(testpool.Patience)))
	if n, err := s.notices.Read(notice); string(notice[:n]) != "READY=1" {
		s.t.Fatalf("%s did not say that it is ready: %q, %v", unit, notice[:n], err)
	}
	s.run(unit, "ExecStartPost")
}

func (s systemd) stop(unit string) {
	s.t.Helper()
	check(s.running[unit].Process.Signal(syscall.SIGTERM))
	if err := s.running[unit].Wait(); err != nil {
		s.t.Fatalf("systemd would take %s for failed: %v", unit, err)
	}
}
