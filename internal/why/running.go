package why

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func (in *inquiry) host() string { return in.has.Text("RemoteHost") }

func (in *inquiry) disconnected() *Explanation {
	run := in.Standing.GetRun()
	if !in.status.Active() || run.GetLost() == 0 {
		return nil
	}
	return in.say("disconnected", "counts as running on %s, but that machine has been out of reach since %s", in.host(), in.when(time.Unix(run.Lost, 0))).
		add("Its lease ends at %s. If the machine is back by then the run goes on, and otherwise the job starts afresh", in.when(time.Unix(run.LeaseEnds, 0))).
		fix("Bring back the machine's daemons or its network")
}

func (in *inquiry) evicting() *Explanation {
	if !in.status.Active() || !in.Standing.GetRun().GetStopping() {
		return nil
	}
	return in.say("being evicted", "is being stopped on %s, to run again later: %s", in.host(), in.has.Text("VacateReason")).
		fix("To stop it without waiting for it to end by itself", in.command("vacate-job", "-fast"))
}

func (in *inquiry) suspended() *Explanation {
	if in.status != job.Suspended {
		return nil
	}
	return in.say("suspended", "has been suspended on %s since %s", in.host(), in.when(in.time("EnteredCurrentStatus"))).
		add("It keeps its slot meanwhile").fix("To let it go on", in.command("continue"))
}

func (in *inquiry) stalledRun() *Explanation {
	reason := in.has.Text("StalledReason")
	if !in.status.Active() || reason == "" {
		return nil
	}
	return in.say("stuck on its files", "has a slot on %s, but is stuck: %s", in.host(), reason).
		add("No other job of its cluster starts meanwhile").
		fix("Check the file system that holds its files, such as " + in.has.Text("Iwd") + ". It goes on by itself when that answers")
}

func (in *inquiry) executes() bool {
	if run := in.Standing.GetRun(); run != nil {
		return run.Started
	}
	return in.has.Int("JobCurrentStartExecutingDate") >= in.has.Int("JobCurrentStartDate")
}

func (in *inquiry) waitsInSlot() *Explanation {
	start, _, deferred := in.has.Deferral()
	if in.status != job.Running || !deferred || !in.Now.Before(start) || in.executes() {
		return nil
	}
	return in.awaitsMoment("counts as running, but waits in its slot on "+in.host()+": ", start)
}

func (in *inquiry) running() *Explanation {
	switch {
	case in.status == job.TransferringOutput:
		return in.say("transferring output", "has run on %s, and its output is on its way back", in.host())
	case in.status != job.Running:
		return nil
	case !in.executes():
		return in.say("starting", "has had a slot on %s since %s, and its program has not begun yet", in.host(), in.when(in.time("JobCurrentStartDate"))).
			add("Its input files are fetched first")
	}
	e := in.say("running", "has been running on %s since %s", in.host(), in.when(in.time("JobCurrentStartDate")))
	if used := in.has.Int("MemoryUsage"); used > 0 {
		e.add("When last measured, it had used %s of processor time and %d MiB of memory; it asks for %d MiB",
			span(in.has.Int("RemoteUserCpu")+in.has.Int("RemoteSysCpu")), used, in.has.Int("RequestMemory"))
	}
	if allowed, limited := in.has.Value("AllowedExecuteDuration").AsInt(); limited {
		e.add("Its allowed_execute_duration is %s, after which it is held", span(allowed))
	}
	return e
}
