package queue

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// exited reports whether a program ended by itself.
func exited(end *wire.Finished) bool {
	return end.GetExit() != nil && end.Failure == nil && !end.Stopped
}

// endRun records how a run ended. If a user got in first, the job stays as they left it, whatever the run did.
func (q *Queue) endRun(now time.Time, r *run, end *wire.Finished) {
	if r.worker == q.grid.worker && q.leaveGrid(now, r, end) {
		return
	}
	q.setStalled(r, false)
	before := q.find(r.attempt.job)
	delete(q.runs, r.attempt.job)
	q.shares.stale[r.worker.name] = true
	delete(r.worker.runs, r.attempt.job)
	if r.worker.name == wire.Starter {
		q.locals.count(before, -1)
	}
	byItself := before.Status.Active() && exited(end)
	change := before.edit(r.ended(now, end))
	change.leaveSlot(end.Usage)
	q.leavePool(change, r.worker)
	change.exit(end.Exit)
	if byItself {
		change.count("NumJobCompletions", 1)
	}
	left := change.finish()

	var verdict policy.Verdict
	change = left.edit(now)
	switch {
	case !before.Status.Active():
		change.Int("LastVacateTime", now.Unix())
	case byItself:
		verdict = q.site.Policy.AtExit(now, policy.Case{Ad: left, Status: left.Status, Traits: before.traits})
		change.afterExit(verdict, end.LeftBehind)
	case end.Failure != nil:
		change = afterFailure(change, end.Failure, q.site.Policy)
	case r.Vacating:
		change.requeue(job.HoldCode(change.was.Int("VacateReasonCode")), q.site.Policy)
	default:
		code := cmp.Or(job.HoldCode(end.VacateCode), job.VacateUnspecified)
		change.explainVacate(code, 0, end.Interruption)
		change = change.done().edit(now)
		change.requeue(code, q.site.Policy)
	}
	missed := end.Failure.GetCode() == int32(job.HoldMissedDeferral)
	if (r.Started || missed) && before.traits&policy.Deferred != 0 && !change.status.Ended() && policy.Recurs(change.was) {
		change.passOccurrence(missed)
	}
	after := change.finish()
	if !r.Logged {
		q.logEnd(now, r, before, after, end, verdict)
	}
	q.save(now, after)
}

func (q *Queue) logEnd(now time.Time, r *run, before, after *Job, end *wire.Finished, verdict policy.Verdict) {
	running := before.at(now)
	switch {
	case after.Status == job.Completed:
		q.log(now, after, terminated(running, after.at(now), end))
	case verdict.Action == policy.Requeue:
		event := evicted(running, end)
		event.Requeued, event.BySignal, event.Code, event.Reason = true, end.Exit.BySignal, int(end.Exit.Code), verdict.Reason
		q.log(now, after, event)
	case after.Status == job.Idle:
		if event := evicted(running, end); r.Started && !r.Disconnected { // event 024 has said it otherwise
			if strings.HasPrefix(end.Interruption, errorFrom(running)) {
				q.log(now, after, remoteError(running, &wire.Failure{Reason: end.Interruption}))
			}
			event.Reason = cmp.Or(event.Reason, after.at(now).Text("VacateReason"))
			q.log(now, after, event)
		}
	case verdict.Action != policy.None || r.ByPolicy || end.Failure.GetCode() == int32(job.HoldExecuteDuration):
		q.announce(now, after)
	default:
		if before.Status.Active() {
			q.log(now, after, remoteError(running, end.Failure))
		}
		q.log(now, after, evicted(running, end))
		q.announce(now, after)
	}
}

func (e *edit) afterExit(verdict policy.Verdict, leftBehind []string) {
	e.commitTime()
	if suspended := e.was.Int("UncommittedSuspensionTime"); suspended > 0 {
		e.count("CommittedSuspensionTime", suspended)
	}
	if len(leftBehind) > 0 {
		e.Text("OutputLeftBehind", strings.Join(leftBehind, ","))
	}
	switch verdict.Action {
	case policy.Hold:
		e.hold(verdict.Code, verdict.Subcode, verdict.Reason)
	case policy.Remove:
		e.status = job.Removed
		e.Text("RemoveReason", verdict.Reason)
	case policy.Requeue:
		e.status = job.Idle
		e.Text("RequeueReason", verdict.Reason)
		e.paceReruns()
	default:
		e.status = job.Completed
		e.Int("CompletionDate", e.was.Now.Unix())
	}
}

