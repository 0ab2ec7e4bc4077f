package condor

import (
	"fmt"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/standin"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// runAttribute ties a remote job to its run, since a queue that is made anew gives out the same ids again.
	runAttribute = "SubmitterRunKey"
	// keptFor is how long the other pool keeps outputs that nobody fetches.
	keptFor = 10 * 24 * time.Hour
)

func cutPrefixFold(name, prefix string) (rest string, ok bool) {
	if len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
		return name[len(prefix):], true
	}
	return name, false
}

// travels reports whether the remote job has an attribute of the local one's.
func travels(name string) bool {
	for _, prefix := range []string{"Remote_", "Grid", "LastGrid", "NumGrid", "SUBMIT_", "StageIn", "StageOut", "Spooled", "CopyToSpool", "JobStatus"} {
		if _, ok := cutPrefixFold(name+" ", prefix); ok {
			return false
		}
	}
	switch strings.ToLower(name) {
	case "routedby": // or two pools that route to each other would pass a job back and forth
		return true
	case "imagesize", "diskusage": // which its requests may depend on
		return true
	}
	return !standin.Withheld(name) && !standin.Mirrored(name)
}

// remoteAd returns the job for the other pool, with the paths of this machine.
func remoteAd(run backend.Run) *classad.Ad {
	ad, has := classad.NewAd(), job.Of(run.Ad)
	for name, expr := range run.Ad.All() {
		if travels(name) {
			ad.Set(name, expr)
		}
	}
	if program := transfer.SpooledExecutable(has); program != "" {
		ad.SetValue("Cmd", classad.String(program))
	}
	ad.SetValue("JobUniverse", classad.Int(job.Vanilla))
	for name, expr := range run.Ad.All() {
		if name, ok := cutPrefixFold(name, "Remote_"); ok && job.IsName(name) {
			ad.Set(name, expr)
		}
	}
	ad.SetValue(runAttribute, classad.String(run.Key))
	ad.SetValue("SubmitterGlobalJobId", has.Value("GlobalJobId"))
	ad.Set("LeaveJobInQueue", classad.MustParse(fmt.Sprintf("JobStatus == 4 && time() - CompletionDate < %d", int(keptFor.Seconds()))))
	return ad
}

// sighted is all that [sighting] reads.
var sighted = strings.Fields(runAttribute + ` ClusterId ProcId JobStatus NumJobStarts JobCurrentStartDate RemoteHost LastRemoteHost CompletionDate
	ExitBySignal ExitCode ExitSignal HoldReason HoldReasonCode HoldReasonSubCode RemoveReason VacateReason
	RemoteUserCpu RemoteSysCpu ResidentSetSize DiskUsage BytesSent BytesRecvd`)

// sighting says how a run stands, given its remote job and whether that has left the queue.
func (b *Backend) sighting(has job.Attributes, left bool) backend.Sighting {
	seen := backend.Sighting{Phase: backend.Over, ID: has.ID().String(), Host: has.Text("RemoteHost")}
	if has.Int("NumJobStarts") > 0 {
		seen.Started = time.Unix(has.Int("JobCurrentStartDate"), 0)
	}
	fail := func(code, subcode int64, format string, args ...any) {
		reason := fmt.Sprintf("Job %s at %s ", seen.ID, b.target.Schedd) + fmt.Sprintf(format, args...)
		seen.End = &wire.Finished{Usage: usageOf(has), Failure: &wire.Failure{Code: int32(code), Subcode: int32(subcode), Reason: reason}}
	}
	switch status := job.Status(has.Int("JobStatus")); {
	case status == job.Completed && left:
		fail(int64(job.HoldOutputTransfer), 0, "completed, and left the queue there before its outputs were fetched; release the job to run it again")
	case status == job.Completed:
		exit := &wire.Exit{BySignal: has.Bool("ExitBySignal", false), Code: int32(has.Int("ExitCode")), UnixTime: has.Int("CompletionDate")}
		if exit.BySignal {
			exit.Code = int32(has.Int("ExitSignal"))
		}
		seen.Host, seen.End = has.Text("LastRemoteHost"), &wire.Finished{Exit: exit, Usage: usageOf(has)}
	case status == job.Held:
		fail(has.Int("HoldReasonCode"), has.Int("HoldReasonSubCode"), "was held: %s", has.Text("HoldReason"))
	case status == job.Removed && left:
		fail(int64(job.HoldUnspecified), 0, "was removed there: %s", has.Text("RemoveReason"))
	case status == job.Removed:
		seen.Phase, seen.Reason = backend.Waiting, "it is being removed there"
	case status.Active() && !seen.Started.IsZero():
		seen.Phase = backend.Running
	default:
		seen.Phase, seen.Started = backend.Waiting, time.Time{}
		if has.Text("VacateReason") != "" {
			seen.Reason = "it was evicted, and waits for another machine: " + has.Text("VacateReason")
		}
	}
	return seen
}

func usageOf(has job.Attributes) *wire.Usage {
	return &wire.Usage{
		UserMicros: int64(has.Real("RemoteUserCpu") * 1e6), SystemMicros: int64(has.Real("RemoteSysCpu") * 1e6),
		PeakMemoryKb: has.Int("ResidentSetSize"), DiskKb: has.Int("DiskUsage"), BytesIn: has.Int("BytesRecvd"), BytesOut: has.Int("BytesSent"),
	}
}
