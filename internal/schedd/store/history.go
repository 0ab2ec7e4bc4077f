package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// A page is read in one short transaction, so that a slow client never keeps the write-ahead log from being reused.
const pageRows = 512

type historyRow struct {
	seq, key, state int64
	own             string
}

// mostByOwner is the most jobs to find by their owners. Owners with more are met soon enough in a scan.
const mostByOwner = 50_000

// A Search says which part of the history is wanted: the jobs that any of IDs, Clusters and Owners names, or with none, all.
type Search struct {
	IDs      []job.ID
	Clusters job.Spans
	Owners   []string
	Forwards bool  // oldest first
	Before   int64 // unless 0, a position that the newest is before. It does not go with Forwards.
}

// NextPosition returns the position in the history that the next job will have. Only the writer may call it.
func (s *Store) NextPosition() int64 { return s.lastHistory + 1 }

// Position returns a job's position in the history, or 0 if it has none.
func (s *Store) Position(ctx context.Context, id job.ID) (int64, error) {
	seqs, _, err := s.positions(ctx, Search{IDs: []job.ID{id}})
	if len(seqs) == 0 {
		return 0, err
	}
	return seqs[0], nil
}

// History yields jobs that have left the queue. It finds those of a search by the indexes, and may yield others too.
func (s *Store) History(ctx context.Context, search Search) iter.Seq2[*queue.Job, error] {
	return func(yield func(*queue.Job, error) bool) {
		var clusters map[int]*queue.Cluster
		for page, err := range s.pages(ctx, search) {
			if err == nil {
				clusters, err = s.clustersOf(ctx, page, clusters)
			}
			if err != nil {
				yield(nil, fmt.Errorf("read the history: %w", err))
				return
			}
			for _, row := range page {
				if !yield(decodeRecord(clusters[job.FromKey(row.key).Cluster], row.key, row.state, row.own, "").Job, nil) {
					return
				}
			}
		}
	}
}

// clustersOf returns the clusters of a page's jobs. Those that the page before lacked take one query together.
func (s *Store) clustersOf(ctx context.Context, page []historyRow, before map[int]*queue.Cluster) (map[int]*queue.Cluster, error) {
	clusters := map[int]*queue.Cluster{}
	var missing []int
	for i, row := range page {
		id := job.FromKey(row.key).Cluster
		if i > 0 && id == job.FromKey(page[i-1].key).Cluster {
			continue
		}
		if _, seen := clusters[id]; !seen {
			if clusters[id] = before[id]; before[id] == nil {
				missing = append(missing, id)
			}
		}
	}
	if missing == nil {
		return clusters, nil
	}
	rows, err := s.queryBriefly(ctx, "SELECT id, schedd, ad FROM clusters WHERE id IN (SELECT value FROM json_each(?))", jsonList(missing))
	if err != nil {
		return nil, err
	}
	var id int
	var schedd, ad string
	err = each(rows, func() (err error) {
		clusters[id], err = queue.RestoreCluster(job.Packed(ad), schedd)
		return err
	}, &id, &schedd, &ad)
	if lost := slices.IndexFunc(missing, func(id int) bool { return clusters[id] == nil }); lost >= 0 {
		return nil, fmt.Errorf("cluster %d: %w", missing[lost], cmp.Or(err, sql.ErrNoRows))
	}
	return clusters, err
}

func jsonList[N int | int64](numbers []N) string {
	list, _ := json.Marshal(numbers) // numbers always marshal
	return string(list)
}

func (s *Store) allPages(ctx context.Context, search Search) iter.Seq2[[]historyRow, error] {
	clause, last := "seq < ? ORDER BY seq DESC LIMIT ?", cmp.Or(search.Before, math.MaxInt64)
	if search.Forwards {
		clause, last = "seq > ? ORDER BY seq LIMIT ?", 0
	}
	return func(yield func([]historyRow, error) bool) {
		for {
			page, err := s.page(ctx, clause, last, pageRows)
			if !yield(page, err) || len(page) < pageRows {
				return
			}
			last = page[pageRows-1].seq
		}
	}
}

