package network

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func timed() bool { return os.Getenv("KUNTUR_TEST_TIMED") == "1" }

// checkPrompt notes how long new jobs have had to wait, which only a timed run judges.
func checkPrompt(t *testing.T, began time.Time, limit time.Duration) {
	t.Helper()
	took := time.Since(began)
	if t.Logf("new jobs ran after %.1f s", took.Seconds()); timed() && took > limit {
		t.Errorf("that is more than %v", limit)
	}
}

func (m *machine) awaitStarts(count int) {
	m.t.Helper()
	testpool.Await(m.t, fmt.Sprint(count, " jobs to start"), func() bool { return strings.Count(m.events(""), "001") >= count })
}

// A council is a lab whose manager has become the first of two candidates.
type council struct {
	*lab
	etcd        *testpool.Etcd
	etcdAddress string
	second      *machine
}

// convene turns failover on in a pool that is running.
func (l *lab) convene() *council {
	server := l.newMachine("etcd", public)
	c := &council{lab: l, etcdAddress: server.address}
	c.etcd = testpool.StartEtcdWith(l.t, "http://"+server.address+":2379", func(argv ...string) *exec.Cmd { return server.command(0, l.Dir, argv...) })
	settings := "ETCD_ENDPOINTS = " + c.etcd.URL + "\n"
	if !timed() {
		settings += "ETCD_LEASE_TIME = 3\n"
	}
	l.manager.restartWith(settings)
	c.second = l.join("second", public, []string{"--role", "manager"})
	c.awaitStandby(c.second)
	return c
}

func newFailoverLab(t *testing.T) *lab {
	testpool.Need(t, "etcd")
	return newLab(t)
}

func (m *machine) configure(settings string) {
	m.Write(filepath.Join(m.name, "condor_config"), m.read(m.dir, "condor_config")+settings)
}

func (m *machine) restartWith(settings string) {
	m.stop()
	m.configure(settings)
	m.start()
	m.awaitAnswer("", "condor_status")
}

// attempt runs a tool that may fail, and returns all that it has printed.
func (m *machine) attempt(argv ...string) (output string, ok bool) {
	text, err := m.command(0, m.Dir, argv...).CombinedOutput()
	return string(text), err == nil
}

// awaitAnswer runs a tool until it succeeds with some text in its output.
func (m *machine) awaitAnswer(want string, argv ...string) {
	m.t.Helper()
	m.awaitOutcome(true, want, argv...)
}

func (m *machine) awaitOutcome(success bool, want string, argv ...string) {
	m.t.Helper()
	var output string
	var ok, done bool
	defer func() {
		if !done {
			m.t.Logf("it last printed:\n%s", output)
		}
	}()
	testpool.Await(m.t, fmt.Sprintf("%q from %q on %s", want, argv, m.name), func() bool {
		output, ok = m.attempt(argv...)
		if done = ok == success && strings.Contains(output, want); !done {
			time.Sleep(100 * time.Millisecond) // each try starts several programs
		}
		return done
	})
}

func (c *council) awaitStandby(m *machine) {
	c.t.Helper()
	m.awaitAnswer(m.name, "condor_status", "-collector", "-constraint", "!IsLeader && LeaderEpoch > 0", "-af", "Machine")
}

func (c *council) awaitLeader(m *machine) {
	c.t.Helper()
	m.awaitAnswer(m.name, "condor_status", "-collector", "-constraint", "IsLeader", "-af", "Machine")
}

// awaitText waits for some text in one of the machine's files.
func (m *machine) awaitText(file, want string) {
	m.t.Helper()
	testpool.Await(m.t, fmt.Sprintf("%q in %s of %s", want, file, m.name), func() bool {
		text, _ := os.ReadFile(filepath.Join(m.dir, file)) // it may not be there yet
		return strings.Contains(string(text), want)
	})
}

// awaitKnown waits until some machines could find the second candidate by themselves.
func (c *council) awaitKnown(members ...*machine) {
	for _, m := range members {
		m.awaitText("spool/membership.json", c.second.address+":9618")
	}
}

// crash is kill -9 of the manager and of the master that would bring it back.
func (m *machine) crash() {
	signal(append(m.processes(layout.Master), m.processes(layout.Manager)...), syscall.SIGKILL)
	<-m.ended
}

// outcast returns a worker that has joined, and has been revoked while it was off.
func (l *lab) outcast(name string) *machine {
	m := l.worker(name, public)
	m.stop()
	m.argv = []string{"kuntur", "join", "--dir", m.dir}
	l.manager.sh("kuntur revoke %s", name)
	return m
}

// checkRefused fails unless the leader says that the machine has been revoked.
func (m *machine) checkRefused() {
	m.t.Helper()
	if output, ok := m.attempt(append([]string{"timeout", "30"}, m.argv...)...); ok || !strings.Contains(output, "has been revoked") {
		m.t.Errorf("%s is let back in:\n%s", m.name, output)
	}
}
