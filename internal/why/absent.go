package why

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
)

// Absent explains an id that is in neither the queue nor the history. Size is how many jobs its cluster was submitted with, or 0.
func Absent(id job.ID, latestCluster, size int64) Explanation {
	subject := fmt.Sprintf("There is no job %v", id)
	if id.Proc == job.AllProcs {
		subject = fmt.Sprintf("There is no cluster %v", id)
	}
	reason := "neither the queue nor the history has it"
	switch {
	case latestCluster == 0:
		reason = "nothing has been submitted to this schedd"
	case int64(id.Cluster) > latestCluster:
		reason = fmt.Sprintf("the latest cluster of this schedd is %d", latestCluster)
	case size > 0 && int64(id.Proc) >= size:
		reason = fmt.Sprintf("cluster %d was submitted with %s, numbered from 0", id.Cluster, phrase.Count(size, "job"))
	}
	return Explanation{Cause: "no such job", Summary: subject + ": " + reason + "."}
}

// notMade explains a job that its factory has yet to bring into the queue.
func (in *inquiry) notMade() *Explanation {
	if !in.Standing.GetLatent() {
		return nil
	}
	const unmade = "is not in the queue yet: "
	cluster := fmt.Sprint(in.ID.Cluster)
	lift := func(attribute string) []string {
		return in.tool("qedit", cluster, attribute, fmt.Sprint(in.has.Int("TotalSubmitProcs")))
	}
	limit, idle := in.has.Int("JobMaterializeLimit"), in.has.Int("JobsIdle")+in.has.Int("JobsHeld")
	var e *Explanation
	switch mostIdle, limited := in.has.Value("JobMaterializeMaxIdle").AsInt(); {
	case in.has.Int("JobMaterializePaused") != 0:
		e = in.say("factory paused", unmade+"its cluster was held, and gets no more jobs meanwhile").
			fix("To release the cluster", in.tool("release", cluster))
	case limit > 0 && in.has.Int("JobsPresent") >= limit:
		e = in.say("max_materialize", unmade+"its cluster has %s there, and max_materialize is %d", phrase.Count(in.has.Int("JobsPresent"), "job"), limit).
			fix("To let them all in", lift("JobMaterializeLimit"))
		if in.has.Int("JobsPresent") > idle+in.has.Int("JobsRunning") && in.Job.Get("LeaveJobInQueue") != nil {
			e.add("A job that has completed counts for as long as it stays in the queue, as one does with -spool or leave_in_queue")
		}
	case limited && idle >= mostIdle:
		e = in.say("max_idle", unmade+"its cluster has %s idle or held, and max_idle is %d", phrase.Count(idle, "job"), mostIdle).
			fix("To let them all in", lift("JobMaterializeMaxIdle"))
	default:
		e = in.say("being made", unmade+"its cluster's jobs are being brought in, in order")
	}
	return e.add("So far %d of the cluster's %d jobs have been made; %d are idle, %d running and %d held", in.has.Int("JobMaterializeNextProcId"),
		in.has.Int("TotalSubmitProcs"), in.has.Int("JobsIdle"), in.has.Int("JobsRunning"), in.has.Int("JobsHeld"))
}
