package submit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

// A FileSystem is the submitter's view of files. Names are absolute. Nothing is ever written.
type FileSystem interface {
	Stat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	Open(name string) (io.ReadCloser, error)
	// Access says why the file may not be read, or written, without opening it.
	Access(name string, write bool) error
}

// LocalFiles returns the file system of this machine.
func LocalFiles() FileSystem { return localFiles{} }

type localFiles struct{}

func (localFiles) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (localFiles) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (localFiles) Open(name string) (io.ReadCloser, error)    { return os.Open(name) }

const nullFile = paths.Null

func isNull(name string) bool { return name == "" || paths.Local.IsNull(name) }

// resolve makes name absolute, by the rules of the system that the directory is on.
func resolve(dir, name string) string {
	switch style := paths.StyleOf(dir); {
	case style == paths.Unix || !strings.Contains(name, "$$(["):
		return style.Resolve(dir, bare(dir, name))
	case style.Rooted(name): // its expression may have slashes
		return name
	}
	return strings.TrimSuffix(dir, `\`) + `\` + name
}

// bare takes off the quotes that users of Windows put around a path with spaces. No name there can have any.
func bare(dir, name string) string {
	if paths.StyleOf(dir) == paths.Windows {
		return unquote(name)
	}
	return name
}

// unlessUnseen returns the remedy for a missing file, or "" if its whole drive is missing, whose error has its own.
func unlessUnseen(path, remedy string) string {
	if osfile.CheckDrive(path) != nil {
		return ""
	}
	return remedy
}

// scheme returns the scheme of a URL, or "" for a file name.
func scheme(name string) string { return job.URL(name).Scheme() }

// isDeferred reports whether text holds a $$() that only a match fills in.
func isDeferred(text string) bool { return strings.Contains(text, "$$(") }

// reason is the message of a file error without the operation and the path.
func reason(err error) string {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = osfile.Cause(pathError.Path, err)
	}
	return err.Error()
}

// treeSize returns the bytes under a directory. It does not follow links to directories.
func treeSize(files FileSystem, dir string) (size int64) {
	entries, _ := files.ReadDir(dir) // the size is an estimate, and the transfer reports what it cannot read
	for _, entry := range entries {
		name := resolve(dir, entry.Name())
		if entry.IsDir() {
			size += treeSize(files, name)
		} else if info, err := files.Stat(name); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	return size
}

// readStart returns up to limit bytes of a regular file. Opening anything else might block.
func readStart(files FileSystem, name string, limit int64) ([]byte, error) {
	info, err := files.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// A memo remembers the results of a function for keys that are not huge, and forgets them all rather than grow without bound.
type memo[T any] map[string]T

func (m memo[T]) get(key string, compute func() T) T {
	value, ok := m[key]
	if !ok {
		if len(m) >= 1<<12 {
			clear(m)
		}
		if value = compute(); len(key) <= 1<<14 {
			m[key] = value
		}
	}
	return value
}
