//go:build !linux

package wait

import "github.com/fsnotify/fsnotify"

// A notifier tells of changes to a file.
type notifier struct {
	watcher *fsnotify.Watcher
	changes chan fsnotify.Event
}

// arm makes sure that the next change is sent on n.changes.
func (n *notifier) arm(path string) (err error) {
	if n.watcher == nil {
		if n.watcher, err = fsnotify.NewWatcher(); err != nil {
			return err
		}
		n.changes = n.watcher.Events
	}
	select {
	case err := <-n.watcher.Errors: // the watcher stalls until this is taken
		return err
	default:
		return n.watcher.Add(path)
	}
}

func (n *notifier) close() {
	if n.watcher != nil {
		n.watcher.Close()
	}
}