func (s *Store) pages(ctx context.Context, search Search) iter.Seq2[[]historyRow, error] {
	seqs, indexed, err := s.positions(ctx, search)
	if err == nil && !indexed {
		return s.allPages(ctx, search)
	}
	return func(yield func([]historyRow, error) bool) {
		if err != nil {
			yield(nil, err)
			return
		}
		clause := "seq IN (SELECT value FROM json_each(?)) ORDER BY seq"
		if !search.Forwards {
			slices.Reverse(seqs)
			clause += " DESC"
		}
		for chunk := range slices.Chunk(seqs, pageRows) {
			if !yield(s.page(ctx, clause, jsonList(chunk))) {
				return
			}
		}
	}
}

// numbers appends the one column of a query's rows to a list.
func (s *Store) numbers(ctx context.Context, list []int64, query string, args ...any) ([]int64, error) {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	var number int64
	err = each(rows, func() error { list = append(list, number); return nil }, &number)
	return list, err
}

// positions returns where the jobs of a search are in the history, in order, unless a scan would serve better.
func (s *Store) positions(ctx context.Context, search Search) (seqs []int64, indexed bool, err error) {
	if len(search.IDs)+len(search.Clusters)+len(search.Owners) == 0 {
		return nil, false, nil
	}
	// These come before the index, so that a job that a sweep moves meanwhile is met twice rather than never.
	if seqs, err = s.recentPositions(ctx, search); err != nil {
		return nil, false, err
	}
	for _, owner := range search.Owners {
		seqs, err = s.numbers(ctx, seqs, `SELECT seq FROM clusters CROSS JOIN history_by_id AS h ON h.id >= clusters.id << 32 AND h.id < (clusters.id + 1) << 32
			WHERE `+ofOwner+` LIMIT ?2`, owner, mostByOwner+1)
		if err != nil || len(seqs) > mostByOwner {
			return nil, false, err
		}
	}
	var ranges [][2]int64
	for _, id := range search.IDs {
		from, to := id.Key(), id.Key()+1
		if id.Proc == job.AllProcs {
			from, to = firstKey(id.Cluster), firstKey(id.Cluster+1)
		}
		ranges = append(ranges, [2]int64{from, to})
	}
	for _, span := range search.Clusters {
		ranges = append(ranges, [2]int64{firstKey(span.First), firstKey(span.Last + 1)})
	}
	for _, keys := range ranges {
		if seqs, err = s.numbers(ctx, seqs, "SELECT seq FROM history_by_id WHERE id >= ? AND id < ?", keys[0], keys[1]); err != nil {
			return nil, false, err
		}
	}
	seqs = slices.DeleteFunc(seqs, func(seq int64) bool { return search.Before > 0 && seq >= search.Before })
	slices.Sort(seqs)
	return slices.Compact(seqs), true, nil
}

// ofOwner picks the clusters of the first argument. A submit is its owner, a space and a key; and "!" is the character after a space.
const ofOwner = "submit >= ?1 || ' ' AND submit < ?1 || '!'"

// recentPositions is positions for the jobs that the index may lack.
func (s *Store) recentPositions(ctx context.Context, search Search) (seqs []int64, _ error) {
	departed, wanted, clusters := s.journal.departures(), map[job.ID]bool{}, map[int]bool{}
	for _, id := range search.IDs {
		wanted[id] = true
	}
	if len(search.Owners) > 0 {
		for _, d := range departed {
			clusters[job.FromKey(d.key).Cluster] = true
		}
	}
	for _, owner := range search.Owners {
		owned, err := s.numbers(ctx, nil, "SELECT clusters.id FROM json_each(?2) CROSS JOIN clusters ON clusters.id = value WHERE "+ofOwner,
			owner, jsonList(slices.AppendSeq([]int{}, maps.Keys(clusters))))
		if err != nil {
			return nil, err
		}
		for _, cluster := range owned {
			wanted[job.ID{Cluster: int(cluster), Proc: job.AllProcs}] = true
		}
	}
	for _, d := range departed {
		if id := job.FromKey(d.key); wanted[id] || wanted[job.ID{Cluster: id.Cluster, Proc: job.AllProcs}] || search.Clusters.Has(id.Cluster) {
			seqs = append(seqs, d.seq)
		}
	}
	return seqs, nil
}

func (s *Store) page(ctx context.Context, clause string, args ...any) ([]historyRow, error) {
	rows, err := s.queryBriefly(ctx, "SELECT seq, id, state, ad FROM history WHERE "+clause, args...)
	if err != nil {
		return nil, err
	}
	var row historyRow
	page := make([]historyRow, 0, pageRows)
	err = each(rows, func() error { page = append(page, row); return nil }, &row.seq, &row.key, &row.state, &row.own)
	return page, err
}
