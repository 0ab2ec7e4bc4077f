package store

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// Load passes every job of the queue to enter, in the order of their ids, and drops what an
// unfinished submit left. It returns the highest cluster id ever committed.
func (s *Store) Load(enter func(queue.Record)) (lastCluster int, err error) {
	const chunkJobs = 1024
	chunks := make(chan []queue.Record, 8)
	go func() { // since reading takes about as long as entering
		defer close(chunks)
		var chunk []queue.Record
		lastCluster, err = s.readQueue(func(record queue.Record) {
			if chunk = append(chunk, record); len(chunk) == chunkJobs {
				chunks <- chunk
				chunk = make([]queue.Record, 0, chunkJobs)
			}
		})
		chunks <- chunk
	}()
	for chunk := range chunks {
		for _, record := range chunk {
			enter(record)
		}
	}
	return lastCluster, err
}

func (s *Store) readQueue(enter func(queue.Record)) (lastCluster int, err error) {
	clusters, err := s.clusterReader()
	if err != nil {
		return 0, err
	}
	defer clusters.Close()
	rows, err := s.db.Query("SELECT id, state, ad, coalesce(worker, ''), coalesce(roster, '') FROM jobs ORDER BY id")
	if err != nil {
		return 0, err
	}
	var (
		row      change
		cluster  *queue.Cluster
		current  int
		remains  Batch
		departed = s.journal.departuresByKey()
	)
	err = each(rows, func() (err error) {
		for len(departed) > 0 && departed[0].key < row.key {
			departed = departed[1:]
		}
		if len(departed) > 0 && departed[0].key == row.key {
			return nil
		} else if later, ok := s.journal.latest[row.key]; ok {
			row = later
		}
		if id := job.FromKey(row.key).Cluster; id != current {
			current = id
			if cluster, err = clusters.read(id); errors.Is(err, sql.ErrNoRows) {
				remains.Abandoned, err = append(remains.Abandoned, id), nil
			}
		}
		if cluster != nil && row.state&latent == 0 {
			record := decodeRecord(cluster, row.key, row.state, row.own, row.worker)
			if record.Run.Roster = row.roster; row.roster != "" {
				if _, err := queue.DecodeRoster(row.roster); err != nil {
					return fmt.Errorf("the nodes of job %v: %w", record.Job.ID(), err)
				}
			}
			enter(record)
		}
		return err
	}, &row.key, &row.state, &row.own, &row.worker, &row.roster)
	if err == nil && remains.Size() > 0 {
		err = s.Commit(time.Time{}, &remains)
	}
	if err != nil {
		return 0, fmt.Errorf("load the queue: %w", err)
	}
	err = s.db.QueryRow("SELECT coalesce(max(id), 0) FROM clusters").Scan(&lastCluster)
	return lastCluster, err
}

type clusterReader struct{ *sql.Stmt }

func (s *Store) clusterReader() (clusterReader, error) {
	statement, err := s.db.Prepare("SELECT schedd, ad FROM clusters WHERE id = ?")
	return clusterReader{statement}, err
}

func (r clusterReader) read(id int) (*queue.Cluster, error) {
	var schedd, ad string
	if err := r.QueryRow(id).Scan(&schedd, &ad); err != nil {
		return nil, err
	}
	cluster, err := queue.RestoreCluster(job.Packed(ad), schedd)
	if err != nil {
		return nil, fmt.Errorf("cluster %d: %w", id, err)
	}
	return cluster, nil
}
