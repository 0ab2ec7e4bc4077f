package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Landing is the sink for a job's outputs. It takes only what the job's description allows, and puts it
// where that says. A file has its final name only when it is complete.
type Landing struct {
	// Declined names outputs that were passed over, since they would have replaced something of the user's
	// that the description does not list.
	Declined []string

	plan           *wire.TransferPlan
	listed, inputs map[string]bool
	entered        map[within]bool
	written        Written
	ceiling        ceiling
	names          namer
	// A dot directory that this job makes holds a mark until it is whole, so that a second try may enter it.
	marks []string

	linker     *linker     // or nil
	streamMode fs.FileMode // of a new file
}

// A within is a directory of a listed item.
type within struct{ item, dir string }

// NewLanding returns the sink for one run's outputs.
func NewLanding(plan *wire.TransferPlan) *Landing {
	l := &Landing{plan: plan, listed: listedOutputs(plan), inputs: map[string]bool{}, entered: map[within]bool{}, written: Written{dirs: map[string]bool{}}}
	l.ceiling = ceiling{mb: plan.MaxOutputMb, command: "max_transfer_output_mb"}
	l.names = newNamer(paths.Local, remapOutput)
	for _, item := range plan.Inputs {
		l.inputs[path.Clean(item)] = true
	}
	return l
}

// TakeOver lets outputs be linked out of a sandbox on this machine, in which nothing will run again.
// The mask is this process's umask.
func (l *Landing) TakeOver(scratch string, mask fs.FileMode) {
	l.linker, l.streamMode = newLinker(scratch), 0o666&^mask
}

// Put stores an output.
func (l *Landing) Put(ctx context.Context, entry Entry, content io.Reader) error {
	to, err := l.destination(entry)
	if err == nil {
		err = l.ceiling.admit(entry)
	}
	switch {
	case errors.Is(err, errDeclined):
		return nil
	case err != nil:
		return err
	case entry.Mode.IsDir():
		err = l.makeDir(to.path, entry.Mode.Perm()|0o700)
		if err == nil && to.chosen && strings.HasPrefix(filepath.Base(to.path), ".") {
			l.marks = append(l.marks, l.ownName(to.path, ""))
			err = os.WriteFile(l.ownName(to.path, ""), nil, 0o600)
		}
		l.entered[within{entry.Item, cmp.Or(entry.Below, ".")}] = err == nil
	case l.linked(to.path, entry, content):
		l.written.files, l.written.dirs[filepath.Dir(to.path)] = append(l.written.files, to.path), true
	case isStream(entry.Item):
		err = l.overwrite(ctx, to.path, entry, content)
	default:
		err = l.replace(ctx, to, entry, content)
	}
	if l.written.bytes += entry.Size; err != nil {
		return cannot("write", to.path, err)
	}
	return nil
}

// PutAt stores an output at a path of the caller's choice.
func (l *Landing) PutAt(ctx context.Context, path string, entry Entry, content io.Reader) (err error) {
	if entry.Mode.IsDir() {
		err = l.makeDir(path, entry.Mode.Perm()|0o700)
	} else {
		err = l.replace(ctx, place{path: path}, entry, content)
	}
	if l.written.bytes += entry.Size; err != nil {
		return cannot("write", path, err)
	}
	return nil
}

func (l *Landing) linked(target string, entry Entry, content io.Reader) bool {
	mode := entry.Mode.Perm()
	if isStream(entry.Item) {
		mode = l.streamMode
	}
	source, ok := content.(*os.File)
	return ok && l.linker != nil && l.linker.link(source, target, mode)
}

// makeDir makes a directory and any that are missing above it, up to the job's own, which must exist.
func (l *Landing) makeDir(dir string, mode fs.FileMode) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() || filepath.Clean(dir) == filepath.Clean(l.plan.Iwd) {
		return err
	}
	parent := filepath.Dir(strings.TrimRight(filepath.ToSlash(dir), "/"))
	if volume := filepath.VolumeName(dir); volume != "" && len(dir) <= len(volume)+1 {
		return syscall.ENOENT // a drive or a share cannot be made
	}
	if err := l.makeDir(parent, 0o777); err != nil {
		return err
	}
	l.written.dirs[parent] = true
	return os.MkdirAll(dir, mode) // another job may be making it too
}

// create opens a file, making the directories that it lacks.
func (l *Landing) create(name string, flags int, mode fs.FileMode) (*os.File, error) {
	flags |= os.O_WRONLY | os.O_CREATE | syscall.O_NONBLOCK // a FIFO with no reader is an error, not a wait
	file, err := osfile.OpenFile(name, flags, mode)
	if errors.Is(err, fs.ErrNotExist) {
		if err := l.makeDir(filepath.Dir(name), 0o777); err != nil {
			return nil, err
		}
		file, err = osfile.OpenFile(name, flags, mode)
	}
	if err == nil {
		l.written.dirs[filepath.Dir(name)] = true
	}
	return file, err
}

