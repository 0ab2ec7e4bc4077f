package why

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/cron"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/match"
)

func (in *inquiry) earlierRun() *Explanation {
	if in.status != job.Idle || in.Standing.GetRun() == nil {
		return nil
	}
	return in.say("earlier run not gone", waiting+"its earlier run on %s must be gone before it can start again", in.has.Text("RemoteHost"))
}

func (in *inquiry) stalledCluster() *Explanation {
	if in.status != job.Idle || in.Standing.GetStalledReason() == "" {
		return nil
	}
	stuck := job.FromKey(in.Standing.StalledJob)
	return in.say("cluster stalled", waiting+"job %v is stuck on its files, and no other job of the cluster starts until it moves", stuck).
		add("%s", in.Standing.StalledReason).
		fix("Check the file system that holds those files. To go on without that job", in.tool("hold", stuck.String()))
}

func (in *inquiry) coolingDown() *Explanation {
	until := in.time("JobCoolDownExpiration")
	if in.status != job.Idle || !in.Now.Before(until) {
		return nil
	}
	if in.has.Int("LastVacateTime") < in.has.Int("JobCurrentStartDate") {
		return in.say("rerunning", waiting+"it has ended %s, last within a second of its start, so its runs are paced to about one a second",
			phrase.Count(in.has.Int("NumJobCompletions"), "time")).fix("To stop it until that is mended", in.command("hold"))
	}
	return in.say("cooling down", waiting+"after an eviction, the site's SYSTEM_ON_VACATE_COOL_DOWN keeps it idle until %s", in.when(until)).
		fix("To let it start now", in.edit("JobCoolDownExpiration", 0))
}

func recurs(ad *classad.Ad) bool { return schedule(ad) != nil }

// schedule returns a job's cron commands, as a submit file has them.
func schedule(ad *classad.Ad) (commands []string) {
	for _, field := range cron.Fields() {
		if value := ad.Eval(field.Attribute); !value.IsUndefined() {
			commands = append(commands, field.Command+" = "+strings.Trim(value.String(), `"`))
		}
	}
	return commands
}

// deferred explains a job that is not yet looking for a slot. Nearer its time, whatever keeps it from one matters more.
func (in *inquiry) deferred() *Explanation {
	start, _, deferred := in.has.Deferral()
	seeks := start.Add(-job.Seconds(in.has.Int("DeferralPrepTime")))
	if expr := in.Job.Get("DeferralTime"); in.status == job.Idle && !deferred && expr != nil && !recurs(in.Job) && in.survey().suitable() == 0 {
		if value, constant := expr.Constant(); !constant || !value.IsUndefined() {
			return in.say("bad deferral_time", waiting+"its deferral_time, %s, is not a number of seconds since 1970", show(expr)).
				fix("To start it now", in.startNow())
		}
	}
	if in.status != job.Idle || !deferred || !in.Now.Before(seeks) {
		return nil
	}
	return in.awaitsMoment(waiting, start).add("It looks for a slot from %s", in.when(seeks))
}

func (in *inquiry) awaitsMoment(state string, start time.Time) *Explanation {
	e := in.say("deferred", "%sits deferral_time is %s", state, in.when(start))
	if recurs(in.Job) {
		e = in.say("cron schedule", "%sthe next time on its cron schedule is %s", state, in.when(start)).add("It has %s", phrase.List(schedule(in.Job)))
	}
	return e.fix("To start it now", in.startNow())
}

func (in *inquiry) startNow() []string {
	const ampleWindow = 3600
	return in.command("qedit", "DeferralTime", "time()", "DeferralWindow", fmt.Sprint(max(in.has.Int("DeferralWindow"), ampleWindow)))
}

func (in *inquiry) scheddStopping() *Explanation {
	if !in.Standing.GetScheddStopping() {
		return nil
	}
	return in.say("schedd stopping", waiting+"its schedd has been told to stop peacefully, and starts no job while it waits for those that run").
		fix("It can start once the schedd is back. To have that now, an administrator can run", []string{"kuntur", "restart", "-fast", "-schedd"})
}

func (in *inquiry) local() *Explanation {
	universe, attribute, knob := "local", "StartLocalUniverse", "START_LOCAL_UNIVERSE"
	switch in.has.Int("JobUniverse") {
	case job.Scheduler:
		universe, attribute, knob = "scheduler", "StartSchedulerUniverse", "START_SCHEDULER_UNIVERSE"
	case job.Local:
	default:
		return nil
	}
	schedd, err := job.Packed(in.Standing.GetScheddAd()).Unpack(nil)
	switch {
	case in.status != job.Idle:
		return nil
	case in.Standing == nil:
		return in.say("local job", "is idle in the %s universe, so it needs no machine, and only its schedd knows more", universe)
	case err != nil || schedd.Len() == 0:
		return in.say("no starter", waiting+"the daemon that runs jobs of the %s universe has not connected to the schedd", universe).
			fix("It is started for the first such job. If this lasts, see the master's log")
	}
	p := pair{schedd, in.Job, in.Now}
	if failed := p.failing(Split(schedd, attribute)); len(failed) > 0 {
		return in.say(knob, waiting+"the access point's %s needs %s", knob, show(failed[0].Expr)).
			values("Now", p, failed[0].Expr).fix("It starts as soon as that is true. The knob is for the access point's administrator to change")
	}
	if failed := p.swapped().failing(Split(in.Job, "Requirements")); len(failed) > 0 {
		c := failed[0]
		return in.say("unmet clause", waiting+"it runs on the access point, which does not meet its requirement %s", show(c.Expr)).
			add("The clause comes from %s", in.origin(c)).values("There", p.swapped(), c.Expr).
			fix("To run it there all the same", in.edit("Requirements", true))
	}
	return in.say("about to start", "is idle, and nothing keeps the access point from starting it")
}

