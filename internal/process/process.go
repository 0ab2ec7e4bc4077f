// Package process is the operating system's part in running other programs: starting them, hearing of
// their end, finding what they left behind, and the locks that tell whether one is alive. Start at [Reaper].
//
// Most files have a version for each system:
//
//	reaper      starting and adopting children; also follow and family
//	capture     running a program for what it prints
//	scan        finding descendants on Linux; jobobject, holding them on Windows
//	cgroup      where a child is born; affinity and slack, how it is scheduled
//	become      the rights that it has; on Windows, confine, desktop and token
//	detach      outliving a terminal; group, ending with all that it has started; terminal, having one
//	program     copies and links of a binary; interpret, how Windows starts a script
//	self        this process's own limits; also lock and shrink
package process

import (
	"os"
	"time"
)

// An Exit is how a process ended, and what it and the children that it waited for used.
type Exit struct {
	BySignal     bool
	Code         int // the exit status, or the signal
	User, System time.Duration
	PeakKB       int64
	TouchedKB    int64 // the pages that it faulted in: a rough size, where the peak is another process's
}

// A Child is a process whose end will be heard of.
type Child struct {
	Pid  int
	done chan struct{}
	exit Exit
	grip //nolint:unused // but on Windows
}

// Promised describes a child that another process is to make for this one.
type Promised struct {
	UID int    // that it runs as
	By  *Child // the other
	In  Cgroup // where it belongs
}

func (c *Child) end(exit Exit) {
	c.exit = exit
	close(c.done)
}

// Done is closed when the process has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Wait returns how the process ended.
func (c *Child) Wait() Exit {
	<-c.done
	return c.exit
}

// Kill ends the process, unless it has ended.
func (c *Child) Kill() { c.Signal(kill) }

// A Program is something to start.
type Program struct {
	Path                  string
	Argv, Env             []string
	CommandLine           string // on Windows, stands in for Argv if it is set
	Dir                   string
	Stdin, Stdout, Stderr *os.File
	// Session puts the process in a session of its own, by which its descendants can be told. On Windows that is a Job Object.
	Session bool
	// Daemon says that it is one of the pool's own, whose timers may be a little late.
	Daemon bool
	// Terminal makes its standard input the controlling terminal of that session.
	Terminal bool
	// ForParent makes it a child of this process's parent, where [CanHandOver] is true.
	ForParent bool
	// Confinement, on Windows, has the rights that it is to run with, if not this process's.
	Confinement *Confinement
	// Cgroup is where it is born, if not in this process's.
	Cgroup Cgroup
}

// Credentials are a user's ids.
type Credentials struct {
	UID, GID int
	Groups   []int
}

// KillAll kills the processes that find returns, and returns their number. One may fork between being found
// and being killed, so it asks again until there is none that is new.
func KillAll(find func() (pids []int, _ error)) (int, error) {
	killed := map[int]bool{}
	for {
		before := len(killed)
		pids, err := find()
		for _, pid := range pids {
			Kill(pid)
			killed[pid] = true
		}
		if err != nil || len(killed) == before {
			return len(killed), err
		}
	}
}

// A Member is a process that [Scanner.Scan] found.
type Member struct {
	Pid, Session int
	// Via is the known session that it is in, or else the nearest among its ancestors', or else 0.
	Via int
}
