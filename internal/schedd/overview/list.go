package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Batches lists those that a query picks.
func (o *Overview) Batches(now time.Time, query *wire.BatchQuery) *wire.BatchList {
	picks := func(k kind) bool {
		return (len(query.Owners) == 0 || slices.Contains(query.Owners, k.owner)) && (query.Finished == nil || *query.Finished == k.finished)
	}
	list, candidates := &wire.BatchList{}, o.batches
	if len(query.Clusters) > 0 {
		candidates = slices.DeleteFunc(o.having(query.Clusters), func(b *batch) bool { return !picks(b.kind()) })
		list.Total = int64(len(candidates))
	} else {
		for k, count := range o.census {
			if picks(k) {
				list.Total += int64(count)
			}
		}
		if query.Before > 0 {
			candidates = candidates[:o.position(int(query.Before))]
		}
	}
	for _, b := range slices.Backward(candidates) {
		if count := int64(len(list.Batches)); count == list.Total {
			break
		} else if b.forgotten || !picks(b.kind()) || query.Before > 0 && int64(b.id) >= query.Before {
			continue
		} else if list.More = count == query.Limit && count > 0; list.More {
			break
		}
		message := b.message(now)
		if list.Batches = append(list.Batches, message); query.Members {
			message.QueuedClusters = o.queued(b)
		}
	}
	return list
}

func (o *Overview) having(clusters []int64) (batches []*batch) {
	for _, id := range clusters {
		if b := o.find(int(id)); b != nil {
			batches = append(batches, b)
		}
	}
	slices.SortFunc(batches, func(a, b *batch) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(batches)
}

func (o *Overview) find(cluster int) *batch {
	if c := o.clusters[cluster]; c != nil {
		return c.batch
	}
	// A submit may commit after one with a higher id, so a batch can have a cluster from before its own.
	at := o.position(cluster + 1)
	for _, part := range [][]*batch{o.batches[:at], o.batches[at:]} {
		for _, b := range slices.Backward(part) {
			if b.clusters.Has(cluster) {
				return b
			}
		}
	}
	return nil
}

func (o *Overview) queued(b *batch) (ids []int64) {
	for _, span := range b.clusters {
		for id := span.First; id <= span.Last && len(ids) < b.open; id++ {
			if o.clusters[id] != nil {
				ids = append(ids, int64(id))
			}
		}
	}
	return ids
}

// Members says where a batch's jobs are to be found.
type Members struct {
	Clusters    job.Spans
	Left        int    // how many are in the history
	LastToLeave job.ID // the zero id if that is not known
}

// Members returns those of the batch that has a cluster, and false if none that is listed does.
func (o *Overview) Members(cluster int) (Members, bool) {
	b := o.find(cluster)
	if b == nil {
		return Members{}, false
	}
	return Members{slices.Clone(b.clusters), b.left, b.lastToLeave}, true
}
