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
)

// takeCore is a job that fails if the worker's four cores are all taken, and otherwise keeps one until a gate opens.
const takeCore = `for core in 1 2 3 4; do flock -n -E 9 %[1]s/core$core flock -s %[1]s/gate true && exit; done; exit 1`

func TestTheLeaderIsReplaced(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		members    place
		begin, end func(*council)
	}{
		"killed": {public, func(c *council) { c.manager.crash() }, func(c *council) { c.manager.start() }},
		"frozen": {behindNAT,
			func(c *council) { signal(c.manager.processes(layout.Manager), syscall.SIGSTOP) },
			func(c *council) { signal(c.manager.processes(layout.Manager), syscall.SIGCONT) }},
		"cut off":                   {public, func(c *council) { c.manager.cut(everyone, silently) }, func(c *council) { c.manager.heal() }},
		"cut off from all but etcd": {public, func(c *council) { c.manager.cut("!= "+c.etcdAddress, silently) }, func(c *council) { c.manager.heal() }},
		"cut off from etcd": {public, func(c *council) {
			c.manager.cut(c.etcdAddress, silently)
			c.manager.awaitText("log/CollectorLog", "no longer leads") // until then it may match
		}, func(c *council) { c.manager.heal() }},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "cut off from etcd" && !timed() {
				t.Skip("TestADeposedLeaderGrantsNothing has this fault, but for its time")
			}
			l := newFailoverLab(t)
			access, worker := l.accessPoint("access", fault.members), l.worker("worker", fault.members)
			if fault.members == behindNAT { // whose addresses then take all the time that a caller gives them
				worker.cut(access.address, silently)
			}
			l.hub.sh("touch core1 core2 core3 core4")
			open, script := l.gate("gate"), fmt.Sprintf(takeCore, l.Dir)
			access.submit("long", script, "queue 2")
			access.awaitEvents("1.1", "000 001")
			l.manager.sh("condor_userprio -setfactor alice@lab.test 77")
			c := l.convene()
			c.awaitKnown(access, worker)
			c.second.sh("condor_userprio -setfactor bob@lab.test 88")
			token := c.second.sh("kuntur invite")
			c.second.sh("kuntur revoke %s", token)

			began := time.Now()
			fault.begin(c)
			access.submit("new", script, "queue 4")
			access.awaitStarts(4)
			checkPrompt(t, began, 10*time.Second)
			c.awaitLeader(c.second)
			if got := c.second.sh("condor_status -accounting -constraint 'PriorityFactor < 100 && PriorityFactor > 1' -af Name PriorityFactor"); got != "alice@lab.test 77.0\nbob@lab.test 88.0" {
				t.Errorf("the factors are now %q", got)
			}
			worker.awaitOutcome(false, "used up or withdrawn", "kuntur", "join", token, "--dir", worker.dir+"-again", "--name", "again")

			fault.end(c)
			c.awaitStandby(l.manager)
			open()
			access.awaitEnds(6)
			if got := access.user("condor_history -af NumJobStarts ExitCode"); got+"\n" != strings.Repeat("1 0\n", 6) {
				t.Errorf("each job should have started once, and found a core free:\n%s", got)
			}
		})
	}
}

// The members can reach only the old leader here, so nothing but its own clock keeps it from matching.
func TestADeposedLeaderGrantsNothing(t *testing.T) {
	l := newFailoverLab(t)
	access, worker := l.accessPoint("access", public), l.worker("worker", public)
	c := l.convene()
	c.awaitKnown(access, worker)
	c.second.cut("{ "+access.address+", "+worker.address+" }", withReset)
	l.manager.cut(c.etcdAddress, silently)
	c.awaitLeader(c.second)
	access.submit("new", "true", "queue")
	access.awaitAnswer("no manager leads the pool: manager ", "kuntur", "why", "1.0")
	if got := access.events("1.0"); got != "000" {
		t.Errorf("the job has the events %q while its schedd can reach no leader", got)
	}
	// The tools on that machine still find the leader, for each user as who they are.
	if got := l.manager.run(alice, l.Dir, "condor_ping", "-type", "collector", "-table", "WRITE"); !strings.Contains(got, "alice@lab.test") {
		t.Errorf("through a standby, condor_ping prints:\n%s", got)
	}
	if output, err := l.manager.command(alice, l.Dir, "kuntur", "invite", "--role", "manager").CombinedOutput(); err == nil || !strings.Contains(string(output), "only an administrator") {
		t.Errorf("a user invites a manager: %v\n%s", err, output)
	}
	c.second.heal()
	access.awaitEvents("1.0", "000 001 005")
}

func TestTheLeadMovesOnlyWhenNoMemberReachesIt(t *testing.T) {
	l := newFailoverLab(t)
	access, worker, other := l.accessPoint("access", public), l.worker("worker", public), l.worker("other", public)
	c := l.convene()
	c.awaitKnown(access, worker, other)
	l.manager.cut("{ "+worker.address+", "+other.address+" }", withReset)
	l.manager.awaitText("log/CollectorLog", "goes on leading since others do")
	c.awaitLeader(l.manager)

	// The standby still reaches it, as over a network of the candidates' own.
	l.manager.cut(access.address, withReset)
	access.submit("new", "true", "queue")
	access.awaitEvents("1.0", "000 001 005")
	l.manager.awaitText("log/CollectorLog", "it is cut off from the pool")
	c.awaitStandby(l.manager)
	c.awaitLeader(c.second)
}

