package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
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

// History yields jobs that have left the queue, newest first unless forwards is set.
// Given ids, it finds just those jobs and clusters by the index.
func (s *Store) History(ctx context.Context, ids []job.ID, forwards bool) iter.Seq2[*queue.Job, error] {
	return func(yield func(*queue.Job, error) bool) {
		reader, err := s.clusterReader()
		if err != nil {
			yield(nil, err)
			return
		}
		defer reader.Close()
		pages := s.allPages(ctx, forwards)
		if ids != nil {
			pages = s.indexedPages(ctx, ids, forwards)
		}
		clusters := map[int]*queue.Cluster{}
		for page, err := range pages {
			if err != nil {
				yield(nil, fmt.Errorf("read the history: %w", err))
				return
			}
			if len(clusters) > pageRows {
				clear(clusters)
			}
			for _, row := range page {
				id := job.FromKey(row.key).Cluster
				if clusters[id] == nil {
					if clusters[id], err = reader.read(id); err != nil {
						yield(nil, fmt.Errorf("read the history: %w", err))
						return
					}
				}
				if !yield(decodeRecord(clusters[id], row.key, row.state, row.own, "").Job, nil) {
					return
				}
			}
		}
	}
}

func (s *Store) allPages(ctx context.Context, forwards bool) iter.Seq2[[]historyRow, error] {
	clause, last := "seq < ? ORDER BY seq DESC LIMIT ?", int64(math.MaxInt64)
	if forwards {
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

func (s *Store) indexedPages(ctx context.Context, ids []job.ID, forwards bool) iter.Seq2[[]historyRow, error] {
	return func(yield func([]historyRow, error) bool) {
		seqs, err := s.positions(ctx, ids)
		if err != nil {
			yield(nil, err)
			return
		}
		clause := "seq IN (SELECT value FROM json_each(?)) ORDER BY seq"
		if !forwards {
			slices.Reverse(seqs)
			clause += " DESC"
		}
		for chunk := range slices.Chunk(seqs, pageRows) {
			list, _ := json.Marshal(chunk) // numbers always marshal
			if !yield(s.page(ctx, clause, string(list))) {
				return
			}
		}
	}
}

// positions returns where some jobs and clusters are in the history, in order.
func (s *Store) positions(ctx context.Context, ids []job.ID) (seqs []int64, _ error) {
	for _, id := range ids {
		from, to := id.Key(), id.Key()+1
		if id.Proc == job.AllProcs {
			from, to = firstKey(id.Cluster), firstKey(id.Cluster+1)
		}
		rows, err := s.db.QueryContext(ctx, "SELECT seq FROM history WHERE id >= ? AND id < ?", from, to)
		if err != nil {
			return nil, err
		}
		var seq int64
		if err := each(rows, func() error { seqs = append(seqs, seq); return nil }, &seq); err != nil {
			return nil, err
		}
	}
	slices.Sort(seqs)
	return slices.Compact(seqs), nil
}

func (s *Store) page(ctx context.Context, clause string, args ...any) (page []historyRow, _ error) {
	rows, err := s.db.QueryContext(ctx, "SELECT seq, id, state, ad FROM history WHERE "+clause, args...)
	if err != nil {
		return nil, err
	}
	var row historyRow
	err = each(rows, func() error { page = append(page, row); return nil }, &row.seq, &row.key, &row.state, &row.own)
	return page, err
}
