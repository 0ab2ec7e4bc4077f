package schedd

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// enqueue numbers entries and puts them in the outbox.
func (t *turn) enqueue(entries []logwriter.Entry) []logwriter.Entry {
	for i := range entries {
		t.lastEntry++
		entries[i].ID = t.lastEntry
	}
	t.batch.Outbox = append(t.batch.Outbox, entries...)
	return entries
}

// maxEntryBytes keeps an entry well inside one message to a delegate.
const maxEntryBytes = 1 << 20

// render turns events into entries for the outbox, as few for each log as their size allows.
func render(now time.Time, events []queue.Event) (entries []logwriter.Entry) {
	latest := map[logwriter.Log]int{}
	for _, event := range events {
		log := logwriter.Log{Owner: event.Owner, Path: event.Log}
		at, ok := latest[log]
		if !ok || entries[at].Size > maxEntryBytes {
			at, latest[log] = len(entries), len(entries)
			entries = append(entries, logwriter.Entry{Log: log, Queued: now})
		}
		entries[at].Events = event.Append(entries[at].Events)
		entries[at].Size = len(entries[at].Events)
	}
	return entries
}
