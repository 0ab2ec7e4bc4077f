// Package dag reads DAG files: text in, a checked graph out. Start at [Load].
//
//	load.go        which files are read, and in which order their commands are obeyed
//	lines.go       files into commands; keywords.go, the table of those
//	scope.go       nodes, includes and splices, and their names
//	commands.go    all that is said of nodes once they exist; vars.go, their macros
//	workflow.go    all that is said of the DAG as a whole
//	graph.go       dependencies, and cycles among them
//	shape.go       the number of edges, and of nodes at each depth
//	rescue.go      rescue and save point files
//
// A PARENT line stays one [Link], however many nodes it names, so time and memory follow the size of the text.
// Nothing here recurses along the graph.
package dag

import "github.com/kuntur-htc/kuntur/internal/lang/source"

// The limits.
const (
	MaxNodes = 10_000_000
	MaxDepth = 64 // of includes, splices and sub-DAGs
)

// A DAG never changes once it is loaded, but for [DAG.Resume].
type DAG struct {
	Files      []string // as they were named
	Nodes      []Node   // in the order of their definitions
	Links      []Link
	Categories []Category // the first stands for none

	Config     string      // the file that CONFIG names
	GetEnv     []string    // ENV GET
	SetEnv     []string    // ENV SET, as NAME=value
	Attributes [][2]string // SET_JOB_ATTR
	Dot        *Dot
	StatusFile *StatusFile
	JobStates  string // JOBSTATE_LOG

	Warnings source.Problems

	byName   map[string]ID
	in, out  adjacency
	specials [Service]ID // FINAL and PROVISIONER, plus one
}

// An ID is a node's place in [DAG.Nodes].
type ID = int32

// A Kind says what part a node plays.
type Kind uint8

// The kinds.
const (
	Work Kind = iota
	Final
	Provisioner
	Service
)

// A Node is a list of jobs, with the scripts around it.
type Node struct {
	Name string // with its splices before it
	Pos  source.Pos
	// Submit is its submit file or, for a sub-DAG, its DAG file. Both are named from Dir.
	Submit string
	Inline *Description // in place of a submit file
	Dir    string       // "" for the DAG's own

	Kind               Kind
	SubDAG, Noop, Done bool
	Priority, Retries  int32
	Category           int32 // in [DAG.Categories]
	Vars               []Var
	Scripts            [3]*Script // by [When]

	UnlessExit, PreSkip *int
	Abort               *Abort
	Tolerance           *Tolerance
	SavePoint           string // the file
}

// A Description is a submit file inside a DAG file. Its first line follows Pos.
type Description struct {
	Pos  source.Pos
	Text string
}

// A Var is a macro for a node's submit description.
type Var struct {
	Name, Value string
	Place       Place
}

// A Place says whether a macro comes before the description or after.
type Place uint8

// The places.
const (
	Usual Place = iota // as DAGMAN_DEFAULT_APPEND_VARS says
	Prepend
	Append
)

// When tells a node's scripts apart.
type When uint8

// The scripts.
const (
	Pre When = iota
	Post
	Hold
)

func (w When) String() string { return [...]string{"PRE", "POST", "HOLD"}[w] }

// A Script runs on the access point.
type Script struct {
	Argv []string // with its macros unexpanded
	// With DeferSeconds not negative, an exit with DeferStatus has it run again.
	DeferStatus, DeferSeconds int
	DebugFile                 string
	DebugOut, DebugErr        bool
}

// Abort ends the DAG when a node gives a value.
type Abort struct{ Value, Return int }

// Tolerance is how many of a node's jobs may fail.
type Tolerance struct {
	Failures       int
	Percent        bool
	FailFast, Wait bool // with neither, the configuration decides
}

// A Category is nodes of which only so many may be submitted at once.
type Category struct {
	Name    string
	MaxJobs int // negative for no limit
}

// A Link makes each of its children wait for all of its parents.
type Link struct {
	Parents, Children []ID
	Weak              bool // a parent that has failed will do
	Pos               source.Pos
}

// Dot asks for a drawing.
type Dot struct {
	File, Header     string
	Update, Numbered bool
}

// StatusFile asks for the nodes' states to be written now and then.
type StatusFile struct {
	File    string
	Seconds int // the least between two writes
	Always  bool
}

// Find returns the node with a full name.
func (d *DAG) Find(name string) (ID, bool) {
	id, ok := d.byName[name]
	return id, ok && id >= 0
}

// Special returns the FINAL or the PROVISIONER node.
func (d *DAG) Special(kind Kind) (ID, bool) { return d.specials[kind] - 1, d.specials[kind] > 0 }
