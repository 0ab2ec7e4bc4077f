package transfer

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"time"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/osfile"
)

// manyFiles is the count at which one sync of the whole file system beats one for each file.
const manyFiles = 16

// Written gathers new files and directories, to sync them together. The zero value is ready.
type Written struct {
	files []string
	dirs  map[string]bool // that have new names in them
	bytes int64
}

// Add notes a name, with slashes, and the directories between it and a root. Those must all be readable.
func (w *Written) Add(root, name string, bytes int64) {
	if w.dirs == nil {
		w.dirs = map[string]bool{root: true}
	}
	if w.bytes += bytes; w.many() {
		return
	}
	w.files = append(w.files, filepath.Join(root, name))
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		w.dirs[filepath.Join(root, dir)] = true
	}
}

func (w *Written) many() bool { return len(w.files) >= manyFiles && canSyncFileSystems }

// Sync makes them durable.
func (w *Written) Sync(ctx context.Context) error {
	return patiently(ctx, w.bytes, func() error {
		if w.many() {
			// That needs a directory open, and one that takes outputs may let nobody read it.
			if err := syncFileSystems(w.dirs); !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
		for _, name := range w.files {
			if err := osfile.Sync(name); err != nil {
				return cannot("sync", name, err)
			}
		}
		for dir := range w.dirs {
			SyncDir(dir)
		}
		return nil
	})
}

// patiently runs a sync, and counts it as moving for as long as a slow disk would take over so many bytes.
func patiently(ctx context.Context, bytes int64, sync func() error) error {
	const slowBytesPerTick, tick = 2 << 20, 500 * time.Millisecond
	if ticks := bytes / slowBytesPerTick; ticks > 0 {
		ctx, over := context.WithCancel(ctx)
		defer over()
		go func() {
			for ; ticks > 0 && flow.Pause(ctx, tick); ticks-- {
				Moved(ctx)
			}
		}()
	}
	return sync()
}

// SyncDir makes a directory's names durable where it can. Some file systems have no such call.
func SyncDir(dir string) { _ = osfile.Sync(dir) }
