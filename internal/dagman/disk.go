package dagman

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/osfile"
)

// replace writes a file that others see only when it is whole.
func replace(path string, durable bool, write func(io.Writer) error) error {
	file, err := osfile.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	if err = write(file); err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err = osfile.Rename(file.Name(), path); err == nil && durable {
		_ = osfile.Sync(filepath.Dir(path)) // not every file system can, and the file is whole under one name or the other
	}
	return err
}

// rewrite is replace, but it leaves a link or a device such as /dev/null what it is.
func rewrite(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		return replace(path, false, write)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// isRegular keeps the loop from waiting on a pipe.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}
