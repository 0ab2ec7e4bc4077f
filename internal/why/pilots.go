package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/allocation"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// PilotSeconds is the attribute of a pilot's model that says how much time it has for jobs.
const PilotSeconds = "PilotSeconds"

// PilotObstacle returns what would keep any pilot of a fleet from a job, or "". The model is the ad of the largest.
// What that does not have, such as Java or an Arch, a pilot may turn out to have.
func PilotObstacle(ad, model *classad.Ad, now time.Time) string {
	asks, has := job.Attributes{My: ad, Target: model, Now: now}, job.Of(model)
	if job.Of(ad).Int("JobUniverse") == job.Parallel {
		return "pilots are not started for parallel jobs"
	}
	if !(classad.Env{My: model, Target: ad, Now: now}).Eval(model.Get("Start")).IsTrue() {
		return "it does not meet the pilots' --constraint " + show(model.Get("Start"))
	}
	for _, r := range [][3]string{{"Cpus", "cores", "--cpus"}, {"Memory", "MiB of memory", "--memory"}, {"GPUs", "GPUs", "--gpus"}} {
		if asked, most := asks.Int("Request"+r[0]), has.Int(r[0]); asked > most {
			return fmt.Sprintf("it asks for %d %s, and the pilots' %s is %d", asked, r[1], r[2], most)
		}
	}
	if attribute, seconds := allocation.Declared(ad); seconds > has.Int(PilotSeconds) {
		return fmt.Sprintf("its %s is %s, and the pilots' --time leaves %s for jobs", attribute, span(seconds), span(has.Int(PilotSeconds)))
	}
	p := pair{ad, model, now}
	for _, c := range p.failing(Split(ad, "Requirements")) {
		uses, _ := p.uses(c.Expr)
		switch {
		case slices.ContainsFunc(uses, func(u use) bool { return !u.own && u.expr == nil }):
		case strings.Contains(c.Expr.String(), "FileSystemDomain"):
			return "it transfers no files, and the pilots' --filesystem-domain is not " + showValue(ad.Eval("FileSystemDomain"))
		default:
			return "no pilot would meet its requirement " + show(c.Expr)
		}
	}
	return ""
}

// FleetState says in a few words how many pilots a fleet has.
func FleetState(f *wire.Fleet) string {
	queued := fmt.Sprintf("%d queued", f.Queued)
	if f.QueueReason != "" {
		queued += " (" + brief(f.QueueReason) + ")"
	}
	return fmt.Sprintf("%s, %d starting and %d working, of at most %d", queued, f.Starting, f.Working, f.Max)
}

// PilotMisfit returns why Slurm will never start a pilot that is queued for a reason, and what to do, or nothing if it may.
func PilotMisfit(reason string) (cause, remedy string) {
	const again = "Run `kuntur pilot` again with %s; it then replaces them"
	switch perJob := strings.Contains(reason, "PerJob"); {
	case reason == "PartitionTimeLimit", perJob && strings.Contains(reason, "Wall"):
		return "they ask for more time than Slurm allows (" + reason + ")", fmt.Sprintf(again, "a lower --time or another --partition")
	case reason == "PartitionConfig", reason == "BadConstraints", reason == "MaxMemPerLimit", perJob:
		return "they are larger than Slurm can give (" + reason + ")", fmt.Sprintf(again, "lower --cpus, --memory or --gpus, or another --partition")
	}
	return "", ""
}

// FleetFailure says what keeps a fleet from starting pilots, or "".
func FleetFailure(f *wire.Fleet, now time.Time) string {
	if f.Failures == 0 {
		return ""
	}
	text := phrase.Count(f.Failures, "failure") + " in a row"
	if wait := f.Retry - now.Unix(); wait > 0 {
		text += ", so no pilot is started for " + span(wait)
	}
	return text + "; the latest: " + f.Failure
}

// A prospect is a fleet that serves a job's user.
type prospect struct {
	*wire.Fleet
	obstacle string
}

func (in *inquiry) prospects() (all []prospect) {
	for _, f := range in.Pool.Fleets {
		model, err := job.Packed(f.Model).Unpack(nil)
		if err == nil && model.Get("Start") != nil && (f.Serves == "" || f.Serves == in.has.Text("User")) {
			all = append(all, prospect{f, PilotObstacle(in.Job, model, in.Now)})
		}
	}
	return all
}

