package wait

import (
	"os"
	"os/signal"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// The events of F_NOTIFY. Creation includes a rename into the directory.
const dnModify, dnCreate = 0x2, 0x4

// A notifier tells of the next change in a file's directory. It uses dnotify, because a process that has
// used inotify waits in the kernel as it exits, often for 10 ms, which is longer than a short job takes.
type notifier struct {
	directory *os.File
	changes   chan os.Signal
}

// arm asks for one signal on n.changes.
func (n *notifier) arm(path string) (err error) {
	if n.changes == nil {
		n.changes = make(chan os.Signal, 1)
		signal.Notify(n.changes, unix.SIGIO)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	n.directory.Close()
	if n.directory, err = os.Open(filepath.Dir(path)); err != nil {
		return err
	}
	_, err = unix.FcntlInt(n.directory.Fd(), unix.F_NOTIFY, dnModify|dnCreate)
	return err
}

func (n *notifier) close() {
	n.directory.Close()
	signal.Stop(n.changes)
}
