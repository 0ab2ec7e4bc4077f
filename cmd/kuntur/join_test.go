package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
	"github.com/kuntur-htc/kuntur/internal/trust"
)

type host struct {
	*testpool.Pool
	t *testing.T
}

func newHost(t *testing.T, settings ...string) host {
	h := host{testpool.New(t, append(rig.Hosting(), settings...)...), t}
	h.Env = slices.DeleteFunc(h.Env, func(variable string) bool { return strings.HasPrefix(variable, "_CONDOR_NUM_CPUS=") })
	h.Run("kuntur", "up")
	// A job waits for its gate, and notes each of its runs.
	h.Write("job.sh", "#!/bin/sh\necho run >>\"$1.runs\"\nuntil [ -e \"$1.gate\" ]; do sleep 0.05; done\ncp in \"$(basename \"$1\").out\"\n")
	h.Write("job.sub", "executable = job.sh\narguments = "+h.Dir+"/$(Cluster)\nshould_transfer_files = YES\ntransfer_input_files = in\nlog = log\nqueue\n")
	h.Write("in", "data\n")
	return h
}

func (h host) invite(flags ...string) string {
	return strings.TrimSpace(h.Run("kuntur", append([]string{"invite"}, flags...)...))
}

// A guest is a running "kuntur join".
type guest struct {
	host
	command *exec.Cmd
	stderr  strings.Builder
	ended   chan struct{}
}

func (h host) launch(dir string, args ...string) *guest {
	g := &guest{host: h, command: h.Command("kuntur", append([]string{"join", "--dir", dir}, args...)...), ended: make(chan struct{})}
	g.command.Stderr = &g.stderr
	g.command.Cancel = func() error { return g.command.Process.Signal(syscall.SIGTERM) }
	if err := g.command.Start(); err != nil {
		h.t.Fatal(err)
	}
	go func() {
		defer close(g.ended)
		_ = g.command.Wait() // the exit status is looked at instead
	}()
	h.t.Cleanup(func() { g.exit() })
	return g
}

// join returns when the machine, which has a directory of its own name, is in the pool.
func (h host) join(name string, args ...string) *guest {
	h.t.Helper()
	g := h.launch(name, args...)
	testpool.Await(h.t, name+" to be in the pool", func() bool {
		select {
		case <-g.ended:
			h.t.Fatalf("kuntur join ended: %s", &g.stderr)
		default:
		}
		return h.has(name)
	})
	return g
}

func (h host) has(name string) bool {
	return slices.Contains(strings.Fields(h.Run("condor_status", "-af", "Machine")), name)
}

func (g *guest) exit() int {
	g.t.Helper()
	select {
	case <-g.ended:
	case <-time.After(testpool.Patience):
		g.t.Fatal("kuntur join does not end")
	}
	return g.command.ProcessState.ExitCode()
}

// leave ends the machine named bench.
func (g *guest) leave() {
	g.t.Helper()
	const name = "bench"
	if err := g.command.Process.Signal(os.Interrupt); err != nil || g.exit() != 0 {
		g.t.Fatalf("Ctrl-C does not end kuntur join well: %v\n%s", err, &g.stderr)
	}
	testpool.Await(g.t, name+" to be gone", func() bool { return !g.has(name) })
}

func (g *guest) mustFail(reason string) {
	g.t.Helper()
	if code, said := g.exit(), g.stderr.String(); code != 1 || strings.Count(said, "\n") != 1 || !strings.Contains(said, reason) || strings.Contains(said, "rpc error") {
		g.t.Errorf("kuntur join exits with %d and says %q, want 1 and one line with %q", code, said, reason)
	}
}

// begin returns when the job of a new cluster runs.
func (h host) begin(cluster int, settings ...string) {
	h.t.Helper()
	h.Run("condor_submit", append(settings, "job.sub")...)
	testpool.Await(h.t, "a job to begin", func() bool { return h.events(cluster) == "000 001" && h.read(cluster, ".runs") != "" })
}

// finish lets a job end, which must then have these events, a run for each start, and its output.
func (h host) finish(cluster int, events string) {
	h.t.Helper()
	h.Write(fmt.Sprint(cluster, ".gate"), "")
	h.Run("condor_wait", "-wait", "60", "log", fmt.Sprint(cluster))
	got := [3]string{h.events(cluster), h.read(cluster, ".runs"), h.read(cluster, ".out")}
	if want := [3]string{events, strings.Repeat("run\n", strings.Count(events, "001")), "data\n"}; got != want {
		h.t.Errorf("job %d has the events, runs and output %q, want %q", cluster, got, want)
	}
}

func (h host) events(cluster int) string {
	codes, _ := testpool.Events(filepath.Join(h.Dir, "log"), fmt.Sprint(cluster, ".0")) // no log has no events
	return codes
}

func (h host) read(cluster int, suffix string) string {
	text, _ := os.ReadFile(filepath.Join(h.Dir, fmt.Sprint(cluster, suffix))) // no file has no text
	return string(text)
}

// expiry returns the end of the certificate that a machine has now.
func (h host) expiry(name string) time.Time {
	membership, err := trust.NewKeeper(layout.Dirs{Spool: filepath.Join(h.Dir, name, "spool")}.Membership()).Current()
	if err != nil {
		h.t.Fatal(err)
	}
	return membership.Certificate.NotAfter
}

