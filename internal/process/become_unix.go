//go:build unix

package process

import (
	"fmt"
	"syscall"
)

// Become gives up root for good. The user cannot attach to a process that has done so, whereas one that is
// started as that user is open to them until it calls [Harden].
func (c Credentials) Become() error {
	err := syscall.Setgroups(c.Groups)
	if err == nil {
		err = syscall.Setgid(c.GID)
	}
	if err == nil {
		err = syscall.Setuid(c.UID)
	}
	if err != nil {
		return fmt.Errorf("become uid %d: %w", c.UID, err)
	}
	return nil
}