func TestCandidatesKeepQueuesAndSlots(t *testing.T) {
	l := newFailoverLab(t)
	c := l.convene()
	c.second.argv = []string{"kuntur", "join", "--dir", c.second.dir}
	c.second.restartWith("DAEMON_LIST = $(DAEMON_LIST), SCHEDD, STARTD\n")
	c.second.home = c.second.dir + "-home"
	l.check(os.Mkdir(c.second.home, 0o755))
	l.check(os.Chown(c.second.home, alice, alice))
	open := l.gate("gate")
	c.second.submit("long", "flock -s "+l.Dir+"/gate id -un", "output = out\nqueue")
	c.second.awaitEvents("1.0", "000 001")
	c.awaitStandby(c.second)
	if output, _ := c.second.attempt("kuntur", "doctor"); !strings.Contains(output, "with second standing by") {
		t.Errorf("the doctor says:\n%s", output)
	}

	// A tool elsewhere that knows only the standby is pointed on.
	laptop := l.newMachine("laptop", public)
	laptop.sh("mkdir -m 755 tokens")
	l.Write("tokens/lab", c.second.sh("condor_token_create -identity alice@lab.test"))
	remotely := []string{"CONDOR_CONFIG=ONLY_ENV", "_CONDOR_SEC_TOKEN_DIRECTORY=tokens", "condor_q", "-af", "Owner", "-pool"}
	laptop.awaitAnswer("alice", append(remotely, c.second.address)...)

	began := time.Now()
	l.manager.stop()
	c.second.submit("new", "true", "queue")
	c.second.awaitEvents("2.0", "000 001 005")
	checkPrompt(t, began, 3*time.Second) // which is less than a lease
	laptop.awaitAnswer("alice", append(remotely, l.manager.address+","+c.second.address)...)
	open()
	c.second.awaitEvents("1.0", "000 001 005")
	c.second.user("grep -x alice out")

	// Even the founder can be put out, and a candidate can join a second time.
	c.second.sh("kuntur revoke manager")
	l.manager.checkRefused()
	laptop.argv = []string{"kuntur", "join", c.second.sh("kuntur invite --role manager"), "--dir", laptop.dir}
	laptop.start()
	c.awaitStandby(laptop)
	c.second.sh("kuntur revoke laptop")
	<-laptop.ended
	laptop.argv[2] = c.second.sh("kuntur invite --role manager")
	laptop.start()
	c.awaitStandby(laptop)
}

func TestRevocationsOutliveEtcd(t *testing.T) {
	t.Parallel()
	t.Run("restored", func(t *testing.T) {
		l := newFailoverLab(t)
		access, worker := l.accessPoint("access", public), l.worker("worker", public)
		c := l.convene()
		backup := filepath.Join(l.Dir, "backup")
		l.check(exec.Command("cp", "-a", c.etcd.Data(), backup).Run()) // as of a crash, which etcd recovers from
		outcast := l.outcast("outcast")
		c.second.awaitText("spool/pool.json", `"Revoked": true`)
		// Each term moves the epoch further past that of the backup.
		for _, m := range []*machine{l.manager, c.second, l.manager} {
			m.argv = []string{"condor_master", "-f"}
			m.restartWith("")
			c.awaitStandby(m)
		}
		open := l.gate("gate")
		access.submit("long", "flock -s "+l.Dir+"/gate true", "queue")
		access.awaitEvents("1.0", "000 001")
		l.manager.stop()
		c.etcd.Kill()
		c.second.stop()
		// As if the first candidate had been down at the revocation.
		l.hub.sh(`sed -i 's/"Revoked": true/"Revoked": false/' manager/spool/pool.json`)
		l.check(os.RemoveAll(c.etcd.Data()))
		l.check(exec.Command("cp", "-a", backup, c.etcd.Data()).Run())
		c.etcd.Start()
		l.manager.start()
		c.awaitLeader(l.manager)
		c.second.start()
		l.manager.awaitText("log/CollectorLog", "etcd has lost machines or revocations")
		outcast.checkRefused()

		// That leader's epoch is an earlier one, which members refuse until they have missed the later for long.
		if timed() { // on a busy machine the restart may take that long
			worker.awaitText("log/StartLog", "is refused since one with the epoch")
		}
		access.submit("new", "true", "queue")
		access.awaitEvents("2.0", "000 001 005")
		open()
		access.awaitEvents("1.0", "000 001 005")
	})

	t.Run("wiped, and then done without", func(t *testing.T) {
		l := newFailoverLab(t)
		before := l.outcast("before")
		c := l.convene()
		after, authority := l.outcast("after"), l.read(l.manager.dir, "run/authority.pem")
		c.etcd.Kill()
		l.check(os.RemoveAll(c.etcd.Data()))
		c.etcd.Start()
		for _, m := range []*machine{l.manager, c.second} {
			m.awaitText("log/CollectorLog", "etcd has no pool under /kuntur")
		}
		c.second.awaitOutcome(false, "if etcd was wiped, remove "+c.second.dir+"/spool/in-etcd.json", "condor_status")
		l.hub.sh("rm manager/spool/in-etcd.json")
		c.awaitStandby(c.second)
		before.checkRefused()
		after.checkRefused()

		l.manager.stop()
		c.awaitLeader(c.second)
		c.second.stop()
		c.second.configure("ETCD_ENDPOINTS =\n")
		c.second.awaitOutcome(false, "this pool's records have been moved to etcd", "condor_master", "-f")
		l.hub.sh("rm second/spool/in-etcd.json")
		c.second.argv = []string{"condor_master", "-f"}
		c.second.restartWith("")
		after.checkRefused()
		if l.read(c.second.dir, "run/authority.pem") != authority {
			t.Error("the pool has another authority")
		}
	})
}
