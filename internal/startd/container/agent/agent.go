// Package agent is Kuntur's part in a container, and on the way into one. It is the same binary under the name [Name], in three roles:
//
//	boot     looks at the image with the job's own rights, and becomes Apptainer or bubblewrap
//	init     is the container's first process; it starts the others, and ends them all when its line to the startd does
//	enter    stands for one of those outside: it hands over its standard streams, passes signals on, and ends as that ends
//
// So to the startd a job in a container is a process like any other, under every runtime. The runtime sees nothing of the
// job's arguments, variables, streams or exit status, and a failure before init is heard from is never the job's own.
package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/startd/container"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
)

// Name is the agent's argv[0].
const Name = "kuntur_container"

// Its first argument. The last three enter; the job's command line follows the first of those, and a shell's arguments the others.
const (
	Boot     = "boot"
	Init     = "init"
	probe    = "probe" // the job of a self-test
	Job      = "job"
	Shell    = "shell"
	Terminal = "terminal" // a shell whose streams are one
)

// The sockets in a container's directory, beside the link by which the agent is run.
const (
	lifelineName = "lifeline"
	doorName     = "door"
)

// ShellsVariable lists for a visit the shells to try, as PATH does.
const ShellsVariable = "_CONDOR_SHELLS"

// BadImage is the exit status of a boot that has found the image at fault.
const BadImage = 66

// Main is the life of the agent. It returns the exit status.
func Main(argv []string) int {
	status, err := 1, fmt.Errorf("%s is started by the startd alone", Name)
	if len(argv) > 1 {
		status, err = play(argv[0], argv[1], argv[2:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return status
}

// Probe returns a command line for any container, which succeeds if it can write in its directory.
func Probe() []string {
	_, command, _ := Baggage() // it has worked for the container
	return append(command[:len(command)-1], probe)
}

// Words keep their bytes in JSON, since a job's need not be UTF-8.
type Words []string

// MarshalJSON encodes each word as bytes.
func (w Words) MarshalJSON() ([]byte, error) {
	raw := make([][]byte, len(w))
	for i, word := range w {
		raw[i] = []byte(word)
	}
	return json.Marshal(raw)
}

// UnmarshalJSON is the inverse.
func (w *Words) UnmarshalJSON(text []byte) error {
	var raw [][]byte
	err := json.Unmarshal(text, &raw)
	for _, word := range raw {
		*w = append(*w, string(word))
	}
	return err
}

// A Greeting tells init how processes are to be started.
type Greeting struct {
	Env   Words // over the image's
	Dir   string
	Entry container.Entry
	Cores []int32
	Nicer int32
	// For a container whose processes the startd cannot see: how often init measures them, and their limit.
	Polling  time.Duration
	MemoryKB int64
}

// A command is what the startd says after its greeting.
type command struct{ Freeze bool }

// A Report is what init tells the startd.
type Report struct {
	Usage    *tracking.Usage `json:",omitempty"`
	Frozen   *int            `json:",omitempty"` // processes, in answer to a command
	Exit     *process.Exit   `json:",omitempty"` // the job's
	Failure  string          `json:",omitempty"` // why the job did not start
	Errno    int32           `json:",omitempty"`
	Starting bool            `json:",omitempty"` // the job may have run from now on
	Parting  bool            `json:",omitempty"` // it has ended all the others, as it was asked to
	Lost     bool            `json:"-"`          // it never said that
}

// An order asks init for a process. Signals for it follow, as numbers, and the answer is its [process.Exit].
type order struct {
	Role      string
	Argv, Env Words
	Umask     int
}
