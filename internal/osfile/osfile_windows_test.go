package osfile

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// link makes a junction, which unlike a symbolic link needs no privilege.
func link(t *testing.T, target, name string) {
	must(t, os.Mkdir(name, 0o700))
	handle, err := open(name, windows.GENERIC_WRITE)
	must(t, err)
	text := windows.StringToUTF16(`\??\` + target)
	size := uint16(2 * len(text))
	request := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	request, _ = binary.Append(request, binary.LittleEndian, append(append([]uint16{size + 10, 0, 0, size - 2, size, 0}, text...), 0))
	if err := windows.DeviceIoControl(handle, windows.FSCTL_SET_REPARSE_POINT, &request[0], uint32(len(request)), nil, 0, new(uint32), nil); err != nil {
		t.Logf("this system makes no junction: %v", err)
	}
	must(t, windows.CloseHandle(handle))
}

// shut gives a directory every attribute, and an access list that allows nothing.
func shut(t *testing.T, dir string) {
	must(t, windows.SetFileAttributes(windows.StringToUTF16Ptr(Verbatim(dir)), windows.FILE_ATTRIBUTE_READONLY|windows.FILE_ATTRIBUTE_HIDDEN|windows.FILE_ATTRIBUTE_SYSTEM))
	nobody, err := windows.SecurityDescriptorFromString("D:P")
	must(t, err)
	change(dir, windows.WRITE_DAC, func(handle windows.Handle) error {
		must(t, windows.SetKernelObjectSecurity(handle, windows.DACL_SECURITY_INFORMATION, nobody))
		return nil
	})
}

// hold opens a file as a scanner might, sharing it with nobody.
func hold(t *testing.T, path string) (release func()) {
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.GENERIC_READ, 0, nil, windows.OPEN_ALWAYS, 0, 0)
	must(t, err)
	return func() { _ = windows.CloseHandle(handle) }
}

func TestABriefHoldIsOutwaited(t *testing.T) {
	closed := func(file *os.File, err error) error {
		file.Close()
		return err
	}
	for name, call := range map[string]func(string) error{
		"Open":     func(path string) error { return closed(Open(path)) },
		"OpenFile": func(path string) error { return closed(OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)) },
		"Sync":     Sync,
		"Remove":   Remove,
		"Rename":   func(path string) error { return Rename(path, path+".old") },
		"Rename onto": func(path string) error {
			return errors.Join(os.WriteFile(path+".new", nil, 0o600), Rename(path+".new", path))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "file")
			release := hold(t, path)
			if err := call(path); !mayBeHeld(err) {
				t.Errorf("%s, while the file is held: %v", name, err)
			}
			time.AfterFunc(patience/2, release)
			if err := call(path); err != nil {
				t.Errorf("%s, as the file is let go: %v", name, err)
			}
		})
	}
}

func TestAFileThatIsBeingReadCanBeReplaced(t *testing.T) {
	if windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil {
		t.Skip("Wine replaces no file that is open")
	}
	path := filepath.Join(t.TempDir(), "status")
	must(t, os.WriteFile(path, []byte("old"), 0o600), os.WriteFile(path+".new", []byte("new"), 0o600))
	old, err := Open(path)
	must(t, err)
	defer old.Close()
	must(t, Rename(path+".new", path))
	if text, err := os.ReadFile(path); string(text) != "new" {
		t.Errorf("it has %q, and %v", text, err)
	}
}

func TestEmptyNamesTheFileThatResists(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(dir+`\sub`, 0o700), os.WriteFile(dir+`\other`, nil, 0o600))
	release := hold(t, dir+`\sub\held`)
	err := Empty(dir)
	if left, _ := os.ReadDir(dir); len(left) != 1 || err == nil || !strings.HasPrefix(err.Error(), "cannot remove "+dir+`\sub\held: `) {
		t.Errorf("it left %v, and %v", left, err)
	}
	release()
	must(t, Empty(dir), os.Remove(dir))
}

func TestADriveThatCannotBeSeenIsToldWithItsShare(t *testing.T) {
	_, err := Open(`q:\data`)
	if err = Cause(`q:\data`, err); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "the drive Q: cannot be seen") || !strings.Contains(err.Error(), "UNC path") {
		t.Error(err)
	}
	key, existed, err := registry.CreateKey(registry.CURRENT_USER, `Network\Q`, registry.SET_VALUE)
	if must(t, err); existed {
		t.Skip("this user has a drive Q:")
	}
	defer registry.DeleteKey(registry.CURRENT_USER, `Network\Q`) //nolint:errcheck // it was just made
	must(t, key.SetStringValue("RemotePath", `\\files\lab`), key.Close(), CheckDrive(t.TempDir()), CheckDrive(`\\files\lab`))
	if err := CheckDrive("Q:"); err == nil || !strings.HasSuffix(err.Error(), `write the UNC path \\files\lab in its place`) {
		t.Error(err)
	}
}
