package osfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/kuntur-htc/kuntur/internal/paths"
)

// Errno returns the number that Linux has for an error, so that a hold's subcode means the same whichever machine
// failed. An error that Linux lacks keeps its own number, and one with none has 0.
func Errno(err error) int32 {
	errno, _ := errors.AsType[syscall.Errno](err)
	for _, known := range []struct {
		linux int32
		here  []syscall.Errno
	}{
		{1, []syscall.Errno{syscall.EPERM}},
		{2, []syscall.Errno{windows.ERROR_PATH_NOT_FOUND, windows.ERROR_INVALID_DRIVE, windows.ERROR_BAD_NETPATH, windows.ERROR_BAD_NET_NAME}},
		{5, []syscall.Errno{syscall.EIO, windows.ERROR_IO_DEVICE, windows.ERROR_CRC}},
		{7, []syscall.Errno{syscall.E2BIG}},
		{8, []syscall.Errno{syscall.ENOEXEC, windows.ERROR_BAD_EXE_FORMAT, windows.ERROR_EXE_MACHINE_TYPE_MISMATCH}},
		{10, []syscall.Errno{syscall.ECHILD}},
		{13, []syscall.Errno{syscall.EACCES, windows.ERROR_ACCESS_DENIED}},
		{16, []syscall.Errno{windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION, windows.ERROR_USER_MAPPED_FILE}},
		{17, []syscall.Errno{syscall.EEXIST, windows.ERROR_FILE_EXISTS, windows.ERROR_ALREADY_EXISTS}},
		{20, []syscall.Errno{windows.ERROR_DIRECTORY}},
		{21, []syscall.Errno{syscall.EISDIR}},
		{22, []syscall.Errno{syscall.EINVAL, windows.ERROR_INVALID_NAME}},
		{NoSpace, []syscall.Errno{syscall.ENOSPC, windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED}},
		{30, []syscall.Errno{windows.ERROR_WRITE_PROTECT}},
		{TooManyLinks, []syscall.Errno{windows.ERROR_TOO_MANY_LINKS}},
		{36, []syscall.Errno{windows.ERROR_FILENAME_EXCED_RANGE}},
		{40, []syscall.Errno{syscall.ELOOP, windows.ERROR_CANT_RESOLVE_FILENAME}},
		{110, []syscall.Errno{syscall.ETIMEDOUT}},
	} {
		if slices.Contains(known.here, errno) {
			return known.linux
		}
	}
	return int32(errno)
}

// An explained error has words of its own, and the number of its cause.
type explained struct {
	error
	words string
}

func (e explained) Error() string { return e.words }
func (e explained) Unwrap() error { return e.error }

// Explain returns the error of a call on a file, with what else the system can tell.
func Explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if unseen := CheckDrive(path); unseen != nil {
		return unseen
	}
	words := strings.TrimSuffix(err.Error(), ".") // the system's are sentences
	if mayBeHeld(err) {
		if names := holders(path); names != nil {
			words += "; it is open in " + strings.Join(names, ", ")
		}
	}
	return explained{err, words}
}

// CheckDrive returns an error if a path is on a drive that this process cannot see. It asks no file system, and so cannot hang.
func CheckDrive(path string) error {
	drive := strings.ToUpper(paths.Drive(paths.Windows.Slashed(path)))
	if drive == "" {
		return nil
	}
	if present, err := windows.GetLogicalDrives(); err != nil || present&(1<<(drive[0]-'A')) != 0 {
		return nil //nolint:nilerr // then whoever uses the drive finds out
	}
	remedy := `connect it, or write a UNC path such as \\server\share in its place`
	if share := rememberedShare(drive); share != "" {
		remedy = "write the UNC path " + share + " in its place"
	}
	return explained{windows.ERROR_PATH_NOT_FOUND, fmt.Sprintf(
		"the drive %c"+Unseen+": it is absent, or was mapped in another logon session (a service and an elevated prompt each have their own); %s", drive[0], remedy)}
}

// rememberedShare returns what this user has a drive mapped to at each logon, or "".
func rememberedShare(drive string) string {
	key, err := registry.OpenKey(registry.CURRENT_USER, `Network\`+drive[:1], registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	share, _, _ := key.GetStringValue("RemotePath")
	return share
}

// holders names a few of the processes of this machine that have a file open.
func holders(path string) (names []string) {
	handle, err := openItself(path, windows.FILE_READ_ATTRIBUTES)
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // nothing was written

	const fileProcessIDsUsingFileInformation, mostNamed = 47, 4
	var using struct {
		count uint32
		pids  [64]uintptr
	}
	if windows.NtQueryInformationFile(handle, &windows.IO_STATUS_BLOCK{}, (*byte)(unsafe.Pointer(&using)), uint32(unsafe.Sizeof(using)), fileProcessIDsUsingFileInformation) != nil {
		return nil
	}
	for _, pid := range using.pids[:min(int(using.count), len(using.pids))] {
		if uint32(pid) != windows.GetCurrentProcessId() && len(names) < mostNamed {
			names = append(names, processName(uint32(pid)))
		}
	}
	return names
}

func processName(pid uint32) string {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return fmt.Sprint("process ", pid)
	}
	defer windows.CloseHandle(process) //nolint:errcheck // it was only asked
	var image [1024]uint16
	if size := uint32(len(image)); windows.QueryFullProcessImageName(process, 0, &image[0], &size) != nil {
		return fmt.Sprint("process ", pid)
	}
	return fmt.Sprintf("%s (process %d)", filepath.Base(windows.UTF16ToString(image[:])), pid)
}
