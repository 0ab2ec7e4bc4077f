package process

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
)

const asideMark = ".old-"

// makeWay frees a program's path. One that is running can be renamed but not removed, so it goes at a later call.
func makeWay(path string) {
	_ = os.Rename(path, path+asideMark+rand.Text()) // there may be none
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(path)+asideMark) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
}

// LinkProgram gives a program another name. Only some users may make a symbolic link here.
func LinkProgram(program, link string) error {
	own, _ := os.Stat(program)
	if old, err := os.Stat(link); err == nil && os.SameFile(own, old) {
		return nil
	}
	if makeWay(link); os.Link(program, link) == nil {
		return nil
	}
	return CopyProgram(program, link, 0o755) // on another volume, or on one with no links
}
