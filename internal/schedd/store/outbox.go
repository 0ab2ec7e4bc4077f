package store

import (
	"time"

	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func (t *transaction) writeEvents(now time.Time, batch *Batch) {
	var entries, delivered []any
	for _, e := range batch.Outbox {
		entries = append(entries, e.ID, e.Owner, e.Path, e.Queued.Unix(), e.Cluster, e.Events)
	}
	t.execRows("INSERT OR FAIL INTO outbox VALUES %s", "(?,?,?,?,?,?)", entries)
	for _, d := range batch.Delivered {
		for _, id := range d.Entries {
			delivered = append(delivered, id)
		}
		t.exec("REPLACE INTO log_marks VALUES (?, ?, ?, ?, ?)", d.Owner, d.Path, int64(d.Mark.GetFile()), d.Mark.GetOffset(), now.Unix())
	}
	t.execRows("DELETE FROM outbox WHERE id IN (%s)", "?", delivered)
}

// Undelivered passes each entry of the outbox to add, without its events, and with the last mark of its log.
// They come in the order in which they were let go, which for those of a submit is when its last one was.
func (s *Store) Undelivered(add func(logwriter.Entry, *wire.LogMark)) error {
	rows, err := s.db.Query(`SELECT id, owner, log, queued, length(events), coalesce(file, 0), coalesce(offset, 0)
		FROM outbox LEFT JOIN log_marks USING (owner, log)
		LEFT JOIN (SELECT cluster, owner, log, max(id) AS last FROM outbox WHERE cluster > 0 GROUP BY 1, 2, 3) USING (cluster, owner, log)
		ORDER BY coalesce(last, id), id`)
	if err != nil {
		return err
	}
	var entry logwriter.Entry
	var queued, file, offset int64
	return each(rows, func() error {
		entry.Queued = time.Unix(queued, 0)
		add(entry, &wire.LogMark{File: uint64(file), Offset: offset})
		return nil
	}, &entry.ID, &entry.Owner, &entry.Path, &queued, &entry.Size, &file, &offset)
}

// Events returns the text of an entry of the outbox.
func (s *Store) Events(entry int64) (events []byte, err error) {
	err = s.db.QueryRow("SELECT events FROM outbox WHERE id = ?", entry).Scan(&events)
	return events, err
}

// ForgetMarks drops the marks of logs that have been up to date since before a time. A mark only tells
// apart events with the same text, and so the same second. Only the writer may call it.
func (s *Store) ForgetMarks(before time.Time) error {
	return s.exec("DELETE FROM log_marks WHERE noted < ? AND (owner, log) NOT IN (SELECT owner, log FROM outbox)", before.Unix())
}
