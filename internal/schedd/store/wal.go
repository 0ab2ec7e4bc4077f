package store

import (
	"os"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/disk"
)

const (
	// walBytes is the size at which SQLite starts its write-ahead log over.
	walBytes = 4 << 20
	roomy    = 64 * walBytes
)

// growLog fills the write-ahead log with zeros, which SQLite takes for its end, to the size that it will reach anyway.
// A commit that overwrites is a third quicker than one that extends the file, and a personal pool's log is nearly always new.
// Nothing may be writing. It is only a help, so it does nothing on a small disk and reports no failure.
func growLog(database string) {
	file, err := os.OpenFile(database+"-wal", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	usage, err := disk.Usage(filepath.Dir(database))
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
