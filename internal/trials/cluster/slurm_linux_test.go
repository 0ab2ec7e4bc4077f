package cluster

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// slurmConfig has Slurm's timers at their quickest. The node claims more than it has, so that tests do not wait for
// each other. Jobs for the partition "closed" are accepted and never start, and "four" has that many cores.
const slurmConfig = `ClusterName=trial
SlurmctldHost=node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=DIR/munge.sock
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool
SlurmctldPidFile=DIR/slurmctld.pid
SlurmdPidFile=DIR/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/filetxt
JobCompLoc=DIR/jobcomp
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=128
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize=10001
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
NodeName=node NodeAddr=127.0.0.1 CPUs=64 RealMemory=131072
PartitionName=main Nodes=node Default=YES MaxTime=INFINITE State=UP
PartitionName=four Nodes=node MaxCPUsPerNode=4 MaxTime=INFINITE State=UP
PartitionName=closed Nodes=node MaxTime=INFINITE State=DOWN
`

func slurmDir() string { return filepath.Join(os.TempDir(), "slurm") }

func slurmVariable() string { return "SLURM_CONF=" + filepath.Join(slurmDir(), "slurm.conf") }

// onSlurm returns a personal pool of alice's, not yet started, whose commands and daemons can use Slurm. The test
// runs beside the others, which use the same Slurm and the same account.
func onSlurm(t *testing.T, settings ...string) *testpool.Pool {
	t.Helper()
	t.Parallel()
	needSlurm(t)
	return testpool.NewPersonal(t, "alice", settings...).With(slurmVariable())
}

// needSlurm starts Slurm, if no test has. It ends with the namespaces.
func needSlurm(t *testing.T) {
	t.Helper()
	testpool.NeedIsolation(t)
	testpool.Need(t, "slurmctld", "slurmd", "sbatch", "munged", "ip", "mount")
	check(t, slurmStarted())
}

var slurmStarted = sync.OnceValue(func() error {
	dir := slurmDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	err := cmp.Or(
		os.MkdirAll(in("state"), 0o755), os.MkdirAll(in("spool"), 0o755),
		os.WriteFile(in("slurm.conf"), []byte(strings.ReplaceAll(slurmConfig, "DIR", dir)), 0o644),
		os.WriteFile(in("munge.key"), []byte(rand.Text()+rand.Text()), 0o600),
		// Slurm resolves with AI_ADDRCONFIG, which fails if 127.0.0.1 is the only address.
		run("ip", "addr", "add", "127.0.0.2/8", "dev", "lo"),
		// This is for commands whose environment has been cleared.
		run("mount", "--bind", dir, "/etc/slurm"),
		run("munged", "--force", "--key-file", in("munge.key"), "--socket", in("munge.sock"), "--pid-file", in("munged.pid"),
			"--log-file", in("munged.log"), "--seed-file", in("munged.seed")),
		serve(in("slurmctld.log"), "slurmctld", "-D"), serve(in("slurmd.log"), "slurmd", "-D"),
	)
	if err == nil && !rig.Eventually(func() bool {
		state, _ := slurmCommand("sinfo", "--noheader", "--partition=main", "--format=%t").Output()
		return string(state) == "idle\n"
	}) {
		logs, _ := exec.Command("tail", in("slurmctld.log"), in("slurmd.log")).Output()
		err = fmt.Errorf("the node of Slurm has not come up:\n%s", logs)
	}
	return err
})

// slurmCommand prepares a command of root's.
func slurmCommand(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Env = append(os.Environ(), slurmVariable())
	return command
}

func run(name string, args ...string) error {
	_, err := rig.Output(slurmCommand(name, args...))
	return err
}

// serve starts a server, which nothing waits for.
func serve(logPath, name string, args ...string) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	command := slurmCommand(name, args...)
	command.Stdout, command.Stderr = log, log
	return command.Start()
}

func TestSlurmRunsAJobAsItsUser(t *testing.T) {
	p := onSlurm(t)
	sh(t, p, "touch said && env -i PATH=$PATH sbatch --output said --wrap 'id -un'")
	awaitOutput(t, p, "cat said", "alice")
}
