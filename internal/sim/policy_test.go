package sim

import (
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	policyInterval = 20 * time.Second
	expiresAfter   = 150 * time.Second
)

// Terms are the policy that a job was submitted with, in a form from which the oracle can tell what is due.
type terms struct {
	retries  int  // it runs so many more times after exits of its own
	holds    bool // its first run, after a while
	vacates  bool // likewise
	releases bool // it after such a hold, and would after its user's
	expires  bool // it is removed at a certain age
}

func (w *world) terms() terms {
	if w.IntN(2) == 0 {
		return terms{}
	}
	sometimes := func() bool { return w.IntN(3) == 0 }
	return terms{retries: pick(w, 0, 0, 1, 2), holds: sometimes(), vacates: sometimes(), releases: sometimes(), expires: sometimes()}
}

func (t terms) attributes() (text string) {
	const firstRunLasts = "JobRunCount == 1 && JobStatus != 1 && time() - JobCurrentStartDate > "
	for _, term := range []struct {
		wanted bool
		text   string
	}{
		{t.retries > 0, fmt.Sprint("OnExitRemove = NumJobCompletions > ", t.retries)},
		{t.holds, "PeriodicHold = " + firstRunLasts + "15"},
		{t.vacates, "PeriodicVacate = " + firstRunLasts + "5"},
		{t.releases, "PeriodicRelease = HoldReasonCode <= 3"},
		{t.expires, fmt.Sprint("PeriodicRemove = JobStatus != 4 && time() - QDate > ", expiresAfter.Seconds())},
	} {
		if term.wanted {
			text += term.text + "\n"
		}
	}
	return text
}

// overdue returns for how long the job's policy has wanted it removed.
func (f *fate) overdue() time.Duration {
	if !f.terms.expires {
		return 0
	}
	return f.schedd.now - f.submitted - expiresAfter
}

// checkExit checks an exit that the schedd has accepted: it is that of the last run, and leads to a retry just if one is left.
func (f *fate) checkExit(code int, retried bool) {
	require(len(f.processes) > 0, "promise 4: %v has a result and never ran", f)
	last := f.decider()
	require(last.exited && int(last.code) == code && !last.counted, "promise 4: the result of %v is not that of %v", f, last)
	// An exit that its policy answered with a hold counts as a try.
	require(!retried || f.retried < f.terms.retries, "%v is retried once too often", f)
	require(retried || f.retried == f.terms.retries || f.terms.holds && f.retried+1 == f.terms.retries, "%v ends after %d retries", f, f.retried)
	if last.counted = true; retried {
		f.schedd.count("retry", f)
		f.retried, last.excused = f.retried+1, true
	}
}

func (f *fate) checkEvent(event eventlog.Body) {
	switch event := event.(type) {
	case eventlog.Terminated:
		f.checkExit(event.Code, false)
	case eventlog.Evicted:
		if event.Requeued {
			f.checkExit(event.Code, true)
		}
	case eventlog.Held:
		if job.HoldCode(event.Code) == job.HoldByJobPolicy {
			f.schedd.count("hold by policy", f)
			require(f.terms.holds, "%v is held by a policy that it does not have", f)
		}
	case eventlog.Aborted:
		if !f.removed {
			f.schedd.count("removal by policy", f)
		}
	}
}

// checkPolicy checks that time alone brings a verdict, once the schedd has been up for long enough to reach it.
func (f *fate) checkPolicy(j *queue.Job) {
	late := min(f.overdue(), f.schedd.now-f.schedd.booted) > 2*policyInterval
	require(!late || j.Status.Ended(), "%v outlives its periodic_remove", f)
}

// awaitsOrder reports whether a user has had a run vacated or suspended. Some such programs never end by themselves,
// so that an order that is lost leaves the pool unfinished.
func (p *process) awaitsOrder() bool {
	return p.code%2 == 0 && (p.run.ID.Attempt == p.fate.vacated || p.run.ID.Attempt == p.fate.suspended)
}

// freeze does to a program that is executing what it has last been told.
func (p *process) freeze() {
	if p.executing && !p.stopped && p.still != p.toldStill {
		p.still = p.toldStill
		p.link.book.Frozen(p.run, &wire.Freeze{Frozen: p.still, Processes: 1})
	}
}