// overwrite fills a file in place. The standard streams keep their file's mode, and anyone who follows it.
func (l *Landing) overwrite(ctx context.Context, target string, entry Entry, content io.Reader) error {
	if old, err := os.Stat(target); err == nil && old.Mode().IsRegular() && isSource(old, content) {
		l.written.files = append(l.written.files, target)
		return nil // it has been linked into place, and to empty it would lose both
	}
	file, err := l.create(target, os.O_TRUNC, 0o666)
	if errors.Is(err, fs.ErrPermission) && l.plan.Foreign {
		// Its mode may have been chosen for another account to write it, and is the owner's to overrule.
		if info, failed := os.Stat(target); failed == nil && os.Chmod(target, info.Mode()|0o600) == nil {
			defer os.Chmod(target, info.Mode()) //nolint:errcheck // it was just allowed
			file, err = l.create(target, os.O_TRUNC, 0o666)
		}
	}
	if err != nil {
		return err
	}
	err = Copy(ctx, file, content, entry.Size)
	if info, failed := file.Stat(); err == nil && failed == nil && info.Mode().IsRegular() {
		err = patiently(ctx, entry.Size, file.Sync)
	}
	return cmp.Or(err, file.Close())
}

// replace writes beside the target and renames, so that a failure spoils no earlier version.
func (l *Landing) replace(ctx context.Context, to place, entry Entry, content io.Reader) error {
	target := to.path
	old, err := os.Lstat(target)
	if err == nil && old.Mode()&fs.ModeSymlink != 0 {
		if old, err = os.Stat(target); err == nil && isSource(old, content) {
			return nil // the job linked to the very file
		}
		if to.chosen {
			old, err = nil, fs.ErrNotExist // it is the link that is replaced
		} else if err == nil {
			target, err = filepath.EvalSymlinks(target)
		}
	}
	switch {
	case err != nil:
		return l.write(ctx, to.path, entry, content, false)
	case old.IsDir():
		return syscall.EISDIR
	case !old.Mode().IsRegular() && !to.chosen: // such as /dev/null
		return l.overwrite(ctx, target, entry, content)
	case old.Mode().Perm()&0o222 == 0:
		return syscall.EACCES // a rename could, but its owner has said not to
	}
	return l.write(ctx, target, entry, content, old.Size() > 0)
}

func isSource(info fs.FileInfo, content io.Reader) bool {
	file, ok := content.(*os.File)
	if !ok {
		return false
	}
	source, err := file.Stat()
	return err == nil && os.SameFile(source, info)
}

// write makes a file under a name of its own, which the job's next run would take over, and then renames it.
// If it supersedes something, it is synced first, or a power cut could lose both versions.
func (l *Landing) write(ctx context.Context, target string, entry Entry, content io.Reader, supersedes bool) error {
	dir, base := filepath.Split(target)
	partial := l.ownName(cmp.Or(dir, "."), base)
	file, err := l.create(partial, os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) && osfile.Remove(partial) == nil {
		file, err = l.create(partial, os.O_EXCL, 0o600)
	}
	if err != nil {
		return err
	}
	if err = cmp.Or(Copy(ctx, file, content, entry.Size), file.Chmod(entry.Mode.Perm())); err == nil && supersedes {
		err = patiently(ctx, entry.Size, file.Sync)
	}
	if err = cmp.Or(err, file.Close(), ctx.Err()); err == nil {
		err = osfile.Rename(partial, target)
	}
	if err != nil {
		_ = osfile.Remove(partial) // the first error is the one that matters
		return err
	}
	l.written.files = append(l.written.files, target)
	return nil
}

// ownName returns a name in a directory that is this job's, and the same in each of its tries.
func (l *Landing) ownName(dir, purpose string) string {
	sum := sha256.Sum256([]byte(l.plan.Job + "/" + purpose))
	return Resolve(dir, fmt.Sprintf(".kuntur-%x", sum[:8]))
}

// Finish takes the sender's result, makes all that was put durable, and returns the first error.
func (l *Landing) Finish(ctx context.Context, sent error) error {
	if err := cmp.Or(sent, l.Sync(ctx)); err != nil {
		return err
	}
	for _, mark := range l.marks {
		_ = osfile.Remove(mark) // one that stays opens the directory to nobody but this job
	}
	return nil
}

// Sync makes all that was put durable, under its name.
func (l *Landing) Sync(ctx context.Context) error { return l.written.Sync(ctx) }
