package why

import (
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func (m *Machine) draining() bool { return job.Of(m.free).Bool("Draining", false) }

func (m *Machine) owned() bool { return job.Of(m.free).Text("State") == "Owner" }

// refusing returns the machines that suit the job but refuse it, and are in some condition.
func (in *inquiry) refusing(condition func(*Machine) bool) []*Machine {
	return slices.DeleteFunc(slices.Clone(in.survey()[Refuses]), func(m *Machine) bool { return !condition(m) })
}

// withheld explains a job whose machines have all been taken back, for a drain or by their owners.
func (in *inquiry) withheld() *Explanation {
	if in.status != job.Idle || in.survey().suitable() > 0 {
		return nil
	}
	if drained := in.refusing((*Machine).draining); len(drained) > 0 {
		has := job.Of(drained[0].free)
		e := in.say("machines drained", waiting+"a drain keeps new jobs off %s", names(drained)).
			add("That of %s began at %s, with the reason: %s", drained[0].Name, in.when(time.Unix(has.Int("LastDrainStartTime"), 0)), has.Text("DrainReason"))
		return in.tally(e).fix("It starts when a drain is over. For an administrator to end that one", []string{"kuntur", "drain", "-cancel", has.Text("Name")})
	}
	owned := in.refusing((*Machine).owned)
	if len(owned) == 0 {
		return nil
	}
	e := in.refused(owned)
	if _, clause, found := strings.Cut(e.Summary, "; "); found {
		e.Evidence = slices.Insert(e.Evidence, 0, clause)
	}
	e.Cause, e.Summary = "machines with their owners", in.say("", waiting+"the owner is using %s", names(owned)).Summary
	return in.tally(e).fix("It needs no change, and starts when the owner's policy allows")
}

// noteWithheld says where else a job that waits for busy machines could have run.
func (in *inquiry) noteWithheld(e *Explanation) {
	if e.Cause != "machines busy" {
		return
	}
	if drained := in.refusing((*Machine).draining); len(drained) > 0 {
		e.add("A drain keeps it off %s", names(drained))
	}
	if owned := in.refusing((*Machine).owned); len(owned) > 0 {
		e.add("The owner is using %s", names(owned))
	}
}

func (in *inquiry) suspendedByMachine() *Explanation {
	reason := in.has.Text("MachineSuspendReason")
	if in.status != job.Suspended || reason == "" {
		return nil
	}
	return in.say("suspended by its machine", "has been suspended by the policy of %s since %s", in.host(), in.when(in.time("EnteredCurrentStatus"))).
		add("%s", reason).add("It goes on when that machine's CONTINUE is true, and condor_continue cannot hasten that").
		fix("To give up this run, and start again wherever there is room", in.command("vacate-job"))
}
