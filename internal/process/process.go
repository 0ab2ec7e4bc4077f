// Package process is the operating system's part in running other programs: starting them, hearing of
// their end, finding what they left behind, and the locks that tell whether one is alive.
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
}

// A Child is a process whose end will be heard of.
type Child struct {
	Pid  int
	done chan struct{}
	exit Exit
}

// NewChild returns a child whose end someone else will see, and the function by which they report it.
func NewChild(pid int) (*Child, func(Exit)) {
	child := &Child{Pid: pid, done: make(chan struct{})}
	return child, child.end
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
	Dir                   string
	Stdin, Stdout, Stderr *os.File
	// Session puts the process in a session of its own, by which its descendants can be told.
	Session bool
	// ForParent makes it a child of this process's parent, where [CanHandOver] is true.
	ForParent bool
}

// A Member is a process that [Scanner.Scan] found.
type Member struct {
	Pid, Session int
	// Via is the known session that it is in, or else the nearest among its ancestors', or else 0.
	Via int
}
