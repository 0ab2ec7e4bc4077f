package query

import (
	"errors"
	"fmt"
	"io"
	"os/user"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// ReadEvents passes on each event in the text of a log, and returns warnings of what it skipped.
func ReadEvents(path string, text io.Reader, see func(eventlog.Raw)) (skipped source.Problems, _ error) {
	for events := eventlog.NewReader(text); ; {
		raw, err := events.Next()
		switch syntax, damaged := errors.AsType[*eventlog.SyntaxError](err); {
		case err == nil:
			see(raw)
		case damaged:
			skipped.Warn(source.Pos{File: path, Line: syntax.Line}, "skipped text that is not a whole event", "")
		case errors.Is(err, io.EOF):
			return skipped, nil
		default:
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
	}
}

// Replay reads the file as a job event log, and returns what it tells of each job, in order of first mention.
func (f File) Replay(call *cli.Call) (ads []*classad.Ad, _ error) {
	file, err := f.open(call.Stdin)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	shared, jobs := unloggedAttributes(f.Path), map[job.ID]loggedJob{}
	skipped, err := ReadEvents(f.Path, source.NewReader(file), func(raw eventlog.Raw) {
		if raw.Cluster < 0 || raw.Proc < 0 || raw.Type == eventlog.TypePostScript { // about the log, a cluster or a node
			return
		}
		id := job.ID{Cluster: raw.Cluster, Proc: raw.Proc}
		if jobs[id].Ad == nil {
			jobs[id] = loggedJob{shared.Child()}
			jobs[id].setInt("ClusterId", id.Cluster)
			jobs[id].setInt("ProcId", id.Proc)
			ads = append(ads, jobs[id].Ad)
		}
		jobs[id].apply(raw.Event())
	})
	if err != nil {
		return nil, err
	}
	if skipped != nil && ads == nil {
		return nil, fmt.Errorf("%s is not a job event log", f.Path)
	}
	if skipped != nil {
		fmt.Fprintln(call.Stderr, skipped)
	}
	return ads, nil
}

// unloggedAttributes stands in for what no event says.
func unloggedAttributes(path string) *classad.Ad {
	j := loggedJob{classad.NewAd()}
	j.setText("MyType", "Job")
	j.setText("TargetType", "Machine")
	j.setText("Cmd", "???")
	j.setText("UserLog", path)
	if me, err := user.Current(); err == nil {
		j.setText("Owner", me.Username)
	}
	j.setInt("JobStatus", int(job.Idle))
	j.setInt("ServerTime", int(time.Now().Unix()))
	for name := range strings.FieldsSeq("CompletionDate ImageSize JobPrio NumJobStarts") {
		j.setInt(name, 0)
	}
	for name := range strings.FieldsSeq("RemoteUserCpu RemoteSysCpu RemoteWallClockTime") {
		j.SetValue(name, classad.Real(0))
	}
	return j.Ad
}

type loggedJob struct{ *classad.Ad }

func (j loggedJob) apply(event eventlog.Event) {
	now := int(event.Time.Unix())
	switch body := event.Body.(type) {
	case eventlog.Submit:
		j.setInt("QDate", now)
		j.setText("SubmitHost", body.Host)
		j.enter(job.Idle, now)
	case eventlog.Execute:
		j.enter(job.Running, now)
		j.setText("RemoteHost", body.Host)
		j.setInt("JobCurrentStartDate", now)
		j.setInt("NumJobStarts", j.number("NumJobStarts")+1)
	case eventlog.ImageSize:
		j.setInt("ImageSize", int(body.ImageKB))
		if body.ResidentKB >= 0 {
			j.setInt("ResidentSetSize", int(body.ResidentKB))
		}
	case eventlog.Evicted, eventlog.ShadowException, eventlog.ReconnectFailed, eventlog.Released:
		j.enter(job.Idle, now)
	case eventlog.Suspended:
		j.setInt("JobStatus", int(job.Suspended))
	case eventlog.Unsuspended:
		j.setInt("JobStatus", int(job.Running))
	case eventlog.Held:
		j.enter(job.Held, now)
		j.setText("HoldReason", body.Reason)
		j.setInt("HoldReasonCode", body.Code)
		j.setInt("HoldReasonSubCode", body.Subcode)
	case eventlog.Aborted:
		j.enter(job.Removed, now)
		j.setText("RemoveReason", body.Reason)
	case eventlog.Terminated:
		j.enter(job.Completed, now)
		j.setInt("CompletionDate", now)
		j.SetValue("RemoteUserCpu", classad.Real(body.TotalUsage.User.Seconds()))
		j.SetValue("RemoteSysCpu", classad.Real(body.TotalUsage.System.Seconds()))
		j.SetValue("ExitBySignal", classad.Bool(body.BySignal))
		if body.BySignal {
			j.setInt("ExitSignal", body.Code)
		} else {
			j.setInt("ExitCode", body.Code)
		}
	}
}

func (j loggedJob) enter(status job.Status, now int) {
	if was := job.Status(j.number("JobStatus")); was == job.Running || was == job.Suspended {
		ran := now - j.number("JobCurrentStartDate")
		j.SetValue("RemoteWallClockTime", classad.Real(float64(j.number("RemoteWallClockTime")+ran)))
	}
	for name := range strings.FieldsSeq("RemoteHost HoldReason HoldReasonCode HoldReasonSubCode") {
		if expr := j.Get(name); expr != nil {
			j.Set("Last"+name, expr)
			j.Delete(name)
		}
	}
	j.Set("LastJobStatus", j.Get("JobStatus"))
	j.setInt("JobStatus", int(status))
	j.setInt("EnteredCurrentStatus", now)
}

func (j loggedJob) number(name string) int {
	n, _ := j.Eval(name).AsInt()
	return int(n)
}

func (j loggedJob) setInt(name string, n int) { j.SetValue(name, classad.Int(int64(n))) }
func (j loggedJob) setText(name, text string) { j.SetValue(name, classad.String(text)) }
