package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A place is where the service lives. There is no choice, since whoever could rename a directory on the way would own the machine.
type place struct{ state, program string }

func findPlace() (place, error) {
	data, first := windows.KnownFolderPath(windows.FOLDERID_ProgramData, 0)
	programs, second := windows.KnownFolderPath(windows.FOLDERID_ProgramFiles, 0)
	return place{filepath.Join(data, name), filepath.Join(programs, name, "kuntur.exe")}, cmp.Or(first, second)
}

func (p place) configFile() string { return filepath.Join(p.state, "condor_config") }

func (p place) logs() string { return filepath.Join(p.state, "log") }

// failureFile has the reason why the service last ended, if it failed.
func (p place) failureFile() string { return filepath.Join(p.logs(), "ServiceFailure") }

// Who may use a directory, besides SYSTEM and the administrators. No right is inherited from above, where all users may add files.
const (
	private  = "O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
	listable = private + "(A;;0x1200a9;;;BU)" // programs look at each directory on the way to their own
	readable = private + "(A;OICI;0x1200a9;;;BU)"
)

// Prepare makes the service's directories, and returns the one that its machine is to join in.
func Prepare() (dir string, _ error) {
	p, err := findPlace()
	if err != nil {
		return "", err
	}
	manager, err := connect() // which tells one who is no administrator before a token is spent
	if err != nil {
		return "", err
	}
	defer manager.Disconnect() //nolint:errcheck // it was not used
	for _, each := range [][2]string{
		{p.state, listable}, {filepath.Join(p.state, "execute"), listable}, {filepath.Join(p.state, "spool"), private},
		{filepath.Join(p.state, "run"), readable}, {p.logs(), private}, {filepath.Dir(p.program), readable},
	} {
		if err := protect(each[0], each[1]); err != nil {
			return "", err
		}
	}
	return p.state, nil
}

// protect makes a directory that is never open to others, even for a moment. It takes over none that a user may have filled.
func protect(dir, rights string) error {
	descriptor, err := windows.SecurityDescriptorFromString(rights)
	if err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: descriptor}
	if err = windows.CreateDirectory(windows.StringToUTF16Ptr(dir), &attributes); errors.Is(err, fs.ErrExist) {
		if err = checkTrusted(dir); err != nil {
			return fmt.Errorf("%s is there already, and %w; a user could make the service do anything, so move it away", dir, err)
		}
	}
	if err != nil {
		return fmt.Errorf("make %s: %w", dir, err)
	}
	return nil
}

func checkTrusted(dir string) error {
	if info, err := os.Lstat(dir); err != nil || info.Mode().Type() != fs.ModeDir {
		return cmp.Or(err, errors.New("is not a plain directory"))
	}
	descriptor, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	installer, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	return checkWriters(descriptor, installer.User.Sid)
}

// checkWriters fails if anyone but the system, the administrators and the installer could change what a descriptor guards.
func checkWriters(descriptor *windows.SECURITY_DESCRIPTOR, installer *windows.SID) error {
	const deleteChild = 0x40
	const changes = windows.FILE_WRITE_DATA | windows.FILE_APPEND_DATA | deleteChild | windows.DELETE | windows.WRITE_DAC | windows.WRITE_OWNER |
		windows.GENERIC_WRITE | windows.GENERIC_ALL
	trusted := func(sid *windows.SID) bool {
		return sid.IsWellKnown(windows.WinLocalSystemSid) || sid.IsWellKnown(windows.WinBuiltinAdministratorsSid) || sid.Equals(installer)
	}
	if owner, _, err := descriptor.Owner(); err != nil || owner == nil || !trusted(owner) {
		return errors.New("is not an administrator's")
	}
	acl, _, err := descriptor.DACL()
	if err != nil || acl == nil {
		return errors.New("is open to everyone")
	}
	for i := range uint32(acl.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(acl, i, &entry); err != nil {
			return err
		}
		if sid := (*windows.SID)(unsafe.Pointer(&entry.SidStart)); entry.Header.AceType != windows.ACCESS_DENIED_ACE_TYPE && entry.Mask&changes != 0 && !trusted(sid) {
			return fmt.Errorf("%s may write there", sid)
		}
	}
	return nil
}
