package store

import (
	"context"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Keyed returns, by id, an owner's clusters from one id on whose submit's key starts with a word. Each key is given without it.
func (s *Store) Keyed(ctx context.Context, owner, word string, since int64) (clusters []*wire.KeyedCluster, _ error) {
	prefix := owner + " " + word
	// "!" is the character after a space.
	rows, err := s.db.QueryContext(ctx, "SELECT submit, id, jobs FROM clusters INDEXED BY clusters_by_submit WHERE submit >= ? AND submit < ? AND id >= ? ORDER BY id",
		prefix+" ", prefix+"!", since)
	if err != nil {
		return nil, err
	}
	var key string
	var id, jobs int64
	err = each(rows, func() error {
		clusters = append(clusters, &wire.KeyedCluster{Key: strings.TrimPrefix(key, prefix+" "), Id: id, Jobs: jobs})
		return nil
	}, &key, &id, &jobs)
	return clusters, err
}

// Submitted returns the clusters that a submit committed, if it did. Only the writer may call it.
func (s *Store) Submitted(submit string) (clusters []*wire.SubmittedCluster, err error) {
	statement, err := s.prepared("SELECT id, jobs FROM clusters WHERE submit = ? ORDER BY id")
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(submit)
	if err != nil {
		return nil, err
	}
	var id, jobs int64
	err = each(rows, func() error {
		clusters = append(clusters, &wire.SubmittedCluster{Id: id, Jobs: jobs})
		return nil
	}, &id, &jobs)
	return clusters, err
}
