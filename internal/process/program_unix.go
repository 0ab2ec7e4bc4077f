//go:build unix

package process

import (
	"errors"
	"io/fs"
	"os"
)

// makeWay does nothing, since a rename replaces even a program that is running.
func makeWay(string) {}

// LinkProgram gives a program another name.
func LinkProgram(program, link string) error {
	if old, _ := os.Readlink(link); old == program {
		return nil
	}
	_ = os.Remove(link) // if it stays, making the new one fails
	if err := os.Symlink(program, link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
