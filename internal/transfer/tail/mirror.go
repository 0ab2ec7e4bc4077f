package tail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Mirror writes what [Send] sends of one file, from its start, to a path. What is there already is written over
// and not first removed, so whoever follows the file sees nothing when a broken copy begins again.
// After the eof, the copy is whole and synced.
func Mirror(ctx context.Context, path string, peer wire.Frames) error {
	file, err := osfile.OpenFile(path, os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	var end int64
	for {
		frame, err := peer.Recv()
		switch err = cmp.Or(ctx.Err(), err); {
		case err != nil:
		case frame.Eof:
			return settle(file, end)
		case frame.Channel == Restart:
			end, err = 0, cmp.Or(file.Truncate(0), peer.Send(&wire.Frame{Channel: Restart}))
		case frame.Offset != end:
			err = errors.New("a piece of the stream is out of place")
		default:
			_, err = file.WriteAt(frame.Data, end)
			end += int64(len(frame.Data))
		}
		if err != nil {
			return err
		}
	}
}

// Restart is the channel of the frame that empties a mirror, and of the one that says so.
const Restart = 1

func settle(file *os.File, size int64) error {
	own, err := file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(file.Name()); err != nil || !os.SameFile(own, named) || own.Size() != size {
		return fmt.Errorf("%s was changed by someone else", file.Name())
	}
	defer transfer.SyncDir(filepath.Dir(file.Name()))
	return file.Sync()
}
