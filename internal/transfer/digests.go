package transfer

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// Digests remembers the SHA-256 of files, so that an input of a thousand jobs is read once.
// The zero value is ready, and safe for concurrent use.
type Digests struct {
	mu     sync.Mutex
	byPath map[string]digest
}

type digest struct {
	info fs.FileInfo
	sum  []byte
}

const (
	maxDigests = 16384
	// A file that changed this recently could change again without its times showing it.
	settleTime = 2 * time.Second
)

func (d *Digests) of(ctx context.Context, file *os.File, size int64) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	known, ok := d.byPath[file.Name()]
	d.mu.Unlock()
	if ok && os.SameFile(known.info, info) && known.info.Size() == size &&
		known.info.ModTime().Equal(info.ModTime()) && changeTime(known.info).Equal(changeTime(info)) {
		return known.sum, nil
	}
	settled, hash := time.Since(changeTime(info)) > settleTime, sha256.New()
	if err := Copy(ctx, hash, io.NewSectionReader(file, 0, size), size); err != nil {
		return nil, err
	}
	sum := hash.Sum(nil)
	if settled && info.Size() == size {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.byPath == nil || len(d.byPath) == maxDigests {
			d.byPath = map[string]digest{}
		}
		d.byPath[file.Name()] = digest{info, sum}
	}
	return sum, nil
}
