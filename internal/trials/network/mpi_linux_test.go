package network

import (
	"path/filepath"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// The example, on workers that have no ssh, no account for its owner, and no names for each other.
func TestMPIRunsAcrossTwoWorkers(t *testing.T) {
	testpool.Need(t, "mpicc.openmpi", "mpirun.openmpi", "mpicc.mpich", "mpiexec.hydra")
	l := newLab(t, "NUM_CPUS=2")
	access := l.accessPoint("access", public)
	l.worker("east", public)
	l.worker("west", public)
	for _, name := range []string{"allreduce.c", "allreduce.sub"} {
		l.Write(filepath.Join(filepath.Base(access.home), name), l.read("../../../examples/allreduce", name))
	}
	for _, mpi := range []struct{ compiler, run string }{
		{"mpicc.openmpi", "kuntur run allreduce.sub"},
		// Over TCP, MPICH 4.0 often hangs in MPI_Finalize, whoever launches it. Package shared sees it to its end.
		{"mpicc.mpich", "condor_submit allreduce.sub stream_output=true; until [ $(cat out.0 | wc -l) = 4 ]; do sleep 0.1; done"},
	} {
		got := access.user(`rm -f out.*; %s -o allreduce allreduce.c
			timeout 60 sh -ec '%s' >&2 || { cat allreduce.log err.* >&2; exit 1; }
			sed 's/ on [a-z]*//' out.0 | sort
			grep -o 'on [a-z]*' out.0 | sort | uniq -c | tr -d ' '`, mpi.compiler, mpi.run)
		const want = "rank 0 of 4 has the sum 6\nrank 1 of 4 has the sum 6\nrank 2 of 4 has the sum 6\nrank 3 of 4 has the sum 6\n2oneast\n2onwest"
		if got != want {
			t.Errorf("built with %s, it printed\n%s\nand should print\n%s", mpi.compiler, got, want)
		}
	}
}
