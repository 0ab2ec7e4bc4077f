package why

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

// exit says how the job's program last ended, or "" if it has not.
func (in *inquiry) exit() string {
	if name := in.has.Text("ExceptionName"); name != "" {
		return "was ended by an uncaught " + name
	}
	if signal, ok := in.has.Value("ExitSignal").AsInt(); ok {
		return fmt.Sprintf("was killed by signal %d (%v)", signal, syscall.Signal(signal))
	}
	if code, ok := in.has.Value("ExitCode").AsInt(); ok {
		return fmt.Sprintf("exited with status %d", code)
	}
	return ""
}

// path returns where the file that an attribute names was on the access point, in the job's latest run.
func (in *inquiry) path(attribute string) string {
	has := job.AsRun(in.Job)
	iwd, file := has.Text("Iwd"), has.Text(attribute)
	if style := paths.StyleOf(iwd); style != paths.Local {
		return style.Resolve(iwd, file)
	}
	return paths.Within(iwd, file)
}

func (in *inquiry) completed() *Explanation {
	if in.status != job.Completed {
		return nil
	}
	e := in.say(in.exit(), "has completed: it %s", in.exit())
	if in.has.Bool("IsNoopJob", false) && in.has.Int("NumJobStarts") == 0 {
		e = in.say("skipped", "has completed without running, as its noop_job asks")
	} else {
		e.add("It ended on %s at %s, after %s", in.has.Text("LastRemoteHost"), in.when(in.time("CompletionDate")), span(in.has.Int("LastRemoteWallClockTime")))
	}
	if retries := in.has.Int("JobMaxRetries"); retries > 0 && in.has.ExitedBadly() && in.has.Int("NumJobCompletions") > retries {
		e.add("Its retries are used up: it ran %s, and max_retries is %d", phrase.Count(in.has.Int("NumJobCompletions"), "time"), retries)
	} else if retries > 0 && in.has.ExitedBadly() {
		e.add("It was not tried again, since %s is true", show(in.Job.Get("OnExitRemove")))
	}
	if left := in.has.Text("OutputLeftBehind"); left != "" {
		e.add("It made directories that were not brought back (%s); list them in transfer_output_files to keep them", brief(left))
	}
	switch stream := in.standardError(); {
	case in.has.Int("StageInFinish") > 0 && in.has.Int("StageOutFinish") == 0 && !in.Standing.GetInHistory():
		return in.lingers(e.add("Its output waits in the schedd's spool")).fix("To fetch it", in.command("transfer-data"))
	case !in.has.ExitedBadly():
	case stream.Fate == Discarded:
		e.fix("Its standard error was not kept; add `error = FILE` to the submit file to see it")
	case stream.Printed():
		e.fix("To see its standard error, which `kuntur run` keeps for a week", []string{"kuntur", "logs", "--stderr", in.ID.String()})
	case stream.Fate == InFile:
		e.fix("To see the end of its standard error", []string{"tail", stream.Path})
	default:
		e.add("Its standard error %v", stream)
	}
	return in.lingers(e)
}

// lingers adds what keeps an ended job in the queue.
func (in *inquiry) lingers(e *Explanation) *Explanation {
	if in.Standing.GetInHistory() || !in.has.Bool("LeaveJobInQueue", false) {
		return e
	}
	e.Cause += ", kept in the queue"
	e.add("It stays in the queue while its leave_in_queue, %s, is true", show(in.Job.Get("LeaveJobInQueue")))
	if e.Commands == nil {
		e.fix("To let it go to the history", in.edit("LeaveJobInQueue", false))
	}
	return e
}

func (in *inquiry) removed() *Explanation {
	if in.status != job.Removed {
		return nil
	}
	reason, at := in.has.Text("RemoveReason"), in.when(in.time("EnteredCurrentStatus"))
	e := in.say("removed", "was removed: %s", reason).add("That was at %s", at)
	if in.has.HadCompleted() {
		e = in.say(in.exit()+", then removed", "has completed: it %s", in.exit()).add("It was removed from the queue afterwards, at %s: %s", at, reason)
	} else if !strings.Contains(reason, " (by user ") {
		e.Cause = "removed by policy"
		in.fired(e, reason, "PeriodicRemove")
	}
	if held := in.has.Text("LastHoldReason"); held != "" && job.Status(in.has.Int("LastJobStatus")) == job.Held {
		e.add("Until then it was held: %s", held)
	}
	if in.Standing.GetRun() != nil {
		return e.add("It stays in the queue until its run on %s is gone", in.host()).fix("To drop it without waiting", in.command("rm", "-forcex"))
	}
	return in.lingers(e)
}
