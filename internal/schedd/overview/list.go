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
	owners := map[string]bool{}
	for _, owner := range query.Owners {
		owners[owner] = true
	}
	picks := func(k kind) bool {
		return (len(owners) == 0 || owners[k.owner]) && (query.Finished == nil || *query.Finished == k.finished)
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
		count := int64(len(list.Batches))
		if count == list.Total {
			break
		}
		if b.unlisted || !picks(b.kind()) || query.Before > 0 && int64(b.id) >= query.Before {
			continue
		}
		if count == query.Limit && count > 0 {
			list.More = true
			break
		}
		message := b.message(now)
		if query.Members {
			message.QueuedClusters = o.queued(b)
		}
		list.Batches = append(list.Batches, message)
	}
	return list
}

// having goes through the batches at most once, however many clusters are sought, since commits wait meanwhile.
func (o *Overview) having(clusters []int64) (batches []*batch) {
	var gone []int
	for _, id := range clusters {
		if c := o.clusters[int(id)]; c == nil {
			gone = append(gone, int(id))
		} else if !c.batch.unlisted {
			batches = append(batches, c.batch)
		}
	}
	slices.Sort(gone)
	gone = slices.Compact(gone)
	if missing := len(gone); missing > 0 {
		// A submit may commit after one with a higher id, so a batch can have a cluster from before its own.
		at := o.position(gone[missing-1] + 1)
		for _, part := range [][]*batch{o.batches[:at], o.batches[at:]} {
			for i := len(part) - 1; i >= 0 && missing > 0; i-- {
				if count := part[i].countAmong(gone); count > 0 {
					batches, missing = append(batches, part[i]), missing-count
				}
			}
		}
	}
	slices.SortFunc(batches, func(a, b *batch) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(batches)
}

// countAmong returns how many of some clusters, which are in order, the batch has.
func (b *batch) countAmong(clusters []int) (count int) {
	for _, span := range b.clusters {
		from, _ := slices.BinarySearch(clusters, span.First)
		more, _ := slices.BinarySearch(clusters[from:], span.Last+1)
		count += more
	}
	return count
}

func (o *Overview) find(cluster int) *batch {
	if found := o.having([]int64{int64(cluster)}); len(found) > 0 {
		return found[0]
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
