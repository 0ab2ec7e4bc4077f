package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/kuntur-htc/kuntur/internal/cedar/stream"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

const maxName = 4096

// A Receiver takes one job's files.
type Receiver struct {
	// Sink gets entries that have this Item, and the peer's name, unchecked, as Below.
	Sink transfer.Sink
	Item string
	// Ceiling is how many bytes the peer is asked to stop at, or [Unlimited].
	Ceiling int64
	// Refusal is why nothing is wanted, or nil.
	Refusal error
}

// Receive returns the first failure of either side. After one of the sink's it reads on, since the peer does not listen before the end.
// The peer is then owed a [PutVerdict], which does no harm where it has stopped listening.
func (r Receiver) Receive(ctx context.Context, s *stream.Stream) error {
	s.Int() // whether the transfer is final
	s.Ad()
	_ = s.Done()
	failure := r.Refusal
	for first := true; ; first = false {
		kind := s.Int()
		if s.Done() != nil || kind == kindEnd {
			break
		}
		name := s.Text()
		if _ = s.Done(); len(name) > maxName {
			s.Malformed("a file's name is past the limit of %d bytes", maxName)
		}
		unserved := checkKind(kind, name)
		failure = cmp.Or(failure, unserved)
		if first {
			giveLeave(s, r.Ceiling, failure)
			if failure != nil {
				return failure
			}
			if err := askLeave(s); err != nil {
				return err
			}
		} else if unserved != nil {
			s.Fail(unserved)
		}
		entry, content, present := r.entry(s, kind, name)
		if s.Err() == nil && failure == nil && present {
			failure = r.Sink.Put(ctx, entry, content)
		}
		if content != nil {
			_, _ = io.Copy(io.Discard, content) // the stream keeps the error
		}
		if !present && failure == nil {
			failure = errMissing
		}
	}
	theirs := verdict(s)
	if errors.Is(failure, errMissing) {
		return cmp.Or(theirs, failure)
	}
	return cmp.Or(s.Err(), failure, theirs)
}

// errMissing gives way to the peer's verdict, which names the file.
var errMissing = errors.New("the client cannot find a file")

func checkKind(kind int64, name string) error {
	switch kind {
	case kindFile, kindEncrypted, kindClear, kindDirectory:
		return nil
	case kindProxy:
		return fmt.Errorf("%s is an X.509 proxy, and those cannot be delegated; list it in transfer_input_files in place of x509userproxy", name)
	}
	return fmt.Errorf("%q comes in a way that is not served (%d)", name, kind)
}

func (r Receiver) entry(s *stream.Stream, kind int64, name string) (_ transfer.Entry, content io.Reader, present bool) {
	mode := s.Int()
	_ = s.Done()
	entry := transfer.Entry{Item: r.Item, Below: name, Mode: fs.FileMode(mode).Perm()}
	// A client on Windows has no modes to send.
	if kind == kindDirectory {
		entry.Mode = cmp.Or(entry.Mode, 0o700) | fs.ModeDir
		return entry, nil, true
	}
	entry.Mode = cmp.Or(entry.Mode, 0o600)
	if entry.Size, content = Content(s); entry.Size == 0 {
		_ = s.Done()
	}
	return entry, content, mode != missingMode
}

// Content reads the size of a file, and returns a reader of its bytes. Those of an empty file leave a message open.
func Content(s *stream.Stream) (size int64, _ io.Reader) {
	size = int64(s.Count("a file's size", math.MaxInt))
	if _ = s.Done(); size == 0 && s.Int() != emptyMark { // Done passes over the size of its pieces
		s.Malformed("an empty file lacks its mark")
	}
	return size, &pieces{s, size}
}

// pieces reads a file that comes as a run of messages.
type pieces struct {
	stream *stream.Stream
	left   int64
}

func (p *pieces) Read(buffer []byte) (int, error) {
	s := p.stream
	if p.left == 0 {
		return 0, io.EOF
	}
	if !s.More() {
		s.Malformed("a piece of a file is empty")
	}
	n, err := s.Read(buffer[:min(int64(len(buffer)), p.left)])
	if p.left -= int64(n); err != nil {
		return n, err
	}
	if !s.More() {
		_ = s.Done() // the next read has the error
	} else if p.left == 0 {
		s.Malformed("a file is longer than was said")
	}
	return n, nil
}
