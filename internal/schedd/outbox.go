package schedd

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/scribe"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const maxEntryBytes = scribe.MaxEntryBytes

// enqueue numbers entries and puts them in the outbox.
func (t *turn) enqueue(entries []logwriter.Entry) []logwriter.Entry {
	for i := range entries {
		t.lastEntry++
		entries[i].ID = t.lastEntry
	}
	t.batch.Outbox = append(t.batch.Outbox, entries...)
	return entries
}

// release lets the entries of a submit go to their logs, after those of others that were numbered since its first slice.
// A later schedd must take them in the same order, and goes by the submit's last entry for each log. So a log that
// has none in this turn gets an empty one.
func (t *turn) release(entries []logwriter.Entry, lastSlice int) {
	t.forLogs = append(t.forLogs, entries...)
	ended := map[logwriter.Log]bool{}
	for i, entry := range slices.Backward(entries) {
		if !ended[entry.Log] && i < lastSlice {
			end := logwriter.Entry{Log: entry.Log, Queued: entry.Queued, Cluster: entry.Cluster, Events: []byte{}}
			t.forLogs = append(t.forLogs, t.enqueue([]logwriter.Entry{end})...)
		}
		ended[entry.Log] = true
	}
}

// openOutbox starts delivering, first what an earlier schedd left.
func (s *schedd) openOutbox(ctx context.Context) error {
	s.writer.scribe = s.inForce().scribe
	mailers := delegate.NewFiles(s.env.Reaper) // apart from those that write files, which must never fork
	context.AfterFunc(ctx, mailers.Close)
	s.logs = logwriter.New(ctx, logwriter.Edges{
		Append: func(ctx context.Context, owner string, request *wire.AppendLog) (*wire.TaskReply, error) {
			if owner == logwriter.Mail {
				return &wire.TaskReply{}, s.sendMail(ctx, mailers, filepath.Dir(request.Path), request.Events)
			}
			reply, err := s.appendLog(ctx, owner, request)
			return s.excuseSpooledLog(owner, request.Path, reply), err
		},
		CallBytes: func(owner string) int { return s.inForce().scribe.CallBytes(owner) },
		Load:      s.store.Events, Delivered: s.writer.delivered, Logger: s.env.Logger,
	})
	s.writer.logs = s.logs
	var entries []logwriter.Entry
	marks := map[logwriter.Log]*wire.LogMark{}
	err := s.store.Undelivered(func(entry logwriter.Entry, mark *wire.LogMark) {
		s.writer.lastEntry = max(s.writer.lastEntry, entry.ID)
		entries, marks[entry.Log] = append(entries, entry), mark
	})
	if err != nil {
		return fmt.Errorf("load undelivered events: %w", err)
	}
	s.logs.Recover(entries, marks)
	return nil
}

func (s *schedd) appendLog(ctx context.Context, owner string, request *wire.AppendLog) (reply *wire.TaskReply, err error) {
	user := s.env.Self
	if request.Site = s.inForce().scribe.Keeping(owner, time.Now()); request.Site == nil {
		if user, err = s.accountOf(owner); err != nil {
			return nil, err
		}
	}
	call := delegate.Call{Task: &wire.Task{Task: &wire.Task_AppendLog{AppendLog: request}}}
	if reply, err = s.files.Do(ctx, user, call); request.Site == nil || !reply.GetMark().GetDue() {
		return reply, err
	}
	if err := s.writer.do(ctx, (*turn).dropDelivered); err != nil {
		return nil, err
	}
	request.Site.Settled = true
	return s.files.Do(ctx, user, call)
}

// dropDelivered has the turn's commit drop all that has been delivered from the outbox.
func (t *turn) dropDelivered() {
	t.deliveries.Lock()
	defer t.deliveries.Unlock()
	t.batch.Delivered, t.deliveries.list = append(t.batch.Delivered, t.deliveries.list...), nil
	t.deliveries.due.Stop()
}
