package store

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
)

const (
	// walBytes is the size at which SQLite starts its write-ahead log over.
	walBytes = 4 << 20
	roomy    = 64 * walBytes
	// longestWAL is the size at which the writer waits for readers.
	longestWAL = 4 * walBytes

	usualPatience, briefPatience = "busy_timeout(10000)", "busy_timeout(50)"
)

// wal is the file of the write-ahead log.
type wal struct {
	path    string
	checked time.Time
	stuckAt int64 // its size when readers last outwaited the writer
}

// grow fills the write-ahead log with zeros, which SQLite takes for its end, to the size that it will reach anyway.
// A commit that overwrites is a third quicker than one that extends the file, and a personal pool's log is nearly always new.
// Nothing may be writing. It is only a help, so it does nothing on a small disk and reports no failure.
func (w *wal) grow() {
	file, err := os.OpenFile(w.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	usage, err := disk.Usage(filepath.Dir(w.path))
	if info, failed := file.Stat(); err == nil && failed == nil && usage.Free > roomy {
		zeros := make([]byte, 64<<10)
		for size := info.Size(); size < walBytes && err == nil; size += int64(len(zeros)) {
			_, err = file.Write(zeros)
		}
	}
	go func() {
		defer file.Close()
		_ = file.Sync() // or the first commit would have to
	}()
}

// boundWAL keeps the log from growing for as long as readers overlap: SQLite starts it over only at a moment when none uses it.
// A reader that does not let go soon, such as another program, is waited for again when the log has grown as much again.
func (s *Store) boundWAL(now time.Time) {
	const pace = 100 * time.Millisecond
	w := &s.wal
	if now.Sub(w.checked).Abs() < pace {
		return
	}
	w.checked = now
	info, err := os.Stat(w.path)
	if err != nil || info.Size() <= longestWAL {
		w.stuckAt = 0
	} else if info.Size() > w.stuckAt+longestWAL {
		w.stuckAt = info.Size()
		// If this fails the log only stays long.
		_, _ = s.writer.ExecContext(context.Background(), "PRAGMA "+briefPatience+"; PRAGMA wal_checkpoint(RESTART)")
		_, _ = s.writer.ExecContext(context.Background(), "PRAGMA "+usualPatience)
	}
}
