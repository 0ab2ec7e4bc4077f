package delegate

import (
	"io"
	"os"
	"time"
)

// A Channel is a daemon's end of a two-way stream to a delegate. A call that waits on it ties up no thread, and ends when it is closed.
type Channel interface {
	io.ReadWriteCloser
	// CloseWrite lets the delegate read to the end, and still answer.
	CloseWrite() error
	SetWriteDeadline(time.Time) error
}

// A farEnd is the delegate's: one file, or one to read and one to write.
type farEnd []*os.File

func (f farEnd) reader() *os.File { return f[0] }
func (f farEnd) writer() *os.File { return f[len(f)-1] }

// peer is nil if there are no files.
func (f farEnd) peer() io.ReadWriter {
	switch len(f) {
	case 0:
		return nil
	case 1:
		return f[0]
	}
	return struct {
		io.Reader
		io.Writer
	}{f.reader(), f.writer()}
}

func (f farEnd) close() {
	for _, file := range f {
		file.Close()
	}
}
