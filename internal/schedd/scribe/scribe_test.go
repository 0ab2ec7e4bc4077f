package scribe

import (
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

var now = time.Date(2026, 3, 5, 10, 0, 0, 0, time.UTC)

func removed(t testing.TB, count int, own job.Packed) (jobs []*queue.Job, events []queue.Event) {
	cluster, err := queue.RestoreCluster("ClusterId = 7\nOwner = \"ann\"\nQDate = 5\nnote = 1\n", "here")
	if err != nil {
		t.Fatal(err)
	}
	for proc := range count {
		j := queue.RestoreJob(cluster, proc, job.Removed, 9, own)
		jobs, events = append(jobs, j), append(events, queue.Event{Job: j, Event: eventlog.Event{Cluster: 7, Proc: proc, Time: now, Body: eventlog.Aborted{}}})
	}
	return jobs, events
}

func TestAHistoryRecordCannotBeForged(t *testing.T) {
	jobs, _ := removed(t, 1, `Note = "a\n*** Offset = 0"`+"\n")
	const want = `ClusterId = 7
EnteredCurrentStatus = 9
GlobalJobId = "here#7.0#5"
JobStatus = 3
Note = "a *** Offset = 0"
Owner = "ann"
ProcId = 0
QDate = 5
*** Offset =  ClusterId = 7 ProcId = 0 Owner = "ann" CompletionDate = -1
`
	if got := (&Scribe{history: file{path: "/history"}}).Render(now, nil, jobs); len(got) != 1 || string(got[0].Events) != want {
		t.Errorf("got %+v", got)
	}
}

func TestWhatNobodyAsksForIsNotWritten(t *testing.T) {
	jobs, events := removed(t, 3, "JobNotification = 0\n")
	if got := new(Scribe).Render(now, events, jobs); got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestEntriesAreSmallForASmallLogAndOneForEachMail(t *testing.T) {
	_, events := removed(t, 100, "JobNotification = 1\n")
	s, counts := &Scribe{events: file{path: "/events", maxSize: 4000}}, map[string]int{}
	for _, entry := range s.Render(now, events, nil) {
		if counts[entry.Owner]++; entry.Owner == logwriter.Mail && strings.Count(string(entry.Events), "[Condor]") != 1 || entry.Size > 600 {
			t.Errorf("an entry is %q", entry.Events)
		}
	}
	if counts[logwriter.Mail] != 100 || counts[logwriter.EventLog] != 12 {
		t.Errorf("got %v", counts)
	}
}

func TestWhenTheHistoryIsStale(t *testing.T) {
	for want, s := range map[string]*Scribe{"2026-03-05": {daily: true, monthly: true}, "2026-03-01": {monthly: true}, "1970-01-01": {}} {
		if got := time.Unix(s.Keeping(logwriter.History, now).StaleBefore, 0).UTC().Format(time.DateTime); got != want+" 00:00:00" {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkUnlogged1000(b *testing.B) {
	jobs, events := removed(b, 1000, "RemoveReason = \"via condor_rm (by user ann)\"\nLastJobStatus = 1\n")
	for b.Loop() {
		new(Scribe).Render(now, events, jobs)
	}
}
