package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// A Batch is all that one commit writes. It may be tried again after a failure.
type Batch struct {
	Staged    []*queue.Job // of submits that have yet to commit
	Latent    []*queue.Job // likewise, of factories
	Factories []queue.Factory
	Clusters  []Cluster
	Abandoned []int // clusters of submits that never will
	Saved     []queue.Record
	Archived  []*queue.Job
	Outbox    []logwriter.Entry
	Delivered []logwriter.Delivery
	Runs      int // that the queue has, which sets the pace of sweeps
}

// A Cluster is a cluster whose jobs have been staged.
type Cluster struct {
	*queue.Cluster
	Schedd, Submit string
	Jobs           int
}

// Size returns how many rows the batch touches, roughly.
func (b *Batch) Size() int {
	return len(b.Staged) + len(b.Latent) + len(b.Factories) + len(b.Clusters) + len(b.Abandoned) + len(b.Saved) + len(b.Archived) + len(b.Outbox) + len(b.Delivered)
}

// Commit makes a batch durable, or changes nothing.
func (s *Store) Commit(now time.Time, batch *Batch) error {
	t := transaction{store: s}
	t.exec("BEGIN IMMEDIATE")
	t.execRows(insertJobs, "(?,?,?)", jobRows(batch.Staged))
	t.writeHistory(s.lastHistory, batch.Archived)
	journaled := t.writeJournal(&s.journal, changesOf(batch, s.lastHistory))
	t.writeFactories(batch)
	t.writeEvents(now, batch)
	for _, c := range batch.Clusters {
		t.exec("INSERT INTO clusters VALUES (?, ?, ?, ?, ?)", c.ID, c.Schedd, c.Submit, c.Jobs, string(c.Packed()))
	}
	for _, id := range batch.Abandoned {
		t.exec("DELETE FROM jobs WHERE id >= ? AND id < ?", firstKey(id), firstKey(id+1))
		t.exec("DELETE FROM outbox WHERE cluster = ?", id)
	}
	t.exec("COMMIT")
	if t.err != nil {
		_ = s.exec("ROLLBACK") // it fails only if SQLite has rolled back by itself
		return fmt.Errorf("write to the queue: %w", t.err)
	}
	journaled()
	s.lastHistory += int64(len(batch.Archived))
	s.journal.beginSweepIfDue(batch.Runs)
	s.boundWAL(now)
	return nil
}

func firstKey(cluster int) int64 { return job.ID{Cluster: cluster}.Key() }

// A transaction skips every statement after the first that fails.
type transaction struct {
	store *Store
	err   error
}

func (t *transaction) exec(query string, args ...any) {
	if t.err == nil {
		t.err = t.store.exec(query, args...)
	}
}

// rowsAtOnce is how many rows share a statement, which costs about as much as several rows do.
const rowsAtOnce = 16

// execRows runs a statement, in which "%s" stands for a list of copies of row, over the values of many rows.
func (t *transaction) execRows(statement, row string, values []any) {
	width := strings.Count(row, "?")
	for _, rows := range []int{rowsAtOnce, 1} {
		if len(values) < rows*width {
			continue
		}
		query := strings.Replace(statement, "%s", strings.Repeat(row+",", rows-1)+row, 1)
		for ; len(values) >= rows*width; values = values[rows*width:] {
			t.exec(query, values[:rows*width]...)
		}
	}
}

// OR FAIL spares SQLite keeping what it would need to undo one statement. After a failure the whole transaction is undone.
const insertJobs = "INSERT OR FAIL INTO jobs (id, state, ad) VALUES %s"

func (t *transaction) writeHistory(last int64, jobs []*queue.Job) {
	values := make([]any, 0, 4*len(jobs))
	for i, j := range jobs {
		values = append(values, last+1+int64(i), j.ID().Key(), encodeState(queue.Record{Job: j}), string(j.Own))
	}
	t.execRows("INSERT OR FAIL INTO history VALUES %s", "(?,?,?,?)", values)
}

func changesOf(batch *Batch, lastHistory int64) []change {
	changes := make([]change, 0, len(batch.Saved)+len(batch.Archived))
	for _, r := range batch.Saved {
		changes = append(changes, change{key: r.Job.ID().Key(), state: encodeState(r), own: string(r.Job.Own), worker: r.Run.Worker, roster: r.Run.Roster})
	}
	for i, j := range batch.Archived {
		changes = append(changes, change{key: j.ID().Key(), history: lastHistory + 1 + int64(i)})
	}
	return changes
}

func jobRows(jobs []*queue.Job) []any {
	values := make([]any, 0, 3*len(jobs))
	for _, j := range jobs {
		values = append(values, j.ID().Key(), encodeState(queue.Record{Job: j}), string(j.Own))
	}
	return values
}
