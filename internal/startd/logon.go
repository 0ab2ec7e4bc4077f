package startd

import (
	"runtime"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// refuseLogons has a Windows machine turn away the jobs that ask for their owner's account or profile, unless its startd
// is that owner's own. It has no password with which to log anyone else on.
func (k *knobs) refuseLogons(env daemon.Env, ad job.Packed) job.Packed {
	if runtime.GOOS != "windows" && !strings.EqualFold(k.Get("OPSYS"), job.Windows) {
		return ad
	}
	var more job.Changes
	if more.Bool("HasWindowsRunAsOwner", !lendsUsers(env)); !lendsUsers(env) {
		more.Text("JobsRunAs", env.Self.Name)
	}
	more.Raw("NeedsNoLogon", "!(TARGET.RunAsOwner ?: false) && !(TARGET.LoadProfile ?: false) || (TARGET.Owner == MY.JobsRunAs) =?= true")
	requirements, _ := ad.Text("Requirements")
	more.Raw("Requirements", requirements+" && NeedsNoLogon")
	return ad.With(&more)
}
