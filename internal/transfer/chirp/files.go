package chirp

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// notFollowing are the commands that are about a symbolic link, and not about what it leads to.
	notFollowing = "remove rmdir readlink lstat lchown"
	// changing are those that change a file under all its names, or give it a name that an output could be written through.
	changing = "put write truncate chmod chown lchown utime link"

	statFormat   = "device: %d\ninode: %d\nmode: %d\nnlink: %d\nuid: %d\ngid: %d\nrdevice: %d\nsize: %d\nblksize: %d\nblocks: %d\natime: %s\nmtime: %s\nctime: %s\n"
	statfsFormat = "f_type: %d\nf_bsize: %d\nf_blocks: %d\nf_bfree: %d\nf_bavail: %d\nf_files: %d\nf_ffree: %d\n"
)

// An operation is one command for files, under way.
type operation struct {
	*wire.ChirpRequest
	home home
	path string // the request's name, from the root
	in   io.Reader
	out  io.Writer
}

// Perform carries out a command on the files beneath a directory. Its input and output travel as frames.
// In a spooled job's directory, a file is first parted from the other jobs that share it.
func Perform(dir string, spooled bool, request *wire.ChirpRequest, peer wire.Frames) error {
	home, err := openHome(dir)
	if err != nil {
		return fmt.Errorf("the job's initial directory: %w", err)
	}
	defer home.Close()
	out := bufio.NewWriterSize(wire.FrameWriter{Frames: peer}, wire.FrameBytes)
	o := &operation{ChirpRequest: request, home: home, in: &wire.FrameReader{Frames: peer}, out: out}
	o.path, err = home.resolve(request.Name, !listed(notFollowing, request.Command))
	if err == nil && spooled && listed(changing, request.Command) {
		err = home.unshare(o.path)
	}
	if err == nil {
		err = cmp.Or(o.run(), out.Flush())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", request.Name, osfile.Cause(filepath.Join(dir, o.path), err))
	}
	return nil
}

// number returns one of the request's numbers, which are in the order of the command line.
func (o *operation) number(index int) int64 {
	if index < len(o.Numbers) {
		return o.Numbers[index]
	}
	return 0
}

// permissions leaves out setuid and the like.
func (o *operation) permissions() fs.FileMode { return fs.FileMode(o.number(0)).Perm() }

func (o *operation) run() error {
	switch o.Command {
	case "fetch":
		return o.read(math.MaxInt64)
	case "read":
		return o.read(o.number(0))
	case "put":
		return o.put()
	case "write":
		return o.change(0, func(file *os.File) error {
			return o.stride(math.MaxInt64, func(at, length int64) (int64, error) { return io.CopyN(io.NewOffsetWriter(file, at), o.in, length) })
		})
	case "truncate":
		return o.change(0, func(file *os.File) error { return file.Truncate(o.number(0)) })
	case "remove", "rmdir":
		return o.remove()
	case "link":
		return o.link()
	case "chmod":
		return o.alter(func() error { return o.home.Chmod(o.path, o.permissions()) })
	case "chown", "lchown":
		return o.alter(func() error { return o.home.Lchown(o.path, int(o.number(0)), int(o.number(1))) })
	case "utime":
		return o.home.Chtimes(o.path, time.Unix(o.number(0), 0), time.Unix(o.number(1), 0))
	}
	return o.inspect()
}

// alter changes who may use a file. The directory itself is left alone: it may be a home.
func (o *operation) alter(change func() error) error {
	if o.path == "." {
		return syscall.EPERM
	}
	return change()
}

func (o *operation) open(flags int) (*os.File, error) {
	file, err := o.home.OpenFile(o.path, flags|syscall.O_NONBLOCK, o.permissions())
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errors.New("it is not a regular file")
	}
	return file, nil
}

func (o *operation) read(limit int64) error {
	file, err := o.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return o.stride(limit, func(at, length int64) (int64, error) {
		return io.CopyN(o.out, io.NewSectionReader(file, at, length), length)
	})
}

// stride moves up to so many bytes from the request's offset on: in one piece, or in pieces that begin a skip apart.
func (o *operation) stride(limit int64, move func(at, length int64) (int64, error)) error {
	if o.Offset < 0 || o.StrideLength < 0 || o.StrideSkip < o.StrideLength {
		return errors.New("an offset may not be negative, nor a stride's skip less than its length")
	}
	for at := o.Offset; limit > 0 && at >= 0; at += o.StrideSkip {
		moved, err := move(at, min(limit, cmp.Or(o.StrideLength, limit), math.MaxInt64-at))
		if errors.Is(err, io.EOF) || err == nil && moved == 0 {
			return nil
		} else if err != nil {
			return err
		}
		limit -= moved
	}
	return nil
}

func (o *operation) put() error {
	flags := 0
	for _, letter := range o.Text {
		flag, known := map[rune]int{'w': 0, 'a': os.O_APPEND, 't': os.O_TRUNC, 'c': os.O_CREATE, 'x': os.O_EXCL}[letter]
		if flags |= flag; !known {
			return fmt.Errorf("the mode %q is not made of w, a, t, c and x", o.Text)
		}
	}
	return o.change(flags, func(file *os.File) error {
		_, err := io.Copy(file, o.in)
		transfer.SyncDir(filepath.Dir(file.Name()))
		return err
	})
}

// change writes to a file, and syncs it.
func (o *operation) change(flags int, write func(*os.File) error) error {
	file, err := o.open(os.O_WRONLY | flags)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Sync(), file.Close())
}

func (o *operation) remove() error {
	switch info, err := o.home.Lstat(o.path); {
	case err != nil:
		return err
	case o.path == ".":
		return syscall.EPERM
	case info.IsDir() && o.Command == "remove":
		return syscall.EISDIR
	case !info.IsDir() && o.Command == "rmdir":
		return syscall.ENOTDIR
	case info.IsDir() && o.Flag:
		return o.home.removeTree(o.path)
	}
	return o.home.Remove(o.path)
}

func (o *operation) link() error {
	if o.Flag {
		return errors.New("a job may make no symbolic link on the access point, since its outputs would follow it")
	}
	name, err := o.home.resolve(o.Text, false)
	if err != nil {
		return fmt.Errorf("cannot link it to %s: %w", o.Text, err)
	}
	return o.home.Link(o.path, name)
}

// inspect carries out the commands that only look.
func (o *operation) inspect() error {
	_, err := o.home.Lstat(o.path)
	if err != nil {
		return err
	}
	var text string
	switch o.Command {
	case "stat", "lstat":
		text, err = describe(filepath.Join(o.home.resolved, o.path))
	case "statfs":
		text, err = describeFileSystem(filepath.Join(o.home.resolved, o.path))
	case "access":
		err = access(filepath.Join(o.home.resolved, o.path), o.Text)
	case "readlink":
		text, err = o.home.Readlink(o.path)
		text += "\n"
	case "getdir":
		return o.list()
	default:
		return fmt.Errorf("this access point has no command %.40q", o.Command)
	}
	if err == nil {
		_, err = io.WriteString(o.out, text)
	}
	return err
}

func (o *operation) list() error {
	entries, err := fs.ReadDir(o.home.FS(), filepath.ToSlash(o.path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		fmt.Fprintln(o.out, entry.Name()) // the writer keeps its first error
		if !o.Flag {
			continue
		}
		if details, err := describe(filepath.Join(o.home.resolved, o.path, entry.Name())); err == nil {
			fmt.Fprint(o.out, details)
		}
	}
	return err
}
