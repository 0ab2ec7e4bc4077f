package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

func (f *fixture) count(table string) (rows int) {
	f.must(f.db.QueryRow("SELECT count(*) FROM " + table).Scan(&rows))
	return rows
}

func (f *fixture) found(search Search) (ids []job.ID) {
	for j, err := range f.History(f.t.Context(), search) {
		f.must(err)
		ids = append(ids, j.ID())
	}
	return ids
}

func TestNothingIsLostAtAnyPointOfASweep(t *testing.T) {
	const jobs = 600
	f, random := open(t), rand.New(rand.NewPCG(1, 2))
	submit := f.submit(1, jobs)
	f.must(f.Commit(now, submit))
	queued, left := map[int]queue.Record{}, []job.ID{}
	for proc, j := range submit.Staged {
		queued[proc] = queue.Record{Job: j}
	}
	var interrupted [3]int // in each stage
	for commit := 0; len(queued) > jobs/4; commit++ {
		var batch Batch
		for _, proc := range random.Perm(jobs)[:4] {
			if record, ok := queued[proc]; ok && random.IntN(4) == 0 {
				batch.Archived, left = append(batch.Archived, record.Job), append(left, record.Job.ID())
				delete(queued, proc)
			} else if ok {
				own := job.Packed(fmt.Sprintf("Commit = %d\nFill = %q\n", commit, strings.Repeat("x", 2000)))
				queued[proc] = queue.Record{Job: queue.RestoreJob(record.Job.Cluster, proc, job.Running, now.Unix(), own), Run: queue.Run{Worker: fmt.Sprint(commit)}}
				batch.Saved = append(batch.Saved, queued[proc])
			}
		}
		f.must(f.Commit(now, &batch))
		sweep := f.journal.sweep
		stage := slices.IndexFunc([]int{len(sweep.changed), len(sweep.departed), sweep.rows}, func(left int) bool { return left > 0 })
		if stage < 0 || interrupted[stage] > commit/300 {
			continue
		}
		interrupted[stage]++
		records, _ := f.reopen()
		if !slices.EqualFunc(records, slices.Sorted(maps.Keys(queued)), func(r queue.Record, proc int) bool { return describe(r) == describe(queued[proc]) }) {
			t.Fatalf("the queue differs after commit %d", commit)
		}
		for _, search := range []Search{{IDs: []job.ID{{Cluster: 1, Proc: job.AllProcs}}, Forwards: true}, {Owners: []string{"key"}, Forwards: true}} {
			if got := f.found(search); !slices.Equal(got, left) {
				t.Fatalf("after commit %d, %+v finds %v, want %v", commit, search, got, left)
			}
		}
	}
	if interrupted[0] == 0 || interrupted[2] == 0 || f.count("history_by_id") < len(left)/2 || f.count("jobs") > jobs/2 || f.count("journal") > 600 {
		t.Errorf("sweeps were interrupted %v times, indexed %d jobs of %d, and left %d rows of jobs and %d of the journal",
			interrupted, f.count("history_by_id"), len(left), f.count("jobs"), f.count("journal"))
	}
}

func TestTheWriteAheadLogShrinksOnceALongReaderHasGone(t *testing.T) {
	f := open(t)
	f.must(f.Commit(now, f.submit(1, 2)))
	last := int64(0)
	write := func(commits int) int64 {
		for range commits {
			last++
			f.must(f.Commit(now.Add(time.Duration(last)*time.Second), &Batch{Outbox: []logwriter.Entry{{ID: last, Events: make([]byte, walBytes/2)}}}))
		}
		info, err := os.Stat(f.wal.path)
		f.must(err)
		return info.Size()
	}
	reader, err := f.db.Query("SELECT id FROM jobs")
	f.must(err)
	if size := write(10); size <= longestWAL || f.wal.stuckAt == 0 {
		t.Errorf("beside a reader the log has %d bytes, and was last found stuck at %d", size, f.wal.stuckAt)
	}
	f.must(reader.Close())
	if size := write(3); size > longestWAL {
		t.Errorf("the log still has %d bytes", size)
	}
}
