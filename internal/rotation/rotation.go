// Package rotation knows how HTCondor names the files that a log leaves behind, and what it writes at their heads.
//
//	rotation.go   numbered files, for the global event log; dated ones, for the history and the daemons' logs
//	header.go     the event by which a reader finds its way among the numbered ones
package rotation

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/osfile"
)

// Old ends the name of the earlier file of a log that keeps only one.
const Old = ".old"

// Numbered returns the name of the file that is so many rotations old, for a log that keeps a number of them.
func Numbered(path string, age, keep int) string {
	switch {
	case age == 0:
		return path
	case keep == 1:
		return path + Old
	}
	return path + "." + strconv.Itoa(age)
}

// Shift makes each file of a log one older, and drops the one that would be too old. It stops at the first
// name that is free, so that nothing is lost if it was interrupted before.
func Shift(path string, keep int) error {
	free := 1
	for free < keep && exists(Numbered(path, free, keep)) {
		free++
	}
	for age := free; age > 0; age-- {
		if err := osfile.Rename(Numbered(path, age-1, keep), Numbered(path, age, keep)); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

const dateLayout = "20060102T150405"

// Date puts the time in a file's name, and removes all but the newest so many of the files named so.
func Date(path string, now time.Time, keep int) error {
	earlier, err := dated(path)
	if err != nil {
		return err
	}
	// Names must rise, also when two rotations share a second or the clock is put back.
	stamp := now.Format(dateLayout)
	if last := len(earlier) - 1; last >= 0 && stamp <= earlier[last] {
		latest, _ := time.Parse(dateLayout, earlier[last]) // dated has parsed it
		stamp = latest.Add(time.Second).Format(dateLayout)
	}
	if err := osfile.Rename(path, path+"."+stamp); err != nil {
		return err
	}
	for _, stamp := range earlier[:max(len(earlier)+1-max(keep, 1), 0)] {
		if err := osfile.Remove(path + "." + stamp); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// dated returns the times in the names of a log's earlier files, oldest first.
func dated(path string) (stamps []string, _ error) {
	dir, name := filepath.Split(path) // Dir would drop a .. that follows a link
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	for _, entry := range entries {
		if stamp, ok := strings.CutPrefix(entry.Name(), name+"."); ok && len(stamp) == len(dateLayout) {
			if _, err := time.Parse(dateLayout, stamp); err == nil {
				stamps = append(stamps, stamp)
			}
		}
	}
	return stamps, err
}

// Dated returns the earlier files that [Date] has left of a log, oldest first.
func Dated(path string) (paths []string, _ error) {
	stamps, err := dated(path)
	for _, stamp := range stamps {
		paths = append(paths, path+"."+stamp)
	}
	return paths, err
}
