package schedd

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A listing sends the jobs that a query picks.
type listing struct {
	selection  queue.Selection
	status     job.Status // with clusters, what a page narrows that to, or zero
	clusters   job.Spans
	attributes match.Names
	projection *queue.Projection
	troubles   map[logwriter.Log]string
	now        time.Time
	room       int64 // how many more to send; with no limit it starts at 0 and never comes back there
	sender     wire.AdSender
	scan       scan

	sent, mine, all job.Counts

	stamp           string      // added to what jobs share
	made            map[int]int // for each factory, the jobs that have entered the queue
	shared, stamped string
	next            int // what stamped says of that
}

func (s *schedd) newListing(query *wire.Query, stream grpc.ServerStreamingServer[wire.AdBatch]) (*listing, error) {
	selection, err := queue.NewSelection(query.Selection)
	if err != nil {
		return nil, invalid(err)
	}
	list := &listing{selection: selection, troubles: s.logs.Troubles(), now: time.Now(), room: query.Limit, sender: wire.AdSender{Send: stream.Send}}
	if query.Projected {
		list.attributes = match.NamesOf(query.Attributes...)
	}
	list.projection = queue.NewProjection(list.attributes)
	return list, nil
}

// offer sends a job if the query picks it, and reports whether there is room for more.
func (l *listing) offer(ctx context.Context, j *queue.Job) (more bool, _ error) {
	if len(l.troubles) > 0 {
		j = j.WithLogTrouble(l.troubles[logwriter.Log{Owner: j.Cluster.Owner, Path: j.Log()}])
	}
	l.scan.step()
	if l.status != 0 && j.Status != l.status || l.clusters != nil && !l.clusters.Has(j.Cluster.ID) || !l.selection.Picks(l.now, j) {
		return true, ctx.Err()
	}
	shared, own := l.projection.Of(j)
	if next := l.made[j.Cluster.ID]; string(shared) != l.shared || l.stamped == "" || next != l.next {
		l.shared, l.stamped, l.next = string(shared), string(shared)+l.stamp, next
		if next > 0 {
			l.stamped += fmt.Sprintf("JobMaterializeNextProcId = %d\n", next)
		}
	}
	l.room--
	l.sent[j.Status]++
	return l.room != 0, l.sender.Add(l.stamped, string(own))
}
