package network

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// A machine is a host with daemons.
type machine struct {
	*host
	address string
	dir     string        // of its daemons
	home    string        // alice's, on an access point
	argv    []string      // starts its master
	ended   chan struct{} // closed when that has gone
}

func (l *lab) newMachine(name string, where place) *machine {
	m := &machine{host: l.newHost(name), dir: filepath.Join(l.Dir, name)}
	m.address = m.wire(where)
	l.t.Cleanup(m.stop)
	return m
}

// accessPoint returns a machine that has joined to keep a queue.
func (l *lab) accessPoint(name string, where place) *machine {
	m := l.join(name, where, []string{"--role", "access", "--uid-domain", "lab.test"}, "--filesystem-domain", "lab.test")
	m.home = m.dir + "-home"
	l.check(os.Mkdir(m.home, 0o755))
	l.check(os.Chown(m.home, alice, alice))
	testpool.Await(l.t, "the schedd of "+name, func() bool { return m.command(alice, m.home, "condor_status").Run() == nil })
	return m
}

// worker returns a machine that has joined to run jobs. It shares no accounts and no files with any other.
func (l *lab) worker(name string, where place) *machine {
	return l.join(name, where, nil).awaitSlots()
}

// nativeWorker returns one that has the access points' accounts and files.
func (l *lab) nativeWorker(name string) *machine {
	return l.join(name, public, []string{"--uid-domain", "lab.test"}, "--filesystem-domain", "lab.test").awaitSlots()
}

func (l *lab) join(name string, where place, terms []string, flags ...string) *machine {
	m := l.newMachine(name, where)
	token := l.manager.run(0, l.Dir, append([]string{"kuntur", "invite"}, terms...)...)
	m.argv = append([]string{"kuntur", "join", token, "--dir", m.dir, "--name", name}, flags...)
	m.start()
	return m
}

func (m *machine) awaitSlots() *machine {
	testpool.Await(m.t, "the slots of "+m.name, func() bool {
		return slices.Contains(strings.Fields(m.manager.sh("condor_status -af Machine")), m.name)
	})
	return m
}

func (m *machine) start() {
	output, err := os.OpenFile(m.dir+"-ConsoleLog", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	m.check(err)
	defer output.Close()
	master, ended := m.command(0, m.Dir, m.argv...), make(chan struct{})
	master.Stdout, master.Stderr = output, output
	m.check(master.Start())
	m.ended = ended
	go func() {
		defer close(ended)
		_ = master.Wait() // it is often killed
	}()
}

// stop ends the daemons in good order.
func (m *machine) stop() {
	if m.ended == nil {
		return
	}
	signal(m.processes(layout.Master), syscall.SIGTERM)
	select {
	case <-m.ended:
	case <-time.After(testpool.Patience):
		m.t.Errorf("the master of %s did not stop", m.name)
	}
}

// processes returns the ids, as the test sees them, of the machine's processes with one of the names.
func (m *machine) processes(names ...string) (pids []int) {
	own, err := os.Readlink("/proc/" + m.pid + "/ns/pid")
	m.check(err)
	dirs, err := os.ReadDir("/proc")
	m.check(err)
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if namespace, _ := os.Readlink("/proc/" + dir.Name() + "/ns/pid"); err != nil || namespace != own {
			continue
		}
		argv, _ := os.ReadFile("/proc/" + dir.Name() + "/cmdline") // one that has gone has no name
		name, _, _ := strings.Cut(string(argv), "\x00")
		if strings.HasPrefix(string(argv), "kuntur\x00join\x00") {
			name = layout.Master
		}
		if slices.Contains(names, name) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func signal(pids []int, which syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, which) // it may have gone by itself
	}
}

// kill is kill -9 of a daemon, and of any other processes named. A master is started again.
func (m *machine) kill(daemon string, others ...string) {
	m.t.Helper()
	var victims []int
	testpool.Await(m.t, daemon+" on "+m.name, func() bool { victims = m.processes(daemon); return victims != nil })
	signal(append(victims, m.processes(others...)...), syscall.SIGKILL)
	if daemon == layout.Master {
		<-m.ended
		m.start()
	}
}

// user runs a script as alice, in her home.
func (m *machine) user(format string, args ...any) string {
	m.t.Helper()
	return m.run(alice, m.home, "sh", "-ec", fmt.Sprintf(format, args...))
}

// submit queues the jobs of a description, which log to the file "log". They run a script, which becomes NAME.sh.
func (m *machine) submit(name, script, description string) {
	m.t.Helper()
	home := filepath.Base(m.home)
	m.Write(filepath.Join(home, name+".sh"), "#!/bin/sh -e\n"+script+"\n")
	m.Write(filepath.Join(home, name+".sub"), "executable = "+name+".sh\nlog = log\nshould_transfer_files = YES\n"+description+"\n")
	m.user("condor_submit %s.sub", name)
}

// events returns the codes that the log has for a job, or for all.
func (m *machine) events(id string) string {
	codes, err := testpool.Events(filepath.Join(m.home, "log"), id)
	if !os.IsNotExist(err) {
		m.check(err)
	}
	return codes
}

// awaitEvents waits for a job's log to have as many events as are wanted, which must be those.
func (m *machine) awaitEvents(id, want string) {
	m.t.Helper()
	var got string
	defer func() {
		m.t.Helper()
		if got != want {
			m.t.Fatalf("job %s has the events %q, want %q\n%s", id, got, want, m.read(m.home, "log"))
		}
	}()
	testpool.Await(m.t, "the events of job "+id, func() bool { got = m.events(id); return len(got) >= len(want) })
}

// ends counts the terminal events in the log, which a slow disk may not have yet.
func (m *machine) ends() int {
	log, err := os.ReadFile(filepath.Join(m.home, "log"))
	if !os.IsNotExist(err) {
		m.check(err)
	}
	return strings.Count(string(log), "\n005 (")
}

// awaitEnds waits until the log has so many terminal events. It gives up only when they stop coming.
func (m *machine) awaitEnds(count int) {
	m.t.Helper()
	for seen := 0; seen < count; {
		before := seen
		testpool.Await(m.t, fmt.Sprintf("more than %d of %d jobs to end on %s", seen, count, m.name), func() bool {
			time.Sleep(100 * time.Millisecond) // reading a long log more often would take the jobs' processor
			seen = m.ends()
			return seen > before
		})
	}
}

func (m *machine) awaitNoScratch() {
	m.t.Helper()
	testpool.Await(m.t, "the scratch directories of "+m.name+" to go", func() bool {
		left, err := os.ReadDir(filepath.Join(m.dir, "execute"))
		return err == nil && len(left) == 0
	})
}
