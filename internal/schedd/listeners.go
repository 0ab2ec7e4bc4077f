package schedd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/schedd/store"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A listener is a client that waits for the events of some jobs.
type listener struct {
	jobs    queue.Selection
	commits *flow.Mailbox[tidings]
	unheard atomic.Int64
	end     context.CancelFunc

	expected []job.ID // for the writer alone: its ids that name jobs to come
}

// Tidings are what one commit has for a listener.
type tidings struct {
	events    []eventlog.Event
	expecting bool // a factory has more of its jobs to make
}

// An opening is how a listener's jobs stood at the commit before its first tidings.
type opening struct {
	queued   []*queue.Job
	unlogged map[job.ID]job.Status
	expected []job.ID
}

type eventService struct {
	wire.UnimplementedEventsServer
	*schedd
}

// Listen keeps nothing for a client that has gone: the next recap says what became of its jobs.
func (s eventService) Listen(request *wire.ListenRequest, stream grpc.ServerStreamingServer[wire.EventBatch]) error {
	jobs, err := queue.NewSelection(&wire.Selection{Ids: request.Ids})
	if err != nil || !jobs.ByID() {
		return invalid(errors.New("name the jobs to listen to"))
	}
	ctx, end := context.WithCancel(stream.Context())
	defer end()
	l, out := &listener{jobs: jobs, commits: flow.NewMailbox[tidings](), end: end}, newNarrator(stream)
	// If this cannot be posted the schedd is stopping, and has no listeners any more.
	defer s.writer.post(context.WithoutCancel(ctx), command{run: func(t *turn) { //nolint:errcheck
		t.after = append(t.after, func() { t.dropListener(l) })
	}})
	var first opening
	if err := s.writer.do(ctx, func(t *turn) { t.after = append(t.after, func() { first = t.addListener(l) }) }); err != nil {
		return err
	}
	if err = s.recap(ctx, jobs.IDs, first, out); err == nil {
		err = out.finish(len(first.expected) > 0)
	}
	if err == nil {
		err = l.commits.Drain(ctx, func(commits []tidings) error {
			for _, commit := range commits {
				l.unheard.Add(-int64(len(commit.events)))
				if err := out.tell(commit.events); err != nil {
					return err
				}
			}
			return out.finish(commits[len(commits)-1].expecting)
		})
	}
	switch {
	case errors.Is(err, io.EOF):
		s.settleLogs(ctx, queryLogPatience, nil)
		return nil
	case ctx.Err() != nil:
		return status.Error(codes.Unavailable, "the listener was cut off")
	}
	return err
}

// recap tells how the jobs stood, and fails if an id names none.
func (s *schedd) recap(ctx context.Context, ids []job.ID, first opening, out *narrator) error {
	site, found := s.inForce().site, map[job.ID]bool{}
	tell := func(j *queue.Job) error {
		id := j.ID()
		if found[id] { // it has left the queue since, of which the tidings tell
			return nil
		}
		found[id], found[job.ID{Cluster: id.Cluster, Proc: job.AllProcs}] = true, true
		if j.Cluster.IsParallel() && id.Proc > 0 {
			return nil // the other parts of a parallel job have no events of their own
		}
		return out.tell(site.Recap(j, cmp.Or(first.unlogged[id], j.Status)))
	}
	for _, j := range first.queued {
		if err := tell(j); err != nil {
			return err
		}
	}
	for j, err := range s.store.History(ctx, store.Search{IDs: ids, Forwards: true}) {
		if err == nil {
			err = tell(j)
		}
		if err != nil {
			return err
		}
	}
	for _, id := range first.expected {
		found[id] = true
	}
	if at := slices.IndexFunc(ids, func(id job.ID) bool { return !found[id] }); at >= 0 {
		return status.Errorf(codes.NotFound, "%v is neither in the queue nor in the history", ids[at])
	}
	return nil
}

// A narrator sends events, at first those of a recap, and knows which jobs have not ended.
type narrator struct {
	stream grpc.ServerStreamingServer[wire.EventBatch]
	format eventlog.Format
	batch  *wire.EventBatch
	open   map[job.ID]bool
}

func newNarrator(stream grpc.ServerStreamingServer[wire.EventBatch]) *narrator {
	format, _ := eventlog.ParseFormat("UTC SUB_SECOND") // they are keywords
	return &narrator{stream: stream, format: format, batch: &wire.EventBatch{Recap: true}, open: map[job.ID]bool{}}
}

func (n *narrator) tell(events []eventlog.Event) error {
	for _, event := range events {
		switch id := (job.ID{Cluster: event.Cluster, Proc: event.Proc}); event.Body.(type) {
		case eventlog.Submit:
			n.open[id] = true
		case eventlog.Terminated, eventlog.Aborted:
			delete(n.open, id)
		}
		if n.batch.Text = n.format.Append(n.batch.Text, event); len(n.batch.Text) >= wire.BatchBytes {
			if err := n.send(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *narrator) send() error {
	batch := n.batch
	n.batch = &wire.EventBatch{Recap: batch.Recap}
	if len(batch.Text) == 0 {
		return nil
	}
	return n.stream.Send(batch)
}

// finish sends what has been told, which ends the recap. It returns [io.EOF] if nothing more can happen.
func (n *narrator) finish(expecting bool) error {
	err := n.send()
	n.batch.Recap = false
	if err == nil && !expecting && len(n.open) == 0 {
		return io.EOF
	}
	return err
}

// addListener follows a commit, so that each event is either reckoned with in the opening or told later.
func (t *turn) addListener(l *listener) opening {
	for i, id := range l.jobs.IDs {
		if i == 0 || l.jobs.IDs[i-1].Cluster != id.Cluster {
			t.listeners[id.Cluster] = append(t.listeners[id.Cluster], l)
		}
		if t.queue.Expects(id) {
			l.expected = append(l.expected, id)
		}
	}
	return opening{t.queue.Snapshot(l.jobs, 0), t.queue.Unlogged(l.jobs), slices.Clone(l.expected)}
}

func (t *turn) dropListener(l *listener) {
	for _, id := range l.jobs.IDs {
		t.listeners[id.Cluster] = slices.DeleteFunc(t.listeners[id.Cluster], func(other *listener) bool { return other == l })
		if len(t.listeners[id.Cluster]) == 0 {
			delete(t.listeners, id.Cluster)
		}
	}
}

// tellListeners follows a commit.
func (t *turn) tellListeners(effects queue.Effects) {
	if len(t.listeners) == 0 {
		return
	}
	news := map[*listener][]eventlog.Event{}
	for cluster := range effects.Factories {
		for _, l := range t.listeners[cluster] {
			news[l] = nil
		}
	}
	for _, event := range effects.Events {
		for _, l := range t.listeners[event.Cluster] {
			if event.Proc != job.AllProcs && l.jobs.Covers(event.Job.ID()) {
				news[l] = append(news[l], event.Event)
			}
		}
	}
	for l, events := range news {
		l.expected = slices.DeleteFunc(l.expected, func(id job.ID) bool { return !t.queue.Expects(id) })
		if l.unheard.Add(int64(len(events))) > mostUnheard {
			l.end()
		} else {
			l.commits.Put(tidings{events, len(l.expected) > 0})
		}
	}
}
