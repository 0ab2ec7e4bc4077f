package network

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// otherPool returns a whole shared pool on one machine. It has the host name and the domains of the lab's own manager.
func (l *lab) otherPool(name string, where place, cpus int) *machine {
	m := l.newMachine(name, where)
	m.sh("echo manager >/proc/sys/kernel/hostname")
	m.home = m.dir + "-home"
	l.check(os.Mkdir(m.dir, 0o755))
	l.check(os.Mkdir(m.home, 0o700))
	l.check(os.Chown(m.home, alice, alice))
	l.Write(name+"/condor_config", "LOCAL_DIR = $(CONFIG_ROOT)\nUID_DOMAIN = lab.test\nFILESYSTEM_DOMAIN = lab.test\nCONDOR_HOST = "+m.address+"\n")
	m.argv = []string{fmt.Sprint("_CONDOR_NUM_CPUS=", cpus), "condor_master", "-f"}
	m.start()
	m.awaitWords("condor_status -af Cpus", fmt.Sprint(cpus))
	return m
}

// awaitWords repeats a script of root's until it prints some words.
func (m *machine) awaitWords(script, want string) {
	m.t.Helper()
	var got string
	defer func() {
		if got != want {
			m.t.Errorf("on %s, `%s` prints %q, want %q", m.name, script, got, want)
		}
	}()
	testpool.Await(m.t, script, func() bool {
		time.Sleep(50 * time.Millisecond) // each try starts several programs
		output, _ := m.command(0, m.Dir, "sh", "-c", script).CombinedOutput()
		got = strings.Join(strings.Fields(string(output)), " ")
		return got == want
	})
}

func (m *machine) flockTo(host *machine, name string) {
	m.t.Helper()
	m.sh("echo %s | kuntur flock --as %s -", host.sh("kuntur invite --role flock"), name)
}

func (m *machine) reconfigure(line string) {
	m.t.Helper()
	m.sh("echo '%s' >>%s/condor_config; condor_reconfig", line, m.dir)
}

const poolStates = "kuntur flock | awk 'NR > 1 && $1 != \"No\" { print $1, $2 }'"

func TestJobsFlockThroughTheRelayAndOutliveEveryDaemon(t *testing.T) {
	l := newLab(t)
	worker, guest := l.nativeWorker("worker"), l.otherPool("guest", behindNAT, 1)
	guest.flockTo(l.manager, "campus")
	open := l.gate("gate")
	guest.user("echo given >in")
	guest.submit("wait", "echo $(id -u) $(cat in /proc/sys/kernel/hostname); flock -s "+l.Dir+"/gate true; echo made >made.$1",
		"should_transfer_files = IF_NEEDED\narguments = $(Process)\ntransfer_input_files = in\noutput = out.$(Process)\nqueue 5")
	guest.awaitWords("condor_q -all -run -af RemotePool | sort", "campus campus campus campus undefined")
	guest.awaitWords("condor_status -schedd -af TotalFlockedJobs EffectiveFlockList", "4 campus")
	l.manager.awaitWords("condor_status -claimed -af RemoteUser ClientMachine | sort -u", "alice@manager-2 manager-2")
	l.manager.awaitWords("condor_userprio -af Name | grep alice", "alice@manager-2")
	l.manager.awaitWords("condor_status -schedd -af Name; condor_q -global 2>&1 | grep -c manager-2", "0")

	away := strings.Fields(guest.user("condor_q -constraint 'RemotePool == \"campus\"' -af ProcId | sed s/^/1./"))
	for _, id := range away {
		guest.awaitEvents(id, "000 001")
	}
	// The worker has alice's account and the name of her file system, and takes them for its own pool's.
	guest.awaitWords(fmt.Sprintf("setpriv --reuid %d kuntur logs %s | awk '{ print ($1 > 1e9), $2, $3 }'", alice, away[0]), "1 given worker")
	guest.user("condor_rm %s; condor_hold %s", away[0], away[1])
	guest.awaitEvents(away[0], "000 001 004 009")
	guest.awaitEvents(away[1], "000 001 004 012")

	guest.kill(layout.Manager)
	l.manager.kill(layout.Manager)
	guest.kill(layout.Schedd)
	for _, id := range away[2:] {
		testpool.Await(t, "job "+id+" to be found again", func() bool { return strings.HasSuffix(guest.events(id), "023") })
	}
	guest.user("condor_release %s", away[1])
	guest.awaitEvents(away[1], "000 001 004 012 013 001")
	open()
	guest.awaitEnds(4)
	guest.awaitWords("condor_history -constraint 'JobStatus == 4' -af NumJobStarts RemotePool LastRemotePool | sort",
		"1 undefined campus 1 undefined campus 1 undefined undefined 2 undefined campus")
	guest.user("test $(cat made.* | wc -l) = 4; test $(grep -l 'given worker' out.* | wc -l) = 3")
	worker.awaitNoScratch()
	l.manager.awaitWords("condor_status -af State", "Unclaimed")

	// With room at home, a job stays there.
	guest.awaitWords("condor_status -af State", "Unclaimed")
	guest.submit("near", "true", "queue")
	guest.awaitEnds(5)
	guest.awaitWords("condor_history 2 -af LastRemotePool", "undefined")

	// A guest that is revoked loses its runs. A new membership inherits none, so they wait for their leases.
	open = l.gate("gate")
	guest.submit("far", "flock -s "+l.Dir+"/gate true", "request_cpus = 2\n+JobLeaseDuration = 4\nqueue")
	guest.awaitEvents("3.0", "000 001")
	l.manager.sh("kuntur revoke manager-2")
	guest.awaitWords(poolStates, "campus revoked")
	worker.awaitNoScratch()
	guest.flockTo(l.manager, "campus")
	open()
	guest.awaitEvents("3.0", "000 001 022 024 001 005")
	guest.user("grep -q 'JobLeaseDuration .* expired' log")
}

