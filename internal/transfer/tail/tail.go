// Package tail moves files that are still being written. [Send] reads them as they grow, and [Mirror] keeps a
// copy of one. Every piece says where it belongs, so a piece that is sent twice is not doubled.
package tail

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A file that is followed is looked at often while it grows, and ever more seldom while it does not.
// Notifications would need one of a user's 128 inotify instances, and miss writes through a mapping.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 500 * time.Millisecond
)

// Send sends the files that a request names by their paths, each on its own channel. A file's first frame may
// have no data, and so may the one that takes it back to its start when it has been truncated.
func Send(ctx context.Context, request *wire.Tail, peer wire.Frames) error {
	last := make(chan struct{}) // closed when one more pass is all that is wanted
	if request.Follow {
		go func() {
			_, _ = io.Copy(io.Discard, &wire.FrameReader{Frames: peer}) // a peer that is gone fails the last pass
			close(last)
		}()
	} else {
		close(last)
	}
	files, buffer := make([]*follower, len(request.Files)), make([]byte, wire.FrameBytes)
	for i, named := range request.Files {
		files[i] = &follower{TailedFile: named, channel: int32(i), peer: peer, buffer: buffer}
		defer func() { files[i].file.Close() }()
	}
	for pause, final := shortestPause, false; !final; pause = min(2*pause, longestPause) {
		select {
		case <-last:
			final = true
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		for _, f := range files {
			before := f.at
			if err := f.catchUp(); err != nil && (!request.Follow || !errors.Is(err, fs.ErrNotExist) || final) {
				return err
			}
			if f.at != before {
				pause = shortestPause / 2
			}
		}
	}
	if request.Verify {
		return files[0].verify()
	}
	return nil
}

type follower struct {
	*wire.TailedFile
	channel int32
	peer    wire.Frames
	buffer  []byte

	file *os.File // nil until it exists
	at   int64
	sum  uint32 // of what has been sent since the start
}

// catchUp sends what the file has now. It does not chase a writer that is faster than the peer.
func (f *follower) catchUp() error {
	fresh := f.file == nil
	if fresh {
		var err error
		if f.file, err = osfile.Open(f.Name); err != nil {
			return err
		}
	}
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", f.Name)
	}
	if fresh {
		if f.at, err = Start(f.file, info.Size(), f.TailedFile); err != nil {
			return err
		}
	}
	if info.Size() < f.at {
		f.at, f.sum, fresh = 0, 0, true
	}
	for ; fresh || f.at < info.Size(); fresh = false {
		n, err := f.file.ReadAt(f.buffer[:min(int64(len(f.buffer)), info.Size()-f.at)], f.at)
		if errors.Is(err, io.EOF) {
			return nil // it has just been truncated, as the next pass will see
		}
		if err == nil {
			err = f.peer.Send(&wire.Frame{Channel: f.channel, Offset: f.at, Data: f.buffer[:n]})
		}
		if err != nil {
			return err
		}
		f.at, f.sum = f.at+int64(n), crc32.Update(f.sum, crc32.IEEETable, f.buffer[:n])
	}
	return nil
}

// verify checks that the file under the name is now just what was sent.
func (f *follower) verify() error {
	file, err := osfile.Open(f.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, io.LimitReader(file, f.at+1))
	if err == nil && (size != f.at || sum.Sum32() != f.sum) {
		return fmt.Errorf("%s was rewritten after it was sent", f.Name)
	}
	return err
}

// Start returns the offset at which a request wants a file of some size to begin.
func Start(file io.ReaderAt, size int64, want *wire.TailedFile) (int64, error) {
	switch {
	case want.LastBytes != nil:
		return size - min(max(*want.LastBytes, 0), size), nil
	case want.LastLines == nil:
		return max(want.Offset, 0), nil
	case *want.LastLines <= 0:
		return size, nil
	}
	lines, buffer := *want.LastLines, make([]byte, 8<<10)
	for end := size - 1; end > 0; { // a line end in the last byte begins no line
		piece := buffer[:min(int64(len(buffer)), end)]
		end -= int64(len(piece))
		if _, err := file.ReadAt(piece, end); err != nil {
			return 0, err
		}
		for i, char := range slices.Backward(piece) {
			if char != '\n' {
				continue
			}
			if lines--; lines == 0 {
				return end + int64(i) + 1, nil
			}
		}
	}
	return 0, nil
}
