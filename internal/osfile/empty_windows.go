package osfile

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// staysWhenEmpty reports whether a directory is read-only, or shuts out even its owner.
func staysWhenEmpty(dir string) bool {
	about, err := inspect(dir)
	return about.FileAttributes&windows.FILE_ATTRIBUTE_READONLY != 0 || errors.Is(err, fs.ErrPermission)
}

// plain undoes [Verbatim].
func plain(path string) string {
	if share, ok := strings.CutPrefix(path, `\\?\UNC\`); ok {
		return `\\` + share
	}
	return strings.TrimPrefix(path, `\\?\`)
}

// loosen takes the protections off a tree. The removal will say what still resists.
func loosen(dir string) {
	info, err := os.Lstat(dir)
	loosenEntry(Verbatim(dir), err != nil || info.IsDir())
}

func loosenEntry(path string, isDir bool) {
	// A hard link shares its protections with a file that may be outside, and a free hand in its directory is enough.
	if !isDir && Links(path) != 1 {
		return
	}
	// The owner of a file may change its access list, whatever that says.
	change(path, windows.WRITE_DAC, func(handle windows.Handle) error {
		own, err := ownAccess()
		if err != nil {
			return err
		}
		// Unlike SetSecurityInfo, this passes nothing on to what is below.
		return windows.SetKernelObjectSecurity(handle, windows.DACL_SECURITY_INFORMATION, own)
	})
	change(path, windows.FILE_WRITE_ATTRIBUTES, func(handle windows.Handle) error {
		basic := struct {
			times         [4]int64 // zeros leave them as they are
			attributes, _ uint32
		}{attributes: windows.FILE_ATTRIBUTE_NORMAL}
		return windows.SetFileInformationByHandle(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	})
	if about, err := inspect(path); !isDir || err != nil || about.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		loosenEntry(Child(path, entry.Name()), entry.IsDir())
	}
}

// change acts on a link itself, and not on what it leads to.
func change(path string, access uint32, act func(windows.Handle) error) {
	if handle, err := openItself(path, access); err == nil {
		_, _ = act(handle), windows.CloseHandle(handle)
	}
}

// ownAccess gives every right to this process's user. It starts from the token's default list, which is the one that a
// restricted token passes too.
var ownAccess = sync.OnceValues(func() (*windows.SECURITY_DESCRIPTOR, error) {
	token, buffer := windows.GetCurrentProcessToken(), make([]byte, 64<<10)
	user, err := token.GetTokenUser()
	if size := uint32(len(buffer)); err == nil {
		err = windows.GetTokenInformation(token, windows.TokenDefaultDacl, &buffer[0], size, &size)
	}
	if err != nil {
		return nil, err
	}
	list, err := windows.ACLFromEntries([]windows.EXPLICIT_ACCESS{{
		AccessPermissions: windows.GENERIC_ALL, AccessMode: windows.GRANT_ACCESS,
		Trustee: windows.TRUSTEE{TrusteeForm: windows.TRUSTEE_IS_SID, TrusteeValue: windows.TrusteeValueFromSID(user.User.Sid)},
	}}, *(**windows.ACL)(unsafe.Pointer(&buffer[0])))
	runtime.KeepAlive(user)
	if err != nil {
		return nil, err
	}
	descriptor, err := windows.NewSecurityDescriptor()
	if err == nil {
		err = descriptor.SetDACL(list, true, false)
	}
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(list)
	return descriptor.ToSelfRelative()
})
