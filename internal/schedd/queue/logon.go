package queue

import (
	"errors"
	"runtime"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// checkLogon refuses a job of a shared pool for which Windows would have to log its owner on. That takes a stored password.
// A job that could also run on Unix is let in, and each Windows machine turns it away.
func (s Site) checkLogon(ad classad.Scope) error {
	const cause = " needs the owner's password on Windows, and a shared pool cannot store credentials yet; remove it, or use a personal pool, whose jobs are their owner's already"
	switch has := job.Of(ad); {
	case !s.Shared:
	case has.Bool("LoadProfile", false):
		return errors.New("load_profile" + cause)
	case has.Bool("RunAsOwner", false) && (job.NeedsWindows(ad.Lookup(classad.NameOf("Requirements"))) || runtime.GOOS == "windows" && !has.SeeksSlots()):
		return errors.New("run_as_owner" + cause)
	}
	return nil
}
