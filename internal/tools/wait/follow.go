package wait

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/kuntur-htc/kuntur/eventlog"
)

// recheckInterval bounds the delay where notification fails silently, as on NFS.
const recheckInterval = 250 * time.Millisecond

// errReplaced says that the events which follow come from the start of a new file, or of one that was emptied.
var errReplaced = errors.New("the log was replaced")

// A follower reads the log at a path, like tail -F.
type follower struct {
	path      string
	file      *os.File
	successor *os.File // takes over once file has been read to its end
	events    *eventlog.Reader

	watcher  *fsnotify.Watcher // nil if the system has none to spare
	watching bool              // a watch on the present file has been tried
}

func follow(path string) (*follower, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &follower{path: path, file: file, events: eventlog.NewReader(file)}, nil
}

// next is [eventlog.Reader.Next], across replacements of the file.
func (f *follower) next() (eventlog.Raw, error) {
	raw, err := f.events.Next()
	if f.successor == nil || !errors.Is(err, io.EOF) {
		return raw, err
	}
	f.unwatch()
	f.file.Close()
	f.file, f.events, f.successor = f.successor, eventlog.NewReader(f.successor), nil
	return raw, errReplaced
}

// awaitChange returns when there may be more to read, or ctx ends.
func (f *follower) awaitChange(ctx context.Context) {
	if !f.watching {
		f.watch()
		return // something may have been written before the watch began
	}
	var changes <-chan fsnotify.Event
	var overflows <-chan error
	if f.watcher != nil {
		changes, overflows = f.watcher.Events, f.watcher.Errors
	}
	select {
	case <-changes:
	case <-overflows:
	case <-time.After(recheckInterval):
	case <-ctx.Done():
	}
	f.findSuccessor()
}

// findSuccessor opens the path afresh, which also makes NFS look at the server's copy.
// A log that is missing for now may yet come back.
func (f *follower) findSuccessor() {
	old, err := f.file.Stat()
	if err == nil && !old.Mode().IsRegular() {
		return
	}
	file, err := os.Open(f.path)
	if err != nil {
		return
	}
	offset, _ := f.file.Seek(0, io.SeekCurrent)
	if now, err := file.Stat(); err != nil || os.SameFile(old, now) && now.Size() >= offset {
		file.Close()
		return
	}
	f.successor = file
}

// watch asks for notification. Failure only leaves the work to the timer.
func (f *follower) watch() {
	f.watching = true
	if f.watcher == nil {
		f.watcher, _ = fsnotify.NewWatcher()
	}
	if f.watcher != nil {
		_ = f.watcher.Add(f.path)
	}
}

func (f *follower) unwatch() {
	f.watching = false
	if f.watcher != nil {
		_ = f.watcher.Remove(f.path) // it is gone already if the file was
	}
}

func (f *follower) close() {
	// Linux takes about 7 ms to close an inotify descriptor that still has a watch, and no time without.
	f.unwatch()
	if f.watcher != nil {
		f.watcher.Close()
	}
	f.file.Close()
	f.successor.Close()
}
