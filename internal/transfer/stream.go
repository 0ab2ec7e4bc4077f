package transfer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// On the way between machines, each entry is a wire.Header and then its bytes, and a last header ends the list.
// A header with a digest is an offer: the receiver answers with one byte, and only then do the bytes follow, if at all.

const (
	maxHeader = 64 << 10
	// offerFrom is the size from which sparing a file's bytes is worth a round trip.
	offerFrom    = 32 << 10
	streamBuffer = 64 << 10

	haveIt, sendIt = 0, 1
)

// A Stream is the sink that passes entries to another machine. After an error it takes no more.
type Stream struct {
	peer    io.ReadWriter
	out     *bufio.Writer
	digests *Digests
	broken  error
}

// NewStream returns a stream to a peer that calls [Receive]. With digests, it offers large files before sending them.
func NewStream(peer io.ReadWriter, digests *Digests) *Stream {
	return &Stream{peer: peer, out: bufio.NewWriterSize(peer, streamBuffer), digests: digests}
}

// Put sends an entry.
func (s *Stream) Put(ctx context.Context, entry Entry, content io.Reader) error {
	if s.broken == nil {
		if err := s.put(ctx, entry, content); err != nil {
			s.broken = cannot("send", path.Join(entry.Item, entry.Below), err)
		}
	}
	return s.broken
}

func (s *Stream) put(ctx context.Context, entry Entry, content io.Reader) (err error) {
	header := &wire.Header{
		Item: entry.Item, Below: entry.Below, Directory: entry.Mode.IsDir(), Mode: uint32(entry.Mode.Perm()),
		Size: entry.Size, ModifiedNanos: entry.Modified.UnixNano(),
	}
	if file, ok := content.(*os.File); ok && s.digests != nil && entry.Size >= offerFrom {
		if header.Digest, err = s.digests.of(ctx, file, entry.Size); err != nil {
			return err
		}
	}
	if _, err := protodelim.MarshalTo(s.out, header); err != nil {
		return err
	}
	if header.Digest != nil {
		var answer [1]byte
		if err = s.out.Flush(); err == nil {
			_, err = io.ReadFull(s.peer, answer[:])
		}
		if err != nil || answer[0] == haveIt {
			return err
		}
	}
	return Copy(ctx, s.out, content, entry.Size)
}

// End tells the peer that it has had everything.
func (s *Stream) End() error {
	if s.broken != nil {
		return s.broken
	}
	_, err := protodelim.MarshalTo(s.out, &wire.Header{End: true})
	return cmp.Or(err, s.out.Flush())
}

// A Cache keeps files by their digest.
type Cache interface {
	// Use passes a file's content to use, from the cache if it is there, and else from fetch.
	Use(ctx context.Context, digest []byte, size int64, fetch func() (io.Reader, error), use func(io.Reader) error) error
}

// Receiving is how [Receive] goes about it.
type Receiving struct {
	Cache   Cache // nil if no offers are expected
	Persist bool  // after the sink has refused an entry, go on with the others
}

var errCutShort = errors.New("the other machine stopped sending")

// Receive passes the entries of a peer's [Stream] to a sink, and returns the first error.
func Receive(ctx context.Context, peer io.ReadWriter, sink Sink, how Receiving) (first error) {
	in := bufio.NewReaderSize(peer, streamBuffer)
	for ctx.Err() == nil && (first == nil || how.Persist) {
		header := &wire.Header{}
		if err := (protodelim.UnmarshalOptions{MaxSize: maxHeader}).UnmarshalFrom(in, header); err != nil {
			return cmp.Or(first, fmt.Errorf("%w: %w", errCutShort, err))
		}
		if header.End {
			return first
		}
		if header.Size < 0 || header.Directory && header.Size > 0 || header.Digest != nil && how.Cache == nil {
			return cmp.Or(first, errors.New("the other machine sent something that is not a file"))
		}
		Moved(ctx)
		entry, content := entryOf(header), &io.LimitedReader{R: in, N: header.Size}
		put := func(content io.Reader) error { return sink.Put(ctx, entry, content) }
		if header.Digest == nil {
			first = cmp.Or(first, put(content))
		} else {
			first = cmp.Or(first, takeOffer(ctx, peer, header, content, how.Cache, put))
		}
		if content.N > 0 && how.Persist {
			_ = Copy(ctx, io.Discard, content, content.N) // if that fails, so does the next header
		}
	}
	return cmp.Or(first, ctx.Err())
}

func entryOf(header *wire.Header) Entry {
	entry := Entry{
		Item: header.Item, Below: header.Below, Mode: fs.FileMode(header.Mode).Perm(),
		Size: header.Size, Modified: time.Unix(0, header.ModifiedNanos),
	}
	if header.Directory {
		entry.Mode |= fs.ModeDir
	}
	return entry
}

func takeOffer(ctx context.Context, peer io.Writer, header *wire.Header, content *io.LimitedReader, cache Cache, put func(io.Reader) error) error {
	asked := false
	fetch := func() (io.Reader, error) {
		asked = true
		_, err := peer.Write([]byte{sendIt})
		return content, err
	}
	return cache.Use(ctx, header.Digest, header.Size, fetch, func(file io.Reader) error {
		if !asked {
			content.N = 0
			if _, err := peer.Write([]byte{haveIt}); err != nil {
				return err
			}
		}
		return put(file)
	})
}
