//go:build unix

package submit

import "golang.org/x/sys/unix"

func (localFiles) Access(name string, write bool) error {
	if write {
		return unix.Access(name, unix.W_OK)
	}
	return unix.Access(name, unix.R_OK)
}