// values adds what the attributes of an expression are.
func (e *Explanation) values(lead string, p pair, expr *classad.Expr) *Explanation {
	if values := p.values(expr); len(values) > 0 {
		e.add("%s, %s", lead, phrase.List(values))
	}
	return e
}

func (in *inquiry) noMachines() *Explanation {
	switch {
	case in.status != job.Idle:
	case in.Standing.GetUnmanaged():
		e := in.say("no manager", waiting+"its schedd cannot reach the pool's manager, which hands out the machines")
		if because := in.Standing.GetUnmanagedBecause(); because != "" {
			e.add("Its last try ended with: %s", because)
		}
		return e.fix("The schedd keeps trying. If this lasts, see its log and the manager's")
	case in.Standing.GetNegotiatorOff():
		return in.say("negotiator off", waiting+"the pool's negotiator, which hands out the machines, is turned off").
			fix("An administrator can turn it on, on the manager's machine", []string{"kuntur", "on", "-negotiator"})
	case in.Pool.Trouble != "":
		return in.say("machines unknown", "is idle, and the pool's machines could not be listed to find out why: %s", in.Pool.Trouble)
	case len(in.Pool.Machines) == 0:
		if e := cmp.Or(in.unrouted(), in.nowhereToFlock()); e != nil {
			return e
		}
		return in.say("empty pool", waiting+"the pool has no machine that runs jobs").
			add("A startd that has just started waits for nvidia-smi and its inventories, up to STARTD_INVENTORY_TIMEOUT for each").
			fix("Add STARTD to a machine's DAEMON_LIST, or get the command that joins another machine", []string{"kuntur", "invite"}).
			add("A startd that was turned off comes back with `condor_on -startd` on its machine").
			add("On a cluster, `kuntur pilot slurm` or `kuntur pilot kubernetes` brings machines for as long as it runs")
	}
	return nil
}

func (in *inquiry) busy() *Explanation {
	if in.status != job.Idle || len(in.survey()[Free]) > 0 {
		return nil
	}
	machines, cores := in.survey()[Busy], map[string]int64{}
	for _, m := range machines {
		for user, used := range m.Users() {
			cores[user] += used
		}
	}
	e := in.say("machines busy", waiting+"the %d %ss that could run it are busy", len(machines), noun(machines))
	if len(machines) == 1 {
		e = in.say("machines busy", waiting+"%s, the one %s that could run it, is busy", machines[0].Name, noun(machines))
	}
	var shares []string
	for _, user := range slices.SortedFunc(maps.Keys(cores), func(a, b string) int { return cmp.Or(cmp.Compare(cores[b], cores[a]), cmp.Compare(a, b)) }) {
		if shares = append(shares, phrase.Count(cores[user], "core")+" by "+user); user == in.has.Text("User") {
			shares[len(shares)-1] += " (its own user)"
		}
	}
	if len(shares) > 0 {
		e.add("In use: %s", phrase.List(shares))
	}
	emptiest := slices.MaxFunc(machines, func(a, b *Machine) int { return cmp.Compare(match.Of(a.free).Cpus, match.Of(b.free).Cpus) })
	if emptiest.divisible {
		asks := job.Attributes{My: in.Job, Target: emptiest.whole, Now: in.Now}
		e.add("It asks for %s; %s has %s free", amounts(match.Resources{Cpus: asks.Int("RequestCpus"), Memory: asks.Int("RequestMemory"), Disk: asks.Int("RequestDisk")}),
			emptiest.Name, amounts(match.Of(emptiest.free)))
		in.customInUse(e, emptiest)
	}
	return in.line(in.tally(e), machines)
}

func amounts(r match.Resources) string {
	return fmt.Sprintf("%s, %d MiB of memory and %d MiB of disk", phrase.Count(r.Cpus, "core"), r.Memory, r.Disk>>10)
}

// line adds the user's own jobs that would get these machines first.
func (in *inquiry) line(e *Explanation, machines []*Machine) *Explanation {
	const mostConsulted = 256
	var ahead, byPriority, top int64
	var first job.ID
	for _, rival := range in.Standing.GetRivals() {
		ad, err := job.Packed(rival.Ad).Unpack(nil)
		if err != nil || !slices.ContainsFunc(machines[:min(len(machines), mostConsulted)], func(m *Machine) bool { return m.runs(ad, m.whole, in.Now) }) {
			continue
		}
		if ahead == 0 {
			first, top = job.FromKey(rival.First), rival.TopPriority
		}
		ahead, byPriority = ahead+rival.Count, byPriority+rival.ByPriority
	}
	if ahead == 0 {
		return e.fix("It needs no change, and starts when there is room for it")
	}
	number := phrase.Count(ahead, "job")
	if len(in.Standing.Rivals) >= MaxRivals || len(machines) > mostConsulted {
		number = "at least " + number
	}
	e.add("Ahead of it in line, of its user's own: %s, starting with %v; %d by a higher priority and %d submitted earlier", number, first, byPriority, ahead-byPriority)
	return e.fix("To put it first in that line", in.edit("JobPrio", top+1))
}

// MaxRivals is the most kinds of job ahead of another that a schedd names. It names them in the order of the line.
const MaxRivals = 256

func (in *inquiry) startable() *Explanation {
	if in.status != job.Idle {
		return nil
	}
	free := slices.DeleteFunc(slices.Clone(in.survey()[Free]), (*Machine).Asleep)
	return in.line(in.tally(in.say("about to start", "is idle, and nothing known keeps it from starting: there is room for it on %s", names(free))), free)
}
