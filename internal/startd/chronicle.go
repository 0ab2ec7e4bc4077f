package startd

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/rotation"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A chronicle is the file of the runs that have ended on this machine. With no path, there is none.
type chronicle struct {
	path           string
	maxSize, keep  int64
	daily, monthly bool
}

func (k *knobs) chronicle() chronicle {
	c := chronicle{path: k.absolutePath("STARTD_HISTORY"), keep: min(max(config.Read(k, k.Int, "MAX_HISTORY_ROTATIONS"), 0), 1<<20)}
	if c.path == "" || !config.Read(k, k.Bool, "ENABLE_HISTORY_ROTATION") {
		return c
	}
	size, _, err := k.LogLimit("MAX_HISTORY_LOG")
	c.maxSize = size
	k.Note(err)
	c.daily, c.monthly = config.Read(k, k.Bool, "ROTATE_HISTORY_DAILY"), config.Read(k, k.Bool, "ROTATE_HISTORY_MONTHLY")
	return c
}

func (c chronicle) keeping(now time.Time) *wire.SiteLog {
	keeping := &wire.SiteLog{History: true, Settled: true, NoSync: true, MaxSize: c.maxSize, Keep: int32(c.keep)}
	switch year, month, day := now.Date(); {
	case c.daily:
		keeping.StaleBefore = time.Date(year, month, day, 0, 0, 0, 0, now.Location()).Unix()
	case c.monthly:
		keeping.StaleBefore = time.Date(year, month, 1, 0, 0, 0, 0, now.Location()).Unix()
	}
	return keeping
}

// record adds a run to the chronicle before its result is reported. If the file hangs, the record is given up.
func (r *run) record(c chronicle, began time.Time, finished *wire.Finished) {
	const patience = 2 * time.Second
	s, now := r.link.startd, time.Now()
	ended := endedRun{r.latest.Load(), began, now, finished}
	if c.path == "" {
		s.recent.add(ended)
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	var err error
	select {
	case s.recording <- struct{}{}:
		request := &wire.AppendLog{Path: c.path, Events: ended.record(), Site: c.keeping(now)}
		err = s.chore(ctx, s.env.Self, &wire.Task{Task: &wire.Task_AppendLog{AppendLog: request}})
		<-s.recording
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.env.Logger.Warn("a run is missing from STARTD_HISTORY", "job", job.FromKey(r.ID.Job), "why", err)
	}
}

// An endedRun is what a record is made from.
type endedRun struct {
	job          *classad.Ad
	began, ended time.Time
	finished     *wire.Finished
}

// recentRuns stands in for a chronicle that is not kept. It costs a run nothing, since no record is made until someone asks.
type recentRuns struct {
	mu    sync.Mutex
	runs  [100]endedRun
	count int
}

func (rr *recentRuns) add(run endedRun) {
	rr.mu.Lock()
	defer rr.mu.Unlock()
	rr.runs[rr.count%len(rr.runs)] = run
	rr.count++
}

// tellHistory answers [wire.VerbHistory].
func (s *startd) tellHistory(context.Context, *wire.Command) (*wire.Answer, error) {
	const longest = 2 << 20
	if path := s.tuned().chronicle.path; path != "" {
		earlier, _ := rotation.Dated(path) // fetching them would tell of an error
		if _, err := os.Stat(path); os.IsNotExist(err) && len(earlier) == 0 {
			return &wire.Answer{}, nil // no run has ended yet
		}
		return &wire.Answer{Notes: []string{"STARTD_HISTORY"}}, nil
	}
	s.recent.mu.Lock()
	runs, count := s.recent.runs, s.recent.count
	s.recent.mu.Unlock()
	var records [][]byte
	for i, room := count-1, longest; i >= max(count-len(runs), 0); i-- {
		if record := runs[i%len(runs)].record(); len(record) <= room {
			records, room = append(records, record), room-len(record)
		}
	}
	slices.Reverse(records)
	return &wire.Answer{Result: bytes.Join(records, nil)}, nil
}

// record returns the job's ad as the run left it, and the banner of a history file, but for the offset.
func (e endedRun) record() (text []byte) {
	began, ended, finished := e.began, e.ended, e.finished
	ad, usage, status := e.job.Child(), finished.Usage, job.Idle
	for name, amount := range map[string]int64{"ResidentSetSize": usage.PeakMemoryKb, "MemoryUsage": (usage.PeakMemoryKb + 1023) / 1024, "DiskUsage": usage.DiskKb} {
		if amount > 0 {
			ad.SetValue(name, classad.Int(amount))
		}
	}
	ad.SetValue("RemoteUserCpu", classad.Real(float64(usage.UserMicros/1e6)))
	ad.SetValue("RemoteSysCpu", classad.Real(float64(usage.SystemMicros/1e6)))
	ad.SetValue("RemoteWallClockTime", classad.Real(float64(ended.Unix()-began.Unix())))
	ad.SetValue("JobDuration", classad.Real(ended.Sub(began).Seconds()))
	ad.SetValue("CompletionDate", classad.Int(ended.Unix()))
	ad.Delete("ExitCode")
	ad.Delete("ExitSignal")
	if exit := finished.Exit; exit != nil {
		ad.SetValue("ExitBySignal", classad.Bool(exit.BySignal))
		ad.SetValue(map[bool]string{false: "ExitCode", true: "ExitSignal"}[exit.BySignal], classad.Int(int64(exit.Code)))
	}
	if reason := cmp.Or(finished.Failure.GetReason(), finished.Interruption); reason != "" {
		ad.SetValue("VacateReason", classad.String(reason))
	}
	if finished.Failure != nil {
		status = job.Held
	} else if finished.Exit != nil && !finished.Stopped {
		status = job.Completed
	}
	ad.SetValue("JobStatus", classad.Int(int64(status)))
	oneLine := strings.NewReplacer("\n", " ", "\r", " ", "\x00", " ") // the old syntax has no way to write these, and one could forge a record
	for name, expr := range ad.All() {
		text = fmt.Appendf(text, "%s = %s\n", name, oneLine.Replace(expr.OldString()))
	}
	has := job.Of(ad)
	return fmt.Appendf(text, "*** Offset =  ClusterId = %d ProcId = %d Owner = %s CompletionDate = %d\n",
		has.ID().Cluster, has.ID().Proc, oneLine.Replace(classad.String(has.Text("Owner")).OldString()), ended.Unix())
}
