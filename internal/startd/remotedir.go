package startd

import (
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/transfer"
)

// remoteDir returns where remote_initialdir has the program start, or "". The job's files stay where they would be.
// A container has directories of its own, and a JVM is given its files by relative names.
func (r *run) remoteDir() string {
	dir := job.Of(r.Job).Text("RemoteIwd")
	if dir == "" || r.link.starter || r.container != nil || r.java != nil {
		return ""
	}
	return transfer.Resolve(r.setup.launch.Dir, dir)
}
