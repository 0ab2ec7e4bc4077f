package wait

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
)

const (
	// recheckInterval bounds the delay where notification fails, which on NFS it does silently.
	recheckInterval = 250 * time.Millisecond
	// After so many notifications in a row that brought no event, each further one is followed by a pause,
	// so that a busy file beside the log costs little.
	falseAlarms, falseAlarmPause = 32, 25 * time.Millisecond
)

// errReplaced says that the events which follow come from the start of a new file, or of one that was emptied.
var errReplaced = errors.New("the log was replaced")

// A follower reads the log at a path, like tail -F.
type follower struct {
	path      string
	file      *os.File
	successor *os.File // takes over once file has been read to its end
	events    *eventlog.Reader

	notifier notifier
	armed    bool
	alarms   int // since the last event or quiet spell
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
	if err == nil {
		f.alarms = 0
	}
	if f.successor == nil || !errors.Is(err, io.EOF) {
		return raw, err
	}
	f.file.Close()
	f.file, f.events, f.successor = f.successor, eventlog.NewReader(f.successor), nil
	return raw, errReplaced
}

// awaitChange returns when there may be more to read, or ctx ends.
func (f *follower) awaitChange(ctx context.Context) {
	if f.armed {
		select {
		case <-f.notifier.changes:
			f.alarms++
		case <-time.After(recheckInterval):
			f.alarms = 0
		case <-ctx.Done():
		}
	}
	if f.alarms > falseAlarms {
		time.Sleep(falseAlarmPause)
	}
	// The caller reads after this, so no write falls between its reading and the next notification.
	_ = f.notifier.arm(f.path) // failure leaves the work to the timer
	f.armed = true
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

func (f *follower) close() {
	f.notifier.close()
	f.file.Close()
	f.successor.Close()
}
