package process

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// Stranger is the user id of any caller who does not have this process's rights.
const Stranger = -2

// UIDOf returns the user id that stands for a caller's token: that of this process, for its own user and for administrators.
func UIDOf(token windows.Token) int {
	own, ownErr := windows.GetCurrentProcessToken().GetTokenUser()
	caller, callerErr := token.GetTokenUser()
	restricted, _ := token.IsRestricted() // only Wine fails this for a token whose user can be read
	admins, adminsErr := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if errors.Join(ownErr, callerErr, adminsErr) != nil || restricted {
		return Stranger
	}
	if admin, _ := token.IsMember(admins); admin || caller.User.Sid.Equals(own.User.Sid) && caller.User.Attributes&windows.SE_GROUP_USE_FOR_DENY_ONLY == 0 {
		return os.Getuid()
	}
	return Stranger
}

// Become fails: here a process gets its rights when it is started, from [Program.Token].
func (Credentials) Become() error { return errors.ErrUnsupported }
