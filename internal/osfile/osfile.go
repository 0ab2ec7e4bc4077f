// Package osfile has the calls on files in which Windows differs from Unix. There an open file can keep others from
// opening, renaming or removing it, and a virus scanner opens each new one; so a call that meets such a hold waits a
// little for it to end. On Unix, each is the plain call.
package osfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"time"
)

// Cause returns the error of a call on a file without the call's name and the path, and with what else the system
// can tell: that the file's drive cannot be seen, or which process has the file open.
func Cause(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	} else if linkError, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkError.Err
	}
	return Explain(path, err)
}

// Unseen is in the text of each error about a drive that is not there.
const Unseen = ": cannot be seen"

// The results of [Errno] that are compared. They are Linux's, and the first two are the same on every Unix.
const (
	NoSpace      = 28
	TooManyLinks = 31
)

// CloseDated gives a file that has been written its time, syncs it if asked, and closes it. Its name is the one under root.
func CloseDated(root *os.Root, name string, file *os.File, modified time.Time, sync bool) error {
	date := func() error { return root.Chtimes(name, time.Time{}, modified) }
	err := date()
	if err == nil && sync {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err == nil && runtime.GOOS == "windows" { // NTFS may date a file as its writer closes it
		return Outwait(date)
	}
	return err
}
