package cluster

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

func TestAPilotLargerThanAnyNodeIsNamedAndReplaced(t *testing.T) {
	p := onSlurm(t, rig.Hosting()...)
	queueJobs(t, p, "executable = /bin/true\nrequest_memory = 1\nqueue 70")
	large := control(t, p, "slurm", "--name=misfit", "--max=1", "--cpus=70")
	large.await("The queued pilots cannot start: they are larger than Slurm can give (PartitionConfig)")
	contains(t, p.Run("kuntur", "why", "1.0"), "those queued on Slurm cannot start", "with lower --cpus")
	large.interrupt()
	awaitOutput(t, p, "kuntur pilot status", "No `kuntur pilot` is running for this pool.")
	control(t, p, "slurm", "--name=misfit", "--max=1", "--cpus=2", briefIdle())
	p.Run("condor_wait", "-wait", "120", "log")
}
