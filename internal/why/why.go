// Package why says why a job is as it is. It touches no disk, clock or network: [Facts] go in, and [Explain] gives
// one true sentence, the evidence, and commands that would change matters.
//
//	idle.go      jobs that wait; refusals.go, those that no machine will run
//	parallel.go  jobs that need several slots at once, and those that wait behind them
//	shares.go    those that wait for a limit, a quota or their turn
//	owners.go    what machines' owners do to jobs
//	asleep.go    those that wait for a machine to wake
//	pilots.go    workers that are started for it elsewhere, and machines that have a deadline
//	flock.go     other pools that a job may go to
//	routes.go    jobs that are routed, or wait to be
//	held.go      holds, by their code
//	running.go   runs; ended.go, their outcomes; absent.go, jobs that are not there
//	grid.go      jobs of the grid universe
//	streams.go   where a run's standard output and error went
//	dag.go       a workflow; nodes.go, one of its nodes; delays.go, what they wait for
//	notes.go     evidence that goes with any cause
//	machines.go  the pool, and how each machine stands to a job
//	resources.go custom resources, GPUs, and machines that are divided into slots
//	windows.go   old names for Windows, and jobs that need a logon there
//	runtimes.go  Java and containers that no machine offers; java.go, exceptions
//	clauses.go   an expression as a list of conditions; origin.go, who wrote each
//	repair.go    edits that make a job fit, tried before they are offered
//	text.go      words, and what makes them safe for a terminal and a shell
//
// To add a cause, write a function that returns its [Explanation] or nil, and give it a place in [causes].
// A fact that only the schedd has becomes a field of [wire.Standing].
package why

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Facts is all that is known of one job.
type Facts struct {
	Now      time.Time
	ID       job.ID
	Job      *classad.Ad    // for one that is not made yet, its factory's
	Standing *wire.Standing // nil if no schedd was asked
	Pool     Pool
	// Alike names the jobs that commands should act on, if that is more than this one.
	Alike []job.ID
	// Copy explains the job that [RoutedCopy] names, if that was asked about.
	Copy *Explanation
	// Flags are those with which a command reaches the job's schedd.
	Flags []string
}

// An Explanation is the answer. Its text is as users wrote it: print it through [Explanation.Text] or [Printable].
type Explanation struct {
	Cause    string // a short name, the same for all jobs that have this cause
	Summary  string // one sentence
	Evidence []string
	Remedy   string     // what the commands are for, or advice without any
	Commands [][]string // to be run in order
}

// An inquiry is the work on one job.
type inquiry struct {
	Facts
	has    job.Attributes
	status job.Status
	survey func() *survey
}

// causes is in order of precedence: the first that has something to say is the root cause.
var causes = []func(*inquiry) *Explanation{
	(*inquiry).notMade,
	(*inquiry).leavingGrid, (*inquiry).onGrid,
	(*inquiry).completed, (*inquiry).removed, (*inquiry).held,
	(*inquiry).routed, (*inquiry).routeFailed, (*inquiry).awaitsRoute,
	(*inquiry).disconnected, (*inquiry).evicting, (*inquiry).suspendedByMachine, (*inquiry).suspended, (*inquiry).stalledRun, (*inquiry).waitsInSlot, (*inquiry).running,
	(*inquiry).earlierRun, (*inquiry).stalledCluster, (*inquiry).coolingDown, (*inquiry).deferred, (*inquiry).scheddStopping, (*inquiry).local,
	(*inquiry).awaitsFlock, (*inquiry).awaitsPilot, (*inquiry).noMachines, (*inquiry).withheld, (*inquiry).unmatched, (*inquiry).tooWide, (*inquiry).crowded, (*inquiry).bounded,
	(*inquiry).asleep,
	(*inquiry).awaitsNodes, (*inquiry).behindReservation, (*inquiry).keptFrom, (*inquiry).outranked, (*inquiry).busy, (*inquiry).startable,
}

func inquire(facts Facts) *inquiry {
	in := &inquiry{Facts: facts, has: job.Attributes{My: facts.Job, Now: facts.Now}}
	in.status = job.Status(in.has.Int("JobStatus"))
	in.survey = sync.OnceValue(func() *survey { return surveyPool(in.Job, in.Pool.Machines, in.Now) })
	return in
}

// Explain gives the root cause of a job's state.
func Explain(facts Facts) Explanation {
	in := inquire(facts)
	for _, cause := range causes {
		if e := cause(in); e != nil {
			for _, note := range notes {
				note(in, e)
			}
			return *e
		}
	}
	return *in.say("unknown state", "has JobStatus %v, which is no state that a job can be in", in.has.Value("JobStatus"))
}

// say begins an explanation with a sentence whose subject is the job.
func (in *inquiry) say(cause, format string, args ...any) *Explanation {
	return saying(cause, "Job %v %s", in.ID, fmt.Sprintf(format, args...))
}

// saying begins one with any sentence.
func saying(cause, format string, args ...any) *Explanation {
	return &Explanation{Cause: cause, Summary: sentence(fmt.Sprintf(format, args...))}
}

// retold returns an explanation with other words before its summary.
func retold(lead string, e Explanation) *Explanation {
	if rest, ok := strings.CutPrefix(e.Summary, "Job "); ok {
		e.Summary = "job " + rest
	}
	e.Summary = lead + e.Summary
	return &e
}

// waiting begins what is said of a job that something keeps from starting.
const waiting = "is waiting: "

// waitsBecause returns the words that follow [waiting] in the summary, for use in another sentence.
func (e *Explanation) waitsBecause() string {
	_, cause, _ := strings.Cut(e.Summary, waiting)
	return strings.TrimSuffix(cause, ".")
}

func (e *Explanation) add(format string, args ...any) *Explanation {
	e.Evidence = append(e.Evidence, sentence(fmt.Sprintf(format, args...)))
	return e
}

func (e *Explanation) fix(remedy string, commands ...[]string) *Explanation {
	e.Remedy, e.Commands = remedy, commands
	return e
}

// tool returns a use of one of Kuntur's tools at the job's schedd.
func (in *inquiry) tool(name string, words ...string) []string {
	return slices.Concat([]string{"kuntur", name}, in.Flags, words)
}

// command returns a use of one of Kuntur's tools on the job, and on those like it.
func (in *inquiry) command(tool string, words ...string) []string {
	ids := []string{in.ID.String()}
	if len(in.Alike) > 0 {
		ids = nil
	}
	for _, id := range in.Alike {
		ids = append(ids, id.String())
	}
	return in.tool(tool, append(ids, words...)...)
}

// edit returns the command that sets an attribute to an expression in the old syntax.
func (in *inquiry) edit(attribute string, value any) []string {
	return in.command("qedit", attribute, fmt.Sprint(value))
}

func (in *inquiry) time(attribute string) time.Time { return time.Unix(in.has.Int(attribute), 0) }