func TestAWorkerComesBackWithoutANewToken(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	token := h.invite()
	for i, args := range [][]string{{token, "--name", "bench", "--cpus", "3"}, {}, {token}, {token, "--name", "bench"}} {
		g := h.join("bench", args...)
		if got := h.Run("condor_status", "-af", "Cpus"); got != "3\n" {
			t.Errorf("with %q the pool has the cores %q", args, got)
		}
		h.begin(i + 1)
		h.finish(i+1, "000 001 005")
		g.leave()
	}
}

func TestCertificatesRenewThemselves(t *testing.T) {
	t.Parallel()
	h := newHost(t, "CERTIFICATE_LIFETIME=6")
	g := h.join("bench", h.invite(), "--name", "bench", "--cpus", "2")
	outlive := func() {
		expiry := h.expiry("bench")
		testpool.Await(t, "a certificate to expire", func() bool { return time.Since(expiry) > time.Second })
	}
	h.begin(1)
	outlive()
	h.begin(2) // over the connection that the first certificate opened
	h.finish(1, "000 001 005")
	h.finish(2, "000 001 005")

	g.leave()
	outlive()
	h.join("bench")
	h.begin(3)
	h.finish(3, "000 001 005")
}

func TestARevokedMachineIsCutOffAndCanBeInvitedAgain(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	token := h.invite()
	g := h.join("bench", token, "--name", "bench")
	h.begin(1, "job_lease_duration=10")

	// Its startd is frozen, so it is the pool that ends the connections.
	startd := g.startd()
	freeze(t, startd, true)
	h.Run("kuntur", "revoke", "bench")
	testpool.Await(t, "the manager and the schedd to drop it", func() bool { return !h.has("bench") && strings.HasPrefix(h.events(1), "000 001 022") })
	freeze(t, startd, false)
	g.mustFail("has been revoked")
	h.launch("bench").mustFail("has been revoked")
	h.launch("bench", token).mustFail("used up")

	h.join("bench", h.invite())
	testpool.Await(t, "the job to run again", func() bool { return h.read(1, ".runs") == "run\nrun\n" })
	h.finish(1, "000 001 022 024 001 005")
}

func (g *guest) startd() *process.Process {
	all, err := process.Processes()
	for _, p := range all {
		if parent, _ := p.Ppid(); int(parent) == g.command.Process.Pid { // one that has gone has none
			if name, _ := p.Cmdline(); name == layout.Startd {
				return p
			}
		}
	}
	g.t.Fatalf("kuntur join has no startd (%v)", err)
	return nil
}

func freeze(t *testing.T, p *process.Process, frozen bool) {
	change := p.Resume
	if frozen {
		change = p.Suspend
	}
	if err := change(); err != nil {
		t.Fatal(err)
	}
}

func TestARefusedTokenGetsOnePlainLine(t *testing.T) {
	t.Parallel()
	h, other := newHost(t), newHost(t)
	expired, made := h.invite("--expires", "1s"), time.Now()
	spent, good, foreign := h.invite(), h.invite(), other.invite()
	h.join("bench", spent, "--name", "bench")
	parse := func(token string) trust.Invitation {
		invitation, err := trust.ParseInvitation(token)
		if err != nil {
			t.Fatal(err)
		}
		return invitation
	}
	// This is what a token looks like when another pool has taken over its manager's address.
	supplanted := parse(foreign)
	supplanted.Addresses = parse(good).Addresses
	testpool.Await(t, "a token to expire", func() bool { return time.Since(made) > time.Second })

	for _, c := range []struct{ dir, token, name, reason string }{
		{"new", "garbage", "new", "not a token"},
		{"new", good[:len(good)-7], "new", "cut short"},
		{"new", spent, "new", "used up"},
		{"new", expired, "new", "expired"},
		{"new", supplanted.String(), "new", "not the manager that made this token"},
		{"bench", foreign, "bench", "another pool"},
		{"new", good, "bench", "named bench already"},
		{"new", good, "BENCH", "named BENCH already"},
		{"new", "", "new", "has not joined"},
	} {
		h.launch(c.dir, c.token, "--name", c.name).mustFail(c.reason)
	}
	other.Run("kuntur", "down")
	h.launch("new", foreign, "--name", "new").mustFail("cannot reach the pool's manager")
	h.join("new", good, "--name", "new") // no refusal has spent the token, or spoilt the directory
}

// TestTransferThroughAJoinedWorker runs the scripts about files again, in a pool whose only worker has joined it.
func TestTransferThroughAJoinedWorker(t *testing.T) {
	t.Parallel()
	params := testpool.Scripts(t, filepath.Join("testdata", "transfer"))
	commands := params.Cmds
	configure := commands["pool"]
	commands["pool"] = func(ts *testscript.TestScript, negated bool, settings []string) {
		configure(ts, negated, slices.Concat(rig.Hosting(), []string{"FILESYSTEM_DOMAIN=lab.test"}, settings))
		ts.Check(ts.Exec("sh", "-ec", `kuntur up
			token=$(kuntur invite)
			kuntur join "$token" --dir .worker --name bench >.WorkerLog 2>&1 &`))
		commands["await"](ts, false, []string{"condor_status -af Machine", "bench"})
	}
	testscript.Run(t, params)
}
