// Package transfer moves a job's files: its inputs into a sandbox, and its outputs back.
//
// A sender walks files and passes each as an [Entry] to a [Sink]. [SendInputs] feeds a [Sandbox], and
// [SendOutputs] a [Landing]. The sender never names a destination: the sink works that out from the job's
// own plan. Between two machines, the sender feeds a [Stream], and [Receive] feeds the sink from it.
//
//	plan.go         which files travel; ceilings.go, how much may
//	inputs.go       into a sandbox
//	outputs.go      out of one; destination.go, where each goes; landing.go and linker_linux.go, how it is stored
//	written.go      syncing what has arrived
//	stream.go       between machines; digests.go, what spares a file the journey
//	routes.go       the files that have URLs, which package urls moves
//	checkpoint.go   a job's saved state
//	spooled.go      a job whose directory is in the spool
//	foreign.go      for a receiver that is not Kuntur's own
//	names.go        what a sink refuses on Windows; a plan has slashes, since the two ends may differ
//
// Whatever touches a user's path runs in a delegate, with that user's rights.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Names that the system gives to files of the sandbox.
const (
	StdoutName    = "_condor_stdout"
	StderrName    = "_condor_stderr"
	JobAdName     = ".job.ad"
	MachineAdName = ".machine.ad"

	JavaLauncherName = ".java_launcher.jar"
	JavaOutcomeName  = ".java_outcome"
)

// An Entry is a file or a directory on its way.
type Entry struct {
	Item     string // what the job's description calls it, or a directory above it
	Below    string // its path under that directory, with slashes; "" for the item itself
	Mode     fs.FileMode
	Size     int64
	Modified time.Time
}

// A Sink takes entries, each directory before what it holds. Content is nil for a directory.
type Sink interface {
	Put(ctx context.Context, entry Entry, content io.Reader) error
}

// linkTypes are those of a symbolic link and of a junction.
const linkTypes = fs.ModeSymlink | fs.ModeIrregular

// A sender walks trees, following symbolic links.
type sender struct {
	sink  Sink
	bytes int64
	skip  func(Entry) bool
	avoid fs.FileInfo // a directory that is never entered, or nil
}

// SendFile sends one file, as the item of that name.
func SendFile(ctx context.Context, file, item string, sink Sink) error {
	return (&sender{sink: sink}).send(ctx, file, Entry{Item: item}, nil)
}

// SendTree sends all that is in a directory, for a [Sandbox] to put at its top.
func SendTree(ctx context.Context, dir string, sink Sink) error {
	return SendFile(ctx, dir, "./", sink)
}

func (s *sender) send(ctx context.Context, file string, entry Entry, above []fs.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	source, err := osfile.Open(file)
	if err != nil {
		return cannot("read", file, err)
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return cannot("read", file, err)
	}
	Moved(ctx)
	mode := osfile.Mode(source, info)
	entry.Mode, entry.Modified = mode&(fs.ModeDir|fs.ModePerm), info.ModTime()
	switch {
	case s.avoid != nil && os.SameFile(info, s.avoid):
		return nil
	case info.IsDir() && slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return cannot("read", file, syscall.ELOOP)
	case info.IsDir():
		return s.sendDir(ctx, source, entry, append(above, info))
	case mode.IsRegular():
		entry.Size = info.Size()
	case file != os.DevNull:
		return fmt.Errorf("cannot transfer %s, which is neither a file nor a directory: %w", file, syscall.EINVAL)
	}
	s.bytes += entry.Size
	return s.sink.Put(ctx, entry, source)
}

func (s *sender) sendDir(ctx context.Context, dir *os.File, entry Entry, above []fs.FileInfo) error {
	children, err := dir.ReadDir(0)
	if err != nil {
		return cannot("read", dir.Name(), err)
	}
	if err := s.sink.Put(ctx, entry, nil); err != nil {
		return err
	}
	var first error // one bad file does not keep the others back
	for _, child := range children {
		below := Entry{Item: entry.Item, Below: path.Join(entry.Below, child.Name())}
		if child.Type()&(fs.ModeSocket|fs.ModeNamedPipe) != 0 || s.skip != nil && s.skip(below) {
			continue
		}
		err := s.send(ctx, osfile.Child(dir.Name(), child.Name()), below, above)
		if dangling := child.Type()&linkTypes != 0 && errors.Is(err, fs.ErrNotExist); first == nil && !dangling {
			first = err
		}
	}
	return first
}

// Copy copies size bytes, in pieces so that it can report progress and a large file can be given up.
func Copy(ctx context.Context, to io.Writer, content io.Reader, size int64) error {
	const piece = 8 * wire.ParcelBytes
	for ; size > 0; size -= piece {
		if err := ctx.Err(); err != nil {
			return err
		}
		left := &io.LimitedReader{R: content, N: min(size, piece)}
		if err := copyPiece(to, left); err != nil {
			return err
		}
		if left.N > 0 {
			return fmt.Errorf("its source became shorter while it was read: %w", syscall.EIO)
		}
		Moved(ctx)
	}
	return nil
}

// copyPiece leaves the copying between two files to the kernel. Anything else goes a parcel at a time: each smaller
// step would wake every process along the way.
func copyPiece(to io.Writer, from *io.LimitedReader) error {
	_, fromFile := from.R.(*os.File)
	if file, ok := to.(*os.File); ok && fromFile {
		_, err := file.ReadFrom(from)
		return err
	}
	return wire.Pump(to, from)
}

type progressKey struct{}

// WithProgress returns a context under which a transfer calls report each time it gets a little further.
// That tells one that is slow from one that is stuck.
func WithProgress(ctx context.Context, report func()) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// Moved reports progress to whoever [WithProgress] named.
func Moved(ctx context.Context) {
	if report, ok := ctx.Value(progressKey{}).(func()); ok {
		report()
	}
}

// cannot words a failure with the path that the user knows, and keeps its errno.
func cannot(verb, file string, err error) error {
	return fmt.Errorf("cannot %s %s: %w", verb, file, osfile.Cause(file, err))
}

// Resolve returns the path of a file of this machine that is named from a directory.
func Resolve(dir, file string) string { return paths.Local.Resolve(dir, file) }