// paceReruns keeps a job that ends at once, time after time, from filling its log and keeping the pool busy.
func (e *edit) paceReruns() {
	const burst = 10
	if next := e.was.Int("JobCurrentStartDate") + 1; e.was.Int("NumJobCompletions") > burst && next > e.was.Now.Unix() {
		e.Int("JobCoolDownExpiration", next)
	}
}

// passOccurrence moves a cron job on from the time that it had. A machine whose clock is ahead may be done with that
// time before it has come here.
func (e *edit) passOccurrence(missed bool) {
	had, _, _ := e.was.Deferral()
	if missed {
		e.Int("LastMissedDeferralTime", had.Unix())
	}
	e.reschedule(e.was.Now.Add(max(had.Sub(e.was.Now), 0)))
}

// reschedule sets a job's next start by its cron schedule. What is wrong with that is left to its next hearing.
func (e *edit) reschedule(after time.Time) {
	if next, ok := policy.NextStart(e.was, after); ok {
		e.Int("DeferralTime", next.Unix())
	} else {
		e.unset("DeferralTime")
	}
}

// afterFailure holds a job, unless it has a transform that answers the failure by asking for more.
func afterFailure(e *edit, failure *wire.Failure, site *policy.Site) *edit {
	code, subcode := job.HoldCode(failure.Code), int64(failure.Subcode)
	if code == job.HoldMissedDeferral && policy.Recurs(e.was) {
		e.status = job.Idle
		return e
	}
	if code == job.HoldOutOfResources || code == job.HoldByMachine {
		e.explainVacate(code, subcode, failure.Reason)
		e = e.done().edit(e.was.Now)
		if more, ok := askForMore(e, site); ok {
			e = e.before.with(more).edit(e.was.Now)
			e.requeue(code, nil)
			return e
		}
	}
	e.hold(code, subcode, failure.Reason)
	return e
}

// askForMore applies a job's own transforms. Its user wrote them, so they may do only what an edit may.
func askForMore(e *edit, site *policy.Site) (changes job.Packed, ok bool) {
	if e.was.Text("TransformOnEvict") == "" {
		return "", false
	}
	ad := e.before.Whole().Child()
	if !policy.OnEviction(e.was.Now, ad) {
		return "", false
	}
	for name := range ad.Own() {
		if site.Guards(name, false) != "" {
			return "", false
		}
		ok = ok || strings.HasPrefix(name, "Request") && job.Of(ad).Real(name) > e.was.Real(name)
	}
	changes = job.Pack(ad.Own()).Filter(Editable)
	return changes, ok && len(changes) < job.MaxReason
}

func (e *edit) explainVacate(code job.HoldCode, subcode int64, reason string) {
	e.Text("VacateReason", reason)
	e.Int("VacateReasonCode", int64(code))
	e.Int("VacateReasonSubCode", subcode)
}

// requeue makes a job idle whose run was cut short. With a site, it may have to cool down first.
func (e *edit) requeue(code job.HoldCode, site *policy.Site) {
	e.status = job.Idle
	e.Int("LastVacateTime", e.was.Now.Unix())
	e.countReason("NumVacates", code)
	if site == nil || site.CoolDown == nil {
		return
	}
	if seconds, _ := classad.Env(e.was).Eval(site.CoolDown).AsInt(); seconds > 0 {
		e.Int("JobCoolDownExpiration", e.was.Now.Add(job.Seconds(seconds)).Unix())
		e.count("NumJobCoolDowns", 1)
	}
}

