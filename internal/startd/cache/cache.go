// Package cache keeps the inputs that a worker was sent, by their digest, so that each crosses the network once.
//
// The directory is the daemon's alone, and jobs get copies. Each user's files are kept apart, so nobody can
// learn of another's, or plant one for them. It starts empty, and so is never synced.
package cache

import (
	"bytes"
	"cmp"
	"container/list"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// A Cache is safe for concurrent use.
type Cache struct {
	dir   string
	limit int64

	mu      sync.Mutex
	entries map[key]*entry
	recent  list.List // of complete entries, the latest used first
	bytes   int64     // also of those being fetched
	last    int
}

type key struct{ user, digest string }

type entry struct {
	key
	path    string
	size    int64
	element *list.Element // nil while it is being fetched
	fetched chan struct{} // closed when that is over, however it went
	arrived atomic.Int64
}

// Open empties a directory and returns a cache in it, of at most limit bytes or a quarter of the free disk.
func Open(dir string, limit int64) (*Cache, error) {
	if err := cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return nil, fmt.Errorf("make the cache of inputs: %w", err)
	}
	if usage, err := disk.Usage(dir); err == nil {
		limit = min(limit, int64(usage.Free/4))
	}
	return &Cache{dir: dir, limit: limit, entries: map[key]*entry{}}, nil
}

// For returns one user's part of the cache.
func (c *Cache) For(user string) transfer.Cache { return part{c, user} }

type part struct {
	*Cache
	user string
}

// Use passes a file to use. Of jobs that want one at the same time, the first fetches it and the others wait.
func (p part) Use(ctx context.Context, digest []byte, size int64, fetch func() (io.Reader, error), use func(io.Reader) error) error {
	for {
		e, file, mine := p.find(key{p.user, string(digest)}, size)
		switch {
		case file != nil:
			defer file.Close()
			return use(file)
		case e != nil && !mine:
			if err := e.await(ctx); err != nil {
				return err
			}
			continue
		}
		content, err := fetch()
		if e != nil {
			return p.keep(e, content, err, use)
		}
		if err != nil {
			return err
		}
		return use(content)
	}
}

// find returns the open file; or else an entry that the caller is to fill, or to wait for; or else nothing, if there is no room.
func (c *Cache) find(k key, size int64) (_ *entry, _ *os.File, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[k]; e != nil && e.element == nil {
		return e, nil, false
	} else if e != nil {
		// Once it is open, it may be dropped from the cache without harm.
		if file, err := osfile.Open(e.path); err == nil {
			c.recent.MoveToFront(e.element)
			return e, file, false
		}
		c.drop(e)
	}
	for size <= c.limit && c.bytes+size > c.limit && c.recent.Len() > 0 {
		c.drop(c.recent.Back().Value.(*entry))
	}
	if c.bytes+size > c.limit {
		return nil, nil, false
	}
	c.last++
	e := &entry{key: k, path: filepath.Join(c.dir, strconv.Itoa(c.last)), size: size, fetched: make(chan struct{})}
	c.entries[k], c.bytes = e, c.bytes+size
	return e, nil, true
}

func (c *Cache) drop(e *entry) {
	if e.element != nil {
		c.recent.Remove(e.element)
	}
	delete(c.entries, e.key)
	c.bytes -= e.size
	_ = os.Remove(e.path) // it may never have been made
}

// await waits for another job's fetch, whose progress counts as this one's.
func (e *entry) await(ctx context.Context) error {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for seen := int64(0); ; {
		select {
		case <-e.fetched:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		if arrived := e.arrived.Load(); arrived != seen {
			seen = arrived
			transfer.Moved(ctx)
		}
	}
}

// keep copies the content into an entry on its way to use. Trouble with the copy costs only the entry.
func (c *Cache) keep(e *entry, content io.Reader, err error, use func(io.Reader) error) error {
	copied := &copier{entry: e, hash: sha256.New()}
	if err == nil {
		copied.file, copied.err = os.OpenFile(e.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		err = use(io.TeeReader(content, copied))
		copied.err = cmp.Or(copied.err, copied.file.Close())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.fetched)
	// The file may have changed between its digest and its sending.
	if copied.err == nil && e.arrived.Load() == e.size && bytes.Equal(copied.hash.Sum(nil), []byte(e.digest)) {
		e.element = c.recent.PushFront(e)
	} else {
		c.drop(e)
	}
	return err
}

type copier struct {
	entry *entry
	file  *os.File
	hash  hash.Hash
	err   error
}

func (c *copier) Write(data []byte) (int, error) {
	if c.entry.arrived.Add(int64(len(data))); c.err == nil {
		c.hash.Write(data)
		_, c.err = c.file.Write(data)
	}
	return len(data), nil
}
