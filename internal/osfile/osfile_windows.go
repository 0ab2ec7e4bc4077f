package osfile

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/paths"
)

const (
	// patience is how long a call waits for another process to let go of a file.
	patience = 10 * time.Second

	shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
)

func isHeld(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_LOCK_VIOLATION) || errors.Is(err, windows.ERROR_USER_MAPPED_FILE)
}

// mayBeHeld is for renames and removals, where "access is denied" is often all that is said of a file that is open.
func mayBeHeld(err error) bool { return isHeld(err) || errors.Is(err, windows.ERROR_ACCESS_DENIED) }

func outwait(passing func(error) bool, call func() error) error {
	for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if err := call(); !passing(err) || time.Since(began) > patience {
			return err
		}
		time.Sleep(pause)
	}
}

// Verbatim returns a path that Windows takes as it is, however long it is and whatever it has below it.
func Verbatim(path string) string {
	if strings.HasPrefix(path, `\\?\`) {
		return path
	}
	full, err := filepath.Abs(path)
	switch {
	case err != nil || strings.HasPrefix(full, `\\.\`):
		return path
	case strings.HasPrefix(full, `\\`):
		return `\\?\UNC` + full[1:]
	}
	return `\\?\` + full
}

// open keeps nobody else from doing anything with the file.
func open(path string, access uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(Verbatim(path))
	if err != nil {
		return windows.InvalidHandle, err
	}
	return windows.CreateFile(name, access, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
}

// openItself opens a file or a link to ask about it or to change its protections. It asks for no more than the access,
// whereas CreateFile adds the right to synchronize, which an access list can deny even to the owner.
func openItself(path string, access uint32) (handle windows.Handle, _ error) {
	name, err := windows.NewNTUnicodeString(`\??\` + strings.TrimPrefix(Verbatim(path), `\\?\`))
	if err != nil {
		return windows.InvalidHandle, err
	}
	object := windows.OBJECT_ATTRIBUTES{ObjectName: name, Attributes: windows.OBJ_CASE_INSENSITIVE}
	object.Length = uint32(unsafe.Sizeof(object))
	err = windows.NtCreateFile(&handle, access, &object, &windows.IO_STATUS_BLOCK{}, nil, 0, shareAll, windows.FILE_OPEN,
		windows.FILE_OPEN_REPARSE_POINT|windows.FILE_OPEN_FOR_BACKUP_INTENT, 0, 0)
	if status, failed := errors.AsType[windows.NTStatus](err); failed {
		return windows.InvalidHandle, status.Errno()
	}
	return handle, err
}

// Outwait makes a call again while another process's hold on a file is in its way, for a while.
func Outwait(call func() error) error { return outwait(isHeld, call) }

// Open opens a file to read it. It may be renamed or removed meanwhile, which [os.Open] would prevent.
func Open(path string) (*os.File, error) {
	var handle windows.Handle
	if err := Outwait(func() (err error) { handle, err = open(path, windows.GENERIC_READ); return err }); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// Follow is [Open] for what may be a pipe.
func Follow(path string) (*os.File, error) { return Open(path) }

// OpenFile is [os.OpenFile].
func OpenFile(path string, flags int, mode fs.FileMode) (file *os.File, err error) {
	if paths.Windows.IsNull(path) {
		path, flags = os.DevNull, flags&^os.O_TRUNC // which Wine refuses for a device
	}
	err = Outwait(func() error { file, err = os.OpenFile(path, flags, mode); return err })
	return file, err
}

// Rename is [os.Rename], and replaces a file that was opened with [Open] where the file system can.
func Rename(from, to string) error {
	return outwait(mayBeHeld, func() error {
		err := os.Rename(from, to)
		if mayBeHeld(err) && filepath.Dir(from) == filepath.Dir(to) && renameOver(from, to) == nil {
			return nil
		}
		return err
	})
}

// Remove is [os.Remove].
func Remove(path string) error { return Outwait(func() error { return os.Remove(path) }) }

// renameOver relies on [os.Root] asking for the semantics of POSIX.
func renameOver(from, to string) error {
	dir, err := os.OpenRoot(filepath.Dir(from))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Rename(filepath.Base(from), filepath.Base(to))
}

// Child returns the path of an entry that a directory was found to have, even if its name is a device's or ends in a dot.
func Child(dir, name string) string {
	if paths.Windows.Check(name) != nil {
		dir = Verbatim(dir)
	}
	return strings.TrimRight(dir, `\/`) + `\` + name
}

// Sync makes a file or a directory durable, unless it is gone or shuts out everyone. Only a writer may ask for that.
func Sync(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Mode()&0o200 == 0 && os.Chmod(path, 0o666) == nil {
		defer os.Chmod(path, info.Mode()) //nolint:errcheck // it was just allowed
	}
	var handle windows.Handle
	if err == nil {
		err = Outwait(func() (err error) { handle, err = open(path, windows.GENERIC_WRITE); return err })
	}
	if err == nil {
		err = cmp.Or(windows.FlushFileBuffers(handle), windows.CloseHandle(handle))
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || info != nil && info.IsDir() { // not every file system syncs a directory
		return nil
	}
	return err
}

// Identity tells an open file from one that has replaced it. The time of creation would not: a new file inherits that
// of one that has just lost the same name.
func Identity(file *os.File, _ fs.FileInfo) uint64 {
	var about windows.ByHandleFileInformation
	_ = windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &about) // then all files look alike
	return uint64(about.FileIndexHigh)<<32 | uint64(about.FileIndexLow)
}

func inspect(path string) (about windows.ByHandleFileInformation, _ error) {
	handle, err := openItself(path, windows.FILE_READ_ATTRIBUTES)
	if err != nil {
		return about, err
	}
	err = cmp.Or(windows.GetFileInformationByHandle(handle, &about), windows.CloseHandle(handle))
	return about, err
}

// Links returns how many names a file has, or 0 if that cannot be told.
func Links(path string) int {
	about, _ := inspect(path)
	return int(about.NumberOfLinks)
}

// Mode returns the kind of an open file, and the permissions that a copy of it should have. Go would have everyone
// write it, and would call it irregular if it is kept in a cloud. What looks like a program for Unix may be run.
func Mode(file *os.File, info fs.FileInfo) fs.FileMode {
	mode := info.Mode() &^ (fs.ModeIrregular | 0o022)
	if mode.IsDir() {
		return mode | 0o755 // its read-only attribute means something else
	}
	var start [4]byte
	if mode.IsRegular() {
		_, _ = file.ReadAt(start[:], 0) // a short read leaves zeros
	}
	if bytes.HasPrefix(start[:], []byte("#!")) || string(start[:]) == "\x7fELF" {
		mode |= 0o111
	}
	return mode
}

// Hidden reports whether a file is hidden in some other way than by a dot at the start of the path's last part: by its
// attribute, as AppData is, or by a dot that its short name, such as SSH~1, leaves out.
func Hidden(path string) bool {
	name, err := windows.UTF16PtrFromString(Verbatim(path))
	if err != nil {
		return false
	}
	var found windows.Win32finddata
	search, err := windows.FindFirstFile(name, &found)
	if err != nil {
		return false
	}
	_ = windows.FindClose(search) // it has been read
	return found.FileAttributes&windows.FILE_ATTRIBUTE_HIDDEN != 0 || found.FileName[0] == '.'
}
