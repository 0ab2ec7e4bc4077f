package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Landing is the sink for a job's outputs. It takes only what the job's description allows, and puts it
// where that says. A file has its final name only when it is complete.
type Landing struct {
	plan   *wire.TransferPlan
	listed map[string]bool
	files  []string        // written, and not yet synced
	dirs   map[string]bool // that have new names in them
}

// NewLanding returns the sink for one run's outputs.
func NewLanding(plan *wire.TransferPlan) *Landing {
	l := &Landing{plan: plan, listed: map[string]bool{}, dirs: map[string]bool{}}
	for _, item := range plan.Outputs {
		l.listed[item] = true
	}
	return l
}

// Put stores an output.
func (l *Landing) Put(ctx context.Context, entry Entry, content io.Reader) error {
	target, err := l.destination(entry)
	if err != nil {
		return err
	}
	switch {
	case entry.Mode.IsDir():
		err = l.makeDir(target, entry.Mode.Perm()|0o700)
	case isStream(entry.Item):
		err = l.overwrite(ctx, target, entry, content)
	default:
		err = l.replace(ctx, target, entry, content)
	}
	if err != nil {
		return cannot("write", target, err)
	}
	return nil
}

func (l *Landing) destination(entry Entry) (string, error) {
	plan, plain := l.plan, entry.Below == "" && !entry.Mode.IsDir()
	var name string
	switch {
	case plain && slices.Contains(streams(plan), entry.Item):
		name = plan.Stdout
		if entry.Item == StderrName {
			name = plan.Stderr
		}
	case plan.Listed && l.listed[entry.Item] && (entry.Below == "" || filepath.IsLocal(entry.Below)):
		name = path.Join(arrival(entry.Item, plan.PreservePaths), entry.Below)
		if listedAs := path.Join(entry.Item, entry.Below); plan.Remaps[listedAs] != "" {
			name = listedAs
		}
	case plain && !plan.Listed && filepath.IsLocal(entry.Item) && filepath.Base(entry.Item) == entry.Item:
		name = entry.Item
	default:
		return "", fmt.Errorf("%q is not among the job's outputs: %w", path.Join(entry.Item, entry.Below), syscall.EPERM)
	}
	return Resolve(plan.Iwd, remap(plan.Remaps, name, entry.Mode.IsDir())), nil
}

// remap applies the rule for a name, or else for the nearest directory above it.
func remap(rules map[string]string, name string, isDir bool) string {
	for from := name; from != "." && from != "/"; from = path.Dir(from) {
		to := rules[from]
		switch {
		case to == "":
		case from == name && !isDir && strings.HasSuffix(to, "/"):
			return to + path.Base(name)
		default:
			return to + strings.TrimPrefix(name, from)
		}
	}
	return name
}

// makeDir makes a directory and any that are missing above it, up to the job's own, which must exist.
func (l *Landing) makeDir(dir string, mode fs.FileMode) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() || filepath.Clean(dir) == filepath.Clean(l.plan.Iwd) {
		return err
	}
	parent := filepath.Dir(strings.TrimRight(dir, "/"))
	if err := l.makeDir(parent, 0o777); err != nil {
		return err
	}
	l.dirs[parent] = true
	return os.MkdirAll(dir, mode) // another job may be making it too
}

// create opens a file, making the directories that it lacks.
func (l *Landing) create(name string, flags int, mode fs.FileMode) (*os.File, error) {
	flags |= os.O_WRONLY | os.O_CREATE | syscall.O_NONBLOCK // a FIFO with no reader is an error, not a wait
	file, err := os.OpenFile(name, flags, mode)
	if errors.Is(err, fs.ErrNotExist) {
		if err := l.makeDir(filepath.Dir(name), 0o777); err != nil {
			return nil, err
		}
		file, err = os.OpenFile(name, flags, mode)
	}
	l.dirs[filepath.Dir(name)] = true
	return file, err
}

// overwrite fills a file in place. The standard streams keep their file's mode, and anyone who follows it.
func (l *Landing) overwrite(ctx context.Context, target string, entry Entry, content io.Reader) error {
	file, err := l.create(target, os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		l.files = append(l.files, target)
	}
	return errors.Join(fill(ctx, file, content, entry.Size), file.Close())
}

// replace writes beside the target and renames, so that a failure spoils no earlier version.
func (l *Landing) replace(ctx context.Context, target string, entry Entry, content io.Reader) error {
	switch info, err := os.Lstat(target); {
	case err != nil || info.Mode().IsRegular():
	case info.IsDir():
		return syscall.EISDIR
	default: // the user's own link, or a device such as /dev/null
		return l.overwrite(ctx, target, entry, content)
	}
	dir, _ := filepath.Split(target)
	partial := dir + ".kuntur-" + rand.Text()[:12]
	file, err := l.create(partial, os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(ctx, file, content, entry.Size), file.Chmod(entry.Mode.Perm()), file.Close()); err == nil {
		err = os.Rename(partial, target)
	}
	if err != nil {
		_ = os.Remove(partial) // the first error is the one that matters
		return err
	}
	l.files = append(l.files, target)
	return nil
}

// manyFiles is the count at which one sync of the whole file system beats one for each file.
const manyFiles = 16

// Sync makes all that was put durable, under its name.
func (l *Landing) Sync() error {
	if len(l.files) >= manyFiles && canSyncFileSystems {
		return syncFileSystems(l.dirs)
	}
	for _, name := range l.files {
		if err := syncPath(name); err != nil {
			return cannot("sync", name, err)
		}
	}
	for dir := range l.dirs {
		SyncDir(dir)
	}
	return nil
}

func syncPath(name string) error {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrPermission) {
		file, err = os.OpenFile(name, os.O_WRONLY, 0)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // its owner has taken it already
	}
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// SyncDir makes a directory's names durable where it can. One that may be written but not read cannot be
// opened, and some file systems have no such call.
func SyncDir(dir string) { _ = syncPath(dir) }
