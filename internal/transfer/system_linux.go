package transfer

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const canSyncFileSystems = true

// syncFileSystems syncs, once each, the file systems that the directories are on.
func syncFileSystems(dirs map[string]bool) error {
	synced := map[uint64]bool{}
	for dir := range dirs {
		var stat unix.Stat_t
		if unix.Stat(dir, &stat) != nil || synced[stat.Dev] {
			continue
		}
		synced[stat.Dev] = true
		file, err := os.Open(dir)
		if err == nil {
			err = errors.Join(unix.Syncfs(int(file.Fd())), file.Close())
		}
		if err != nil {
			return cannot("sync", dir, err)
		}
	}
	return nil
}

// changeTime returns when a file last changed in any way, which unlike its modification time cannot be set back.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
