package pool

import (
	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Selection picks the jobs that any of IDs and Owners names (all jobs, if both are empty)
// and for which Constraint, if there is one, is true.
type Selection struct {
	IDs        []job.ID // job.AllProcs picks a whole cluster
	Owners     []string
	Constraint *classad.Expr
}

// A Query asks for the ads of jobs.
type Query struct {
	Selection
	// Attributes limits each ad to these, and those that they refer to. Nil asks for all.
	Attributes []string
	Limit      int // 0 for none

	// Factories asks for the clusters that materialize late, in place of jobs.
	Factories bool

	// History is read newest first, unless Forwards is set, and up to the first job for which Since is true.
	Forwards bool
	Since    *classad.Expr
	// ScanLimit is the most history records to look at, or 0 for all.
	ScanLimit int

	Page *wire.Page // or nil
}

// Totals counts the jobs in the queue.
type Totals struct{ Selected, Mine, All job.Counts }

// Schedd describes the daemon that keeps the queue.
type Schedd struct {
	Name    string
	Address string // in HTCondor's <host:port?...> form
	Caller  string // the Owner that it takes this client for
}

// A Verb is something to do to jobs.
type Verb int

// The verbs. ForceRemove clears jobs that are already removed but still in the queue.
const (
	Hold Verb = iota + 1
	Release
	Remove
	ForceRemove
	Edit
	Suspend
	Continue
	Vacate
	VacateFast
	AddPriority
)

// An Action changes the selected jobs. With no IDs or Owners, it reaches only jobs that the caller may change.
type Action struct {
	Verb Verb
	Selection
	Reason  string      // the schedd supplies the default, and adds "(by user NAME)"
	Subcode int         // for Hold; for AddPriority, the step
	Set     *classad.Ad // for Edit; a protected attribute fails the whole action
	Itemize bool        // fill in Outcome.Jobs
}

// A Result is what an action did to one job. The numbers are HTCondor's.
type Result int

// The results.
const (
	Done Result = iota + 1
	NotFound
	WrongStatus
	AlreadyDone
	Denied
	TooOften      // by SYSTEM_MAX_RELEASES
	KeptSuspended // by its machine's policy
)

// An Outcome counts the jobs by result. Each id that names no job counts once as NotFound.
type Outcome struct {
	Counts [KeptSuspended + 1]int
	Jobs   map[job.ID]Result
}

// A Sink takes the jobs of one submit, cluster by cluster.
type Sink interface {
	// NewCluster reserves the id of the next cluster.
	NewCluster() (id int, err error)
	// Cluster gives the attributes that its jobs share, before the first of them.
	Cluster(id int, shared *classad.Ad) error
	// Job adds the cluster's next job, as what differs from the shared ad.
	Job(own *classad.Ad) error
}

// Submitted is one cluster that was queued. Its procs count from 0.
type Submitted struct{ Cluster, Jobs int }
