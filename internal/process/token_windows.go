package process

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// Stranger is the user id of any caller who does not have this process's rights.
const Stranger = -2

// UIDOf returns the user id that stands for a caller's token: that of this process, for its own user and for administrators,
// and the lent one for a service's job.
func UIDOf(token windows.Token) int {
	own, ownErr := windows.GetCurrentProcessToken().GetTokenUser()
	caller, callerErr := token.GetTokenUser()
	restricted, _ := token.IsRestricted() // only Wine fails this for a token whose user can be read
	admins, adminsErr := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if errors.Join(ownErr, callerErr, adminsErr) != nil {
		return Stranger
	}
	if restricted {
		return confinedUID(token, caller.User.Sid, own.User.Sid)
	}
	same := !IsService() && caller.User.Sid.Equals(own.User.Sid) && caller.User.Attributes&windows.SE_GROUP_USE_FOR_DENY_ONLY == 0
	if admin, _ := token.IsMember(admins); admin || same {
		return os.Getuid()
	}
	return Stranger
}

// Become fails: here a process gets its rights when it is started, from [Program.Confinement].
func (Credentials) Become() error { return errors.ErrUnsupported }
