//go:build unix

package desk

import (
	"time"

	"golang.org/x/sys/unix"
)

func accessed(path string) time.Time {
	var status unix.Stat_t
	if unix.Stat(path, &status) != nil {
		return time.Time{}
	}
	return time.Unix(status.Atim.Unix())
}