// skip completes a job without running it, as noop_job asks.
func (q *Queue) skip(now time.Time, j *Job) {
	change := j.edit(now)
	exit := &wire.Exit{Code: int32(change.was.Int("NoopJobExitCode")), UnixTime: now.Unix()}
	if signal, ok := change.was.Value("NoopJobExitSignal").AsInt(); ok {
		exit.BySignal, exit.Code = true, int32(signal)
	}
	change.status = job.Completed
	change.exit(exit)
	change.Int("CompletionDate", now.Unix())
	after := change.done()
	event := terminated(change.was, after.at(now), &wire.Finished{Exit: exit})
	event.Resources = nil
	q.log(now, after, event)
	q.save(now, after)
}

func (e *edit) use(usage *wire.Usage) {
	if usage == nil {
		return
	}
	e.Real("RemoteUserCpu", wholeSeconds(usage.UserMicros))
	e.Real("RemoteSysCpu", wholeSeconds(usage.SystemMicros))
	if usage.PeakMemoryKb > 0 {
		e.Int("ResidentSetSize", usage.PeakMemoryKb)
		e.Int("ImageSize", max(usage.PeakMemoryKb, e.was.Int("ImageSize")))
		e.Raw("MemoryUsage", "((ResidentSetSize + 1023) / 1024)")
	}
	if usage.DiskKb > 0 {
		e.Int("DiskUsage", usage.DiskKb)
	}
}

func wholeSeconds(micros int64) float64 { return float64(micros / 1e6) }

// wallSeconds returns how long the current run has lasted.
func wallSeconds(running job.Attributes) int64 {
	return max(running.Now.Unix()-running.Int("JobCurrentStartDate"), 0)
}

// coresUsed returns how many cores the current run has kept busy, on average.
func coresUsed(running job.Attributes, usage *wire.Usage) float64 {
	busy := float64(usage.GetUserMicros()+usage.GetSystemMicros()) / 1e6
	return math.Round(100*busy/float64(max(wallSeconds(running), 1))) / 100
}

func (e *edit) leaveSlot(usage *wire.Usage) {
	wall := float64(wallSeconds(e.was))
	e.use(usage)
	e.sum("RemoteWallClockTime", wall)
	e.Real("LastRemoteWallClockTime", wall)
	e.sum("CumulativeSlotTime", wall*e.was.Real("MachineAttrSlotWeight0"))
	e.sum("CumulativeRemoteUserCpu", wholeSeconds(usage.GetUserMicros()))
	e.sum("CumulativeRemoteSysCpu", wholeSeconds(usage.GetSystemMicros()))
	e.sum("BytesRecvd", float64(usage.GetBytesIn()))
	e.sum("BytesSent", float64(usage.GetBytesOut()))
	e.Real("CpusUsage", coresUsed(e.was, usage))
	e.retire("RemoteHost")
	e.endSuspension()
	for _, name := range []string{"CurrentHosts", "RemoteSlotID", "StartdIpAddr", "ShadowBday", "StalledReason", "MachineSuspendReason", chargeAttribute} {
		e.Delete(name)
	}
}

func (e *edit) exit(exit *wire.Exit) {
	if exit == nil {
		return
	}
	set, unset := "ExitCode", "ExitSignal"
	if exit.BySignal {
		set, unset = unset, set
		e.Text("ExitReason", fmt.Sprintf("died on signal %d (%v)", exit.Code, syscall.Signal(exit.Code)))
	} else {
		e.Delete("ExitReason")
	}
	e.Bool("ExitBySignal", exit.BySignal)
	e.Int(set, int64(exit.Code))
	e.unset(unset)
	e.exception(exit.Exception)
}

// exception records what ended a Java program, or forgets what ended an earlier run.
func (e *edit) exception(thrown *wire.Exception) {
	switch {
	case thrown != nil:
		e.Text("ExitReason", "was ended by an uncaught "+thrown.Name)
		e.Text("ExceptionName", thrown.Name)
		e.Text("ExceptionType", thrown.Type)
		e.Text("ExceptionHierarchy", thrown.Hierarchy)
		e.Text("ExceptionMessage", thrown.Message)
	case e.was.Text("ExceptionName") != "":
		for _, name := range []string{"ExceptionName", "ExceptionType", "ExceptionHierarchy", "ExceptionMessage"} {
			e.Delete(name)
		}
	}
}
