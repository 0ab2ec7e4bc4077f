package store

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

func (t *transaction) writeFactories(batch *Batch) {
	rows := jobRows(batch.Latent)
	for state := 1; state < len(rows); state += 3 {
		rows[state] = rows[state].(int64) | latent
	}
	t.execRows(insertJobs, "(?,?,?)", rows)
	for _, f := range batch.Factories {
		if id := f.Cluster.ID; f.Closed {
			t.exec("DELETE FROM factories WHERE cluster = ?", id)
			t.exec("DELETE FROM jobs WHERE id >= ? AND id < ?", firstKey(id), firstKey(id+1))
		} else {
			t.exec("REPLACE INTO factories VALUES (?, ?, ?, ?, ?)", id, f.Next, f.Total, f.Paused, string(f.Edits))
		}
	}
}

// Factories passes each factory of the queue to open.
func (s *Store) Factories(open func(queue.Factory)) error {
	rows, err := s.db.Query("SELECT next, total, paused, edits, schedd, ad FROM factories JOIN clusters ON cluster = id ORDER BY id")
	if err != nil {
		return err
	}
	var f queue.Factory
	var schedd string
	var ad job.Packed
	return each(rows, func() (err error) {
		if f.Cluster, err = queue.RestoreCluster(ad, schedd); err == nil {
			open(f)
		}
		return err
	}, &f.Next, &f.Total, &f.Paused, &f.Edits, &schedd, &ad)
}

// Latent returns the jobs that a factory wants. Only the writer may call it.
func (s *Store) Latent(want queue.Want) (jobs []*queue.Job, _ error) {
	statement, err := s.prepared("SELECT id, state, ad FROM jobs WHERE id >= ? AND id < ? ORDER BY id")
	if err != nil {
		return nil, err
	}
	first := job.ID{Cluster: want.Cluster.ID, Proc: want.From}
	rows, err := statement.Query(first.Key(), first.Key()+int64(want.Count))
	if err != nil {
		return nil, err
	}
	var key, state int64
	var own string
	err = each(rows, func() error {
		jobs = append(jobs, decodeRecord(want.Cluster, key, state, own, "").Job)
		return nil
	}, &key, &state, &own)
	if err == nil && len(jobs) != want.Count {
		err = fmt.Errorf("the queue has only %d of the %d jobs from %v on", len(jobs), want.Count, first)
	}
	return jobs, err
}
