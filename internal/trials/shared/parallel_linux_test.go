package shared

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestEachNodeHasItsOwnStreamsAsEachProcessDoes(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		root.Join(sh(t, root, "kuntur invite"), "foreign", "--filesystem-domain", testpool.Domain)
		alice := root.As("alice")
		sh(t, alice, "echo quinoa >0.in && echo potato >1.in && chmod 600 0.in 1.in")
		for _, universe := range []struct{ name, number, queue string }{
			{"vanilla", "$(Process)", "queue 2"},
			{"parallel", "$(Node)", "machine_count = 2\nqueue"},
		} {
			for _, transfer := range []string{"yes", "no"} {
				for _, mode := range []fs.FileMode{0, 0o644, 0o666} {
					t.Run(fmt.Sprintf("%s,%s,%o", universe.name, transfer, mode), func(t *testing.T) {
						sh(t, alice, "rm -f ?.out ?.err")
						if mode != 0 {
							sh(t, alice, fmt.Sprintf("echo something older | tee 0.out 1.out 0.err >1.err && chmod %o ?.out ?.err", mode))
						} else {
							mode = 0o644
						}
						complete(t, alice.In(t), shellJob("foreign", "cat; [ $(id -u) -ge 1500000000 ] && echo slot $N >&2")+fmt.Sprintf(
							"universe = %s\nshould_transfer_files = %s\nenvironment = N=%s\ninput = %[3]s.in\noutput = %[3]s.out\nerror = %[3]s.err\n%s\n",
							universe.name, transfer, universe.number, universe.queue))
						for n, word := range []string{"quinoa", "potato"} {
							name := filepath.Join(alice.Dir, fmt.Sprint(n))
							equal(t, "the output", describe(name+".out"), fmt.Sprint(aliceUID, " ", mode, " ", word, "\n"))
							equal(t, "the errors", describe(name+".err"), fmt.Sprint(aliceUID, " ", mode, " slot ", n, "\n"))
						}
					})
				}
			}
		}
	})
}

func TestANodeReachesAnotherUnderThatOnesAccount(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, "ENABLE_SSH_TO_JOB = false")
		machineOf(t, root, "foreign")
		alice := root.As("alice")
		complete(t, alice, shellJob(head, "id -u; $KUNTUR_RSH 1 id -u")+"universe = parallel\nmachine_count = 1\nshould_transfer_files = yes\noutput = out.$(Node)\nqueue\n"+
			shellJob("foreign", "id -u; $KUNTUR_MPIRUN none")+"queue\n")
		equal(t, "the accounts", sh(t, alice, "cat out.0"), fmt.Sprint(aliceUID, "\n", sh(t, alice, "cat out.1")))
		slotUID(t, sh(t, alice, "cat out.1 out.1"))
	})
}

func TestMPIRunsToItsEndOnTwoJoinedWorkers(t *testing.T) {
	testpool.Need(t, "mpicc.openmpi", "mpirun.openmpi", "mpicc.mpich", "mpiexec.hydra")
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		token := sh(t, root, "kuntur invite --uses 2 --uid-domain "+testpool.Domain)
		root.Join(token, "east")
		root.Join(token, "west")
		alice := root.As("alice")
		for _, name := range []string{"allreduce.c", "allreduce.sub"} {
			text, err := os.ReadFile("../../../examples/allreduce/" + name)
			check(t, err)
			alice.Write(name, string(text))
		}
		// Four nodes of one core, and then two of two.
		for _, run := range []string{"mpicc.mpich -o allreduce allreduce.c", "sed -i 's/^machine_count.*/machine_count = 2\\nrequest_cpus = 2/' allreduce.sub", "mpicc.openmpi -o allreduce allreduce.c"} {
			equal(t, run, sh(t, alice, run+" && timeout 60 kuntur run allreduce.sub >&2 && grep -c 'of 4 on .* has the sum 6' out.0"), "4")
			equal(t, "the machines", sh(t, alice, `condor_history -limit 1 -af AllRemoteHosts | tr , '\n' | cut -d @ -f 2 | sort -u`), "east\nwest")
		}
	})
}

func TestTheLossOfOneMachineRequeuesAllTheNodes(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		other, alice := machineOf(t, root, "native"), root.As("alice")
		// Each node notes its start, and lasts only in the first run. Node 0 fails as soon as it misses the other, as an mpirun does.
		cluster := submit(t, alice, shellJob(head, "[ -e again ] && echo 0 >>began && exit; echo 0 >>began; $KUNTUR_RSH 1 sleep 600")+
			"universe = parallel\nmachine_count = 1\nshould_transfer_files = no\n+ParallelShutdownPolicy = \"WAIT_FOR_ALL\"\nqueue\n"+
			shellJob("native", "[ -e again ] && echo 1 >>began && exit; echo 1 >>began; sleep 600")+"queue\n")
		testpool.Await(t, "both nodes", func() bool { return sh(t, alice, "cat began | wc -l; condor_q -af NumJobStarts | head -n 1") == "2\n1" })
		sh(t, alice, "touch again")
		other.Kill("condor_startd")
		equal(t, "held", settle(t, alice, cluster), "")
		equal(t, "the starts", sh(t, alice, "sort began | paste -s; condor_history "+cluster+".0 -af NumJobStarts ExitCode"), "0\t0\t1\t1\n2 0")
	})
}
