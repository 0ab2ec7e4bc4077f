package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

type fixture struct {
	*Store
	t    *testing.T
	path string
}

var now = time.Unix(1_800_000_000, 0)

func open(t *testing.T) *fixture {
	f := &fixture{t: t, path: filepath.Join(t.TempDir(), "queue.db")}
	f.reopen()
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// reopen does what a new schedd does, and returns the queue.
func (f *fixture) reopen() (records []queue.Record, lastCluster int) {
	if f.Store != nil {
		f.must(f.Close())
	}
	var err error
	f.Store, err = Open(f.path)
	f.must(err)
	lastCluster, err = f.Load(func(r queue.Record) { records = append(records, r) })
	f.must(err)
	return records, lastCluster
}

// submit returns the batch that queues a cluster.
func (f *fixture) submit(id, jobs int) *Batch {
	cluster, err := queue.RestoreCluster(job.Packed(fmt.Sprintf("ClusterId = %d\nOwner = \"ann\"\n", id)), "schedd")
	f.must(err)
	batch := &Batch{Clusters: []Cluster{{Cluster: cluster, Schedd: "schedd", Submit: fmt.Sprint("key ", id), Jobs: jobs}}}
	for proc := range jobs {
		own := job.Packed(fmt.Sprintf("Args = \"a\xf1o %d\"\n", proc)) // not UTF-8
		batch.Staged = append(batch.Staged, queue.RestoreJob(cluster, proc, job.Idle, now.Unix(), own))
	}
	return batch
}

func (f *fixture) outbox() (entries []string) {
	f.must(f.Undelivered(func(entry logwriter.Entry, mark *wire.LogMark) {
		events, err := f.Events(entry.ID)
		f.must(err)
		entries = append(entries, fmt.Sprintf("%s to %s after %x:%d", events, entry.Path, mark.File, mark.Offset))
	}))
	return entries
}

func describe(r queue.Record) string {
	return fmt.Sprintf("%v %s %v %v %q %+v", r.Job.ID(), r.Job.Cluster.Owner, r.Job.Status, r.Job.Entered, r.Job.Own, r.Run)
}

func TestTheQueueComesBackAsItWasSaved(t *testing.T) {
	f := open(t)
	batch := f.submit(7, 2*rowsAtOnce+3)
	f.must(f.Commit(now, batch))
	var want []string
	var next Batch
	for i, j := range batch.Staged {
		record := queue.Record{Job: j}
		switch {
		case i < 8:
			record.Job = queue.RestoreJob(j.Cluster, i, job.Status(1+i%7), now.Unix()+int64(i), "Edited = true\n")
			record.Run = queue.Run{Worker: "far", Started: i&1 != 0, Disconnected: i&2 != 0, Logged: i&4 != 0}
			next.Saved = append(next.Saved, record)
		case i%5 < 2: // runs of neighbours, with gaps
			next.Archived = append(next.Archived, j)
			continue
		}
		want = append(want, describe(record))
	}
	f.must(f.Commit(now, &next))

	records, lastCluster := f.reopen()
	var got []string
	for _, record := range records {
		got = append(got, describe(record))
	}
	if !slices.Equal(got, want) || lastCluster != 7 {
		t.Errorf("up to cluster %d:\n%s\nwant\n%s", lastCluster, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestASubmitWithoutItsClusterLeavesNothing(t *testing.T) {
	f := open(t)
	f.must(f.Commit(now, f.submit(1, 2)))
	for _, id := range []int{2, 3} {
		staged := f.submit(id, 5)
		staged.Clusters, staged.Outbox = nil, []logwriter.Entry{{ID: int64(id), Cluster: id, Events: []byte("submitted")}}
		f.must(f.Commit(now, staged))
	}
	f.must(f.Commit(now, &Batch{Abandoned: []int{2}})) // and the schedd dies before it can abandon 3
	if records, last := f.reopen(); len(records) != 2 || last != 1 || f.outbox() != nil {
		t.Errorf("%d jobs up to cluster %d, and events %q", len(records), last, f.outbox())
	}
	for key, want := range map[string]int{"key 1": 1, "key 3": 0} {
		if clusters, err := f.Submitted(key); len(clusters) != want || err != nil {
			t.Errorf("%s submitted %v, %v", key, clusters, err)
		}
	}
	f.must(f.Commit(now, f.submit(3, 5)))
}

func TestACommitThatFailsChangesNothing(t *testing.T) {
	f := open(t)
	first, second := f.submit(1, 1), f.submit(2, 3)
	f.must(f.Commit(now, first))
	if f.Commit(now, &Batch{Staged: second.Staged, Archived: first.Staged, Clusters: first.Clusters}) == nil {
		t.Fatal("one cluster was committed twice")
	}
	f.must(f.Commit(now, second))
	if records, _ := f.reopen(); len(records) != 4 {
		t.Errorf("%d jobs, want 4", len(records))
	}
}

func TestHistoryKeepsTheOrderOfLeavingAcrossPages(t *testing.T) {
	f := open(t)
	big, small := f.submit(1, 2*pageRows-2), f.submit(2, 2)
	left := slices.Concat(small.Staged[1:], big.Staged, small.Staged[:1])
	for _, batch := range []*Batch{big, small, {Archived: left}} {
		f.must(f.Commit(now, batch))
	}
	for _, ids := range [][]job.ID{nil, {{Cluster: 1, Proc: job.AllProcs}}, {{Cluster: 2, Proc: job.AllProcs}, {Cluster: 2}, {Cluster: 1, Proc: 5}}, {{Cluster: 9}}} {
		var want []job.ID
		for _, j := range left {
			if ids == nil || slices.ContainsFunc(ids, func(id job.ID) bool { return id == j.ID() || id == job.ID{Cluster: j.Cluster.ID, Proc: job.AllProcs} }) {
				want = append(want, j.ID())
			}
		}
		for _, forwards := range []bool{true, false} {
			var got []job.ID
			for j, err := range f.History(t.Context(), Search{IDs: ids, Forwards: forwards}) {
				f.must(err)
				got = append(got, j.ID())
			}
			if !slices.Equal(got, want) {
				t.Errorf("history of %v, forwards %v: %v", ids, forwards, got)
			}
			slices.Reverse(want)
		}
	}
}

func TestAMarkIsKeptWhileItsLogHasEventsWaiting(t *testing.T) {
	f := open(t)
	entry := func(id int64, path string) logwriter.Entry {
		return logwriter.Entry{Log: logwriter.Log{Owner: "ann", Path: path}, ID: id, Queued: now, Events: fmt.Append(nil, id)}
	}
	mark := &wire.LogMark{File: 1 << 63, Offset: 40}
	busy, done := entry(1, "busy"), entry(2, "done")
	f.must(f.Commit(now, &Batch{Outbox: []logwriter.Entry{busy, done, entry(3, "busy")}}))
	f.must(f.Commit(now, &Batch{Delivered: []logwriter.Delivery{{Log: busy.Log, Entries: []int64{1}, Mark: mark}, {Log: done.Log, Entries: []int64{2}, Mark: mark}}}))
	f.must(f.ForgetMarks(now.Add(time.Hour)))
	f.must(f.Commit(now, &Batch{Outbox: []logwriter.Entry{entry(4, "done")}}))
	f.reopen()
	if got := f.outbox(); !slices.Equal(got, []string{"3 to busy after 8000000000000000:40", "4 to done after 0:0"}) {
		t.Errorf("the outbox is %q", got)
	}
}
