package why

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
)

func (in *inquiry) isGrid() bool { return in.has.Int("JobUniverse") == grid.Universe }

// remoteID is what the job's resource calls it, or "".
func (in *inquiry) remoteID() string { return in.has.Text("GridRunId") }

// leavingGrid is a job whose run the resource has yet to cancel.
func (in *inquiry) leavingGrid() *Explanation {
	if !in.isGrid() || !in.Standing.GetRun().GetStopping() || in.status == job.Held {
		return nil
	}
	e := in.say("being cancelled", "waits for %s to cancel its run", in.has.Text("GridRunResource"))
	if reason := in.has.Text("GridWaitReason"); reason != "" && in.has.Text("GridRunOutcome") != "" {
		e.add("What is left of it there cannot be cleared: %s", reason)
	} else if reason != "" {
		e.add("The latest word from there: %s", reason)
	}
	in.noteOutage(e)
	if in.status == job.Removed {
		e.add("It was removed: %s", in.has.Text("RemoveReason"))
		e.fix("To take it out of the queue anyway, which may leave it running there", in.command("rm", "-forcex"))
	}
	return e
}

func (in *inquiry) noteOutage(e *Explanation) {
	if trouble := in.has.Text("GridResourceUnavailableReason"); trouble != "" {
		e.add("The resource has been out of reach since %s: %s", in.when(in.time("GridResourceUnavailableTime")), trouble)
	}
}

func (in *inquiry) onGrid() *Explanation {
	if !in.isGrid() || in.status != job.Idle && in.status != job.Running {
		return nil
	}
	resource, reason := in.has.Text("GridResource"), in.has.Text("GridWaitReason")
	switch trouble := in.has.Text("GridResourceUnavailableReason"); {
	case in.has.Text("GridRunKey") == "":
		return in.awaitsGrid(resource)
	case trouble != "":
		return in.say("grid resource down", "waits for %s, which has been out of reach since %s: %s", resource, in.when(in.time("GridResourceUnavailableTime")), trouble).
			fix("Bring the resource back. It is asked again and again, and the job then goes on by itself")
	case in.has.Text("GridRunOutcome") != "" && reason != "":
		return in.say("grid run not cleared", "has ended at %s, and waits until what is left of it there can be cleared: %s", resource, reason).
			fix("Mend that, as with a new token for that pool. It is tried again and again, and the job then goes on by itself")
	case in.status == job.Running:
		e := in.say("running", "has been running at %s, as job %s, since %s", resource, in.remoteID(), in.when(in.time("JobCurrentStartDate")))
		if host := in.has.Text("GridRemoteHost"); host != "" {
			e.add("It is on %s", host)
		}
		if reason != "" {
			e.add("The latest word is that %s", reason)
		}
		return e
	case in.remoteID() == "" && reason != "":
		return in.say("grid submit failed", "has not been accepted by %s yet: %s", resource, reason).fix("It is submitted again by itself")
	case in.remoteID() == "":
		return in.say("being submitted", "is being submitted to %s, which has not answered yet", resource).
			add("If that is out of reach, this try has to fail before the cause is known").
			add("Its input files are copied first, and GRIDMANAGER_MAX_PENDING_REQUESTS bounds how many jobs are at a time")
	case grid.Resource(in.has.Text("GridRunResource")).Type() == grid.Condor:
		return in.inOtherPool(reason)
	case reason == "":
		return in.say("queued on the grid", "waits at %s, as job %s", resource, in.remoteID())
	}
	e := in.say("queued on the grid", "waits at %s, as job %s, for the reason %s", resource, in.remoteID(), reason)
	if meaning := slurmReason(reason); meaning != "" && in.has.Text("GridRunResource") == string(grid.Slurm) {
		e.add("%s", meaning).fix("To see it as Slurm does", []string{"scontrol", "show", "job", in.remoteID()})
	}
	return e
}

// inOtherPool is a job that is idle in the queue of another pool, which alone knows its machines.
func (in *inquiry) inOtherPool(reason string) *Explanation {
	resource := grid.Resource(in.has.Text("GridRunResource"))
	e := in.say("queued on the grid", "waits at %s, as job %s, where no machine has taken it yet", resource, in.remoteID())
	if reason != "" {
		e.add("The latest word is that %s", reason)
	}
	return e.fix("To have that pool say why", []string{"kuntur", "why", "--pool", resource.Pool(), "--name", resource.Name(), in.remoteID()})
}

// awaitsGrid is a job that has no run yet.
func (in *inquiry) awaitsGrid(resource string) *Explanation {
	limit, known := in.has.Value("GridJobLimit").AsInt()
	switch {
	case in.has.Int("JobCoolDownExpiration") > in.Now.Unix() || in.Standing.GetScheddStopping():
		return nil
	case !known:
		return in.say("grid throttle", "has not been submitted to %s yet", resource)
	}
	return in.say("grid throttle", "waits for its turn at %s, where its user may have %d jobs at once", resource, limit).
		fix("It goes when one of those ends. To allow more, raise GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE and run `kuntur reconfig`")
}

func slurmReason(reason string) string {
	const change = ". An edit reaches Slurm only after a hold and a release"
	switch {
	case reason == "Resources":
		return "Slurm has no node free for it yet"
	case reason == "Priority":
		return "Other jobs are ahead of it in Slurm's queue"
	case reason == "PartitionTimeLimit":
		return "Its batch_runtime is more than its partition allows" + change
	case reason == "PartitionConfig", reason == "PartitionNodeLimit", reason == "BadConstraints":
		return "No node of its partition can give what it asks for" + change
	case reason == "PartitionDown", reason == "PartitionInactive", strings.HasPrefix(reason, "ReqNodeNotAvail"):
		return "Its partition, or the nodes that it needs, are out of service"
	case strings.HasPrefix(reason, "JobHeld"):
		return "It was held in Slurm, where `scontrol release` lets it go on"
	case strings.HasPrefix(reason, "QOS"), strings.HasPrefix(reason, "Assoc"):
		return "A limit of its account or quality of service in Slurm keeps it waiting"
	}
	return "The manual of squeue explains that reason"
}

// fromGrid advises on the holds whose usual remedies are for a slot. In another pool a job has one, unless it is sent further.
func (h *hold) fromGrid() bool {
	if !h.isGrid() || grid.Resource(h.has.Text("GridResource")).Type() == grid.Condor && h.Job.Get("Remote_GridResource") == nil {
		return false
	}
	switch limit, memory := h.has.Int("BatchRuntime"), h.has.Int("RequestMemory"); {
	case h.code == job.HoldExecuteDuration && limit > 0:
		h.fix("To give it twice the time and run it again", h.edit("BatchRuntime", 2*max(limit, 60)))
	case h.code == job.HoldOutOfResources && memory > 0:
		h.fix("To give it twice the memory and run it again", h.edit("RequestMemory", 2*memory))
	case h.code == job.HoldExecuteDuration, h.code == job.HoldOutOfResources:
		h.fix("It had Slurm's default limits. Once `kuntur qedit` has given it a BatchRuntime, in seconds, or a RequestMemory")
	default:
		return false
	}
	return true
}
