package pool

import (
	"bytes"
	"context"
	"iter"

	"google.golang.org/grpc"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Events yields the events of some jobs until all have ended. It outlasts restarts of the schedd. Of the time before
// each connection it yields a recap, without what it has yielded already.
func (p *Pool) Events(ctx context.Context, ids []job.ID) iter.Seq2[eventlog.Event, error] {
	request := &wire.ListenRequest{Ids: Selection{IDs: ids}.message().Ids}
	return func(yield func(eventlog.Event, error) bool) {
		known := story{}
		err := p.call(ctx, layout.Schedd, func(ctx context.Context, conn *grpc.ClientConn) error {
			stream, err := wire.NewEventsClient(conn).Listen(ctx, request)
			for err == nil {
				var batch *wire.EventBatch
				if batch, err = stream.Recv(); err != nil {
					break
				}
				events := eventlog.NewReader(bytes.NewReader(batch.Text))
				raw, unread := events.Next()
				for ; unread == nil; raw, unread = events.Next() {
					if known.add(job.ID{Cluster: raw.Cluster, Proc: raw.Proc}, raw.Type, batch.Recap) && !yield(raw.Event(), nil) {
						return nil
					}
				}
				err = ended(unread)
			}
			return ended(err)
		})
		if err != nil {
			yield(eventlog.Event{}, err)
		}
	}
}

// A story holds, for each job, the last event that changed its state.
type story map[job.ID]eventlog.Type

// add notes an event, and reports whether it is news.
func (s story) add(id job.ID, kind eventlog.Type, recap bool) bool {
	last, known := s[id]
	if last == eventlog.TypeTerminated || last == eventlog.TypeAborted || known && (kind == eventlog.TypeSubmit || recap && kind == last) {
		return false
	}
	switch kind {
	case eventlog.TypeUnsuspended:
		s[id] = eventlog.TypeExecute
	case eventlog.TypeSubmit, eventlog.TypeExecute, eventlog.TypeEvicted, eventlog.TypeSuspended,
		eventlog.TypeHeld, eventlog.TypeReleased, eventlog.TypeTerminated, eventlog.TypeAborted:
		s[id] = kind
	}
	return true
}
