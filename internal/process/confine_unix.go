//go:build unix

package process

import "errors"

// IsService is false here, where a daemon for many users is root and switches to each.
func IsService() bool { return false }

// A Confinement is for Windows.
type Confinement struct{}

// Confine fails.
func Confine(int) (*Confinement, error) { return nil, errors.ErrUnsupported }

// Grant fails.
func (*Confinement) Grant(string) error { return errors.ErrUnsupported }

// ShutOutOf fails.
func (*Confinement) ShutOutOf(string) error { return errors.ErrUnsupported }

// Release does nothing.
func (*Confinement) Release() {}

// Grantee fails.
func Grantee(string) (uid int, granted bool, _ error) { return 0, false, errors.ErrUnsupported }

// CanRestrict is false.
func CanRestrict() bool { return false }
