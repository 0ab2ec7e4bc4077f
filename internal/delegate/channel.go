package delegate

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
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

// Dismissed reports whether an error says only that the daemon has hung up.
func Dismissed(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// Send writes messages, each with its length.
func Send[M proto.Message](to io.Writer, messages []M) error {
	out := bufio.NewWriter(to)
	for _, message := range messages {
		if _, err := protodelim.MarshalTo(out, message); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Receive reads one of them.
func Receive[T any, M interface {
	*T
	proto.Message
}](from *bufio.Reader) (M, error) {
	message := M(new(T))
	return message, protodelim.UnmarshalOptions{MaxSize: maxMessage}.UnmarshalFrom(from, message)
}

// frame returns a message with its length, for one write and so one wake-up of the reader.
func frame(message proto.Message) ([]byte, error) {
	size := proto.Size(message)
	framed := protowire.AppendVarint(make([]byte, 0, binary.MaxVarintLen64+size), uint64(size))
	return proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(framed, message)
}
