package chirp

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/kuntur-htc/kuntur/internal/osfile"
)

const blockBytes = 4096

// describe does not follow a link at the end of the path. What Windows lacks is 0.
func describe(path string) (string, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	kind := uint32(syscall.S_IFREG)
	if info.IsDir() {
		kind = syscall.S_IFDIR
	} else if info.Mode()&fs.ModeSymlink != 0 {
		kind = syscall.S_IFLNK
	}
	times := info.Sys().(*syscall.Win32FileAttributeData)
	date := func(t syscall.Filetime) string { return time.Unix(0, t.Nanoseconds()).Format(time.ANSIC) }
	return fmt.Sprintf(statFormat, 0, 0, kind|uint32(info.Mode().Perm()), osfile.Links(path), 0, 0, 0, info.Size(), blockBytes, (info.Size()+511)/512,
		date(times.LastAccessTime), date(times.LastWriteTime), date(times.CreationTime)), nil
}

func describeFileSystem(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	usage, err := disk.Usage(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(statfsFormat, 0, blockBytes, usage.Total/blockBytes, usage.Free/blockBytes, usage.Free/blockBytes, 0, 0), nil
}

// access opens the file, since nothing else takes its access list into account.
func access(path, letters string) error {
	if strings.Trim(letters, "rwxf") != "" {
		return fmt.Errorf("the mode %q is not made of r, w, x and f", letters)
	}
	info, err := os.Stat(path)
	for letter, flag := range map[string]int{"rx": os.O_RDONLY, "w": os.O_WRONLY} {
		if err == nil && strings.ContainsAny(letters, letter) && (flag == os.O_RDONLY || !info.IsDir()) {
			var file *os.File
			if file, err = osfile.OpenFile(path, flag, 0); err == nil {
				err = file.Close()
			}
		}
	}
	return err
}