// awaitsPilot explains a job that no machine of the pool could run, but for which one may be started.
func (in *inquiry) awaitsPilot() *Explanation {
	if in.status != job.Idle || len(in.Pool.Fleets) == 0 || in.Standing.GetUnmanaged() || in.Standing.GetNegotiatorOff() {
		return nil
	}
	all := in.prospects()
	at := slices.IndexFunc(all, func(p prospect) bool { return p.obstacle == "" })
	switch {
	case len(all) == 0 || in.survey().suitable() > 0:
		return nil
	case at < 0 && len(in.Pool.Machines) == 0:
		return in.say("fits no pilot", waiting+"the pool has no machine, and no pilot is started for it: %s", all[0].obstacle).
			fix("Change the job, or run `kuntur pilot` with other flags")
	case at < 0:
		return nil
	case all[at].Failures > 0:
		return in.say("pilots failing", waiting+"it needs a pilot, and those on %s fail: %s", all[at].System, all[at].Failure).
			fix("Mend that. `kuntur pilot` keeps trying, ever less often, and does so at once if it is started again")
	case len(all[at].PassedOver) > 0 && len(in.Pool.Machines) == 0 && all[at].Queued+all[at].Starting == 0:
		return in.say("passed over by pilots", waiting+"it needs a pilot, and those on %s have come and left with jobs still waiting", all[at].System).
			fix("Compare its requirements with what the cluster's nodes have. Starting `kuntur pilot` again brings more pilots")
	case len(in.Pool.Machines) > 0 && all[at].Queued+all[at].Starting == 0:
		return nil // what the machines that are there have against it says more
	}
	if cause, remedy := PilotMisfit(all[at].QueueReason); cause != "" && all[at].Starting == 0 {
		return in.say("pilots too large", waiting+"it needs a pilot, and those queued on %s cannot start: %s", all[at].System, cause).fix(remedy)
	}
	return in.say("awaits a pilot", waiting+"no machine in the pool can run it now, so it needs a pilot from %s", all[at].System).
		fix("It needs no change, and starts when a pilot has joined")
}

// tooLate explains a job that machines refuse because they will have left before it ends.
func (in *inquiry) tooLate(machines []*Machine) *Explanation {
	for _, m := range machines {
		if m.whole.Get(allocation.InTime) == nil || (job.Attributes{My: m.whole, Target: in.Job, Now: in.Now}).Bool(allocation.InTime, false) {
			return nil
		}
	}
	ends := func(m *Machine) int64 { return job.Of(m.whole).Int(allocation.End) }
	last := slices.MaxFunc(machines, func(a, b *Machine) int { return int(ends(a) - ends(b)) })
	e := in.say("too little time left", waiting+"it could not end before the deadline of %s", names(machines)).
		add("%s leaves the pool at %s", last.Name, in.when(time.Unix(ends(last), 0)))
	if attribute, seconds := allocation.Declared(in.Job); attribute != "" {
		return e.add("The job's %s is %s", attribute, span(seconds)).fix("It needs a machine with more time left, or a lower " + attribute)
	}
	return e.add("The job declares no time, so that machine wants to have %s left", span(job.Of(last.whole).Int(allocation.Margin))).
		fix("If it is shorter than what is left, say so with allowed_job_duration or +MaxRuntime, in seconds")
}

func (in *inquiry) notePilots(e *Explanation) {
	if in.status != job.Idle || !in.has.SeeksSlots() {
		return
	}
	for _, p := range in.prospects() {
		if p.obstacle != "" {
			if !strings.Contains(e.Summary, p.obstacle) {
				e.add("`kuntur pilot` starts none named %s for it: %s", p.Name, p.obstacle)
			}
			continue
		}
		e.add("Of the pilots named %s, there are %s", p.Name, FleetState(p.Fleet))
		if failure := FleetFailure(p.Fleet, in.Now); failure != "" && !strings.Contains(e.Summary, p.Failure) {
			e.add("They have had %s", failure)
		}
		for _, note := range p.PassedOver {
			e.add("%s", note)
		}
	}
}