func TestJobsOverflowDownTheListOfPools(t *testing.T) {
	l := newLab(t)
	guest, first, second := l.otherPool("guest", public, 1), l.otherPool("first", public, 2), l.otherPool("second", public, 4)
	guest.flockTo(first, "first")
	guest.flockTo(second, "second")
	open := l.gate("gate")
	wait := func(description string) { guest.submit("wait", "flock -s "+l.Dir+"/gate true", description) }
	const running = "condor_q -all -run -af RemotePool | sort | uniq -c"
	wait("queue 3")
	guest.awaitWords(running, "2 first 1 undefined")
	wait("queue")
	guest.awaitWords(running, "2 first 1 second 1 undefined")

	guest.awaitWords("grep -c ^001 "+guest.home+"/log", "4")
	// The startd of each pool has the same id and the same name, and each run is found again where it is.
	guest.kill(layout.Schedd)
	guest.awaitWords("condor_q -all -af NumJobStarts; grep -c '^023' "+guest.home+"/log", "1 1 1 1 4")

	second.reconfigure("FLOCK_FROM = somebody.else")
	guest.awaitWords(poolStates, "first connected second unreachable")
	wait("queue")
	guest.awaitWords("kuntur why 3 | grep -c 'not flock to second: .*FLOCK_FROM does not cover manager-2'", "1")
	second.reconfigure("FLOCK_FROM = manager-*")
	guest.awaitWords(running, "2 first 2 second 1 undefined")
	open()
	guest.awaitEnds(5)
	for _, pool := range []*machine{guest, first, second} {
		pool.awaitWords("condor_status -af State", "Unclaimed")
	}

	guest.reconfigure("FLOCK_TO = second, " + first.address)
	guest.awaitWords(poolStates, "second connected first connected")
	open = l.gate("gate")
	wait("queue 3")
	guest.awaitWords(running, "2 second 1 undefined")

	// With its own manager out of the way, the schedd sends everything on.
	guest.sh("kuntur flock leave second; condor_off -daemon collector")
	wait("queue")
	guest.awaitWords(running, "1 first 2 second 1 undefined")
	open()
	guest.awaitEnds(9)
	guest.awaitWords(poolStates, "first connected second uninvited")

	// An access point that has joined its pool flocks as well. That pool has no machine.
	access := l.accessPoint("access", public)
	access.flockTo(first, "first")
	access.submit("far", "true", "queue")
	access.awaitEvents("1.0", "000 001 005")
}

func TestAGuestFollowsItsHostsLeader(t *testing.T) {
	l := newFailoverLab(t)
	worker, guest := l.worker("worker", public), l.otherPool("guest", behindNAT, 1)
	guest.flockTo(l.manager, "campus")
	open := l.gate("gate")
	wait := func() { guest.submit("wait", "flock -s "+l.Dir+"/gate true", "request_cpus = 2\nqueue") }
	wait()
	guest.awaitEvents("1.0", "000 001")
	c := l.convene()
	c.awaitKnown(worker)
	guest.awaitText("spool/flock.1.json", c.second.address+":9618")
	l.manager.crash()
	wait()
	guest.awaitEvents("2.0", "000 001")
	open()
	guest.awaitEnds(2)
	guest.awaitWords("condor_history -af NumJobStarts LastRemotePool", "1 campus 1 campus")
}
