package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/rig"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// A poolPair is a pool with no slots, and one that it has a token for.
type poolPair struct {
	*testing.T
	here, there *testpool.Pool
	resource    string
}

func newPoolPair(t *testing.T, settings ...string) poolPair {
	t.Parallel()
	port := testpool.FreePort(t)
	p := poolPair{T: t, resource: "condor far@lab 127.0.0.1:" + port}
	p.there = testpool.New(t, "NETWORK_INTERFACE=127.0.0.1", "COLLECTOR_PORT="+port, "SCHEDD_NAME=far@lab")
	p.there.Run("kuntur", "up")
	p.there.Run("kuntur", "invite") // which opens its port
	settings = append([]string{"DAEMON_LIST=MASTER,COLLECTOR,SCHEDD,JOB_ROUTER", "RESOURCE=" + p.resource, "GRIDMANAGER_RESOURCE_PROBE_INTERVAL=1"}, settings...)
	p.here = testpool.New(t, settings...)
	p.here = p.here.With("_CONDOR_SEC_TOKEN_DIRECTORY="+filepath.Join(p.here.Dir, "tokens"), "RESOURCE="+p.resource)
	return p
}

func (p poolPair) giveToken() {
	p.sh(p.here, "mkdir -p tokens")
	p.here.Write("tokens/far", p.there.Run("condor_token_create"))
}

func (p poolPair) sh(in *testpool.Pool, script string) string {
	p.Helper()
	stdout, err := rig.Output(in.Shell(script))
	if err != nil {
		p.Fatal(err)
	}
	return strings.TrimSpace(stdout)
}

func (p poolPair) await(in *testpool.Pool, script, want string) {
	p.Helper()
	got := ""
	defer func() {
		if !strings.Contains(got, want) {
			p.Logf("it last printed %q", got)
		}
	}()
	testpool.Await(p, script+" to print "+want, func() bool { got = p.sh(in, script); return strings.Contains(got, want) })
}

func (p poolPair) expect(in *testpool.Pool, script, want string) {
	p.Helper()
	if got := p.sh(in, script); got != want {
		p.Errorf("%s printed %q, want %q", script, got, want)
	}
}

func (p poolPair) submit(description string) {
	p.here.Write("job.sub", "universe = grid\ngrid_resource = $ENV(RESOURCE)\nlog = job.log\n"+description)
	p.here.Run("condor_submit", "job.sub")
}

func (p poolPair) expectEvents(id, want string) {
	p.Helper()
	got, err := testpool.Events(filepath.Join(p.here.Dir, "job.log"), id)
	if got = strings.NewReplacer("025 ", "", "026 ", "").Replace(got); err != nil || got != want {
		p.Errorf("job %s has the events %q, want %q: %v", id, got, want, err)
	}
}

const countQueued = "echo $(condor_q -af ClusterId | wc -l) queued"

func TestAJobForAPoolThatIsNotThereCanBeRemoved(t *testing.T) {
	p := newPoolPair(t)
	p.giveToken()
	p.there.Run("condor_off", "-schedd")
	p.submit("executable = /bin/true\nqueue")
	p.sh(p.here, "condor_rm 1 && condor_wait -wait 60 job.log")
	p.expectEvents("1.0", "000 009")
}

func TestAGridJobRunsInAnotherPoolWithItsFiles(t *testing.T) {
	p := newPoolPair(t, "MAX_TRANSFER_OUTPUT_MB=1")
	p.here.Write("work.sh", "#!/bin/sh\ntr a-z A-Z <data/in.txt >result.txt\necho \"$1\"\ncat\nexit 3\n")
	p.sh(p.here, "mkdir data; echo payload >data/in.txt; echo piped >stdin.txt")
	p.submit(`executable = work.sh
arguments = "'two words; $(DOLLAR)HOME'"
input = stdin.txt
output = job.out
transfer_input_files = data
transfer_output_remaps = "result.txt = data/out.txt"
on_exit_hold = ExitCode != 3
+remote_Colour = "red"
queue`)
	p.await(p.here, "condor_q -hold -af HoldReason", "ask its administrator for a token")
	p.giveToken()
	p.sh(p.here, "condor_release 1 && condor_wait -wait 60 job.log")
	p.expect(p.here, "cat job.out data/out.txt; condor_history -af ExitCode NumJobStarts", "two words; $HOME\npiped\nPAYLOAD\n3 1")
	p.expectEvents("1.0", "000 012 013 027 001 005")
	p.await(p.there, "condor_history -af JobStatus Colour OnExitHold", "4 red undefined")

	p.submit("executable = work.sh\ntransfer_input_files = gone.txt\nskip_filechecks = true\nqueue")
	p.await(p.here, "condor_q 2 -af HoldReasonCode HoldReasonSubCode", "13 2")
	p.submit("executable = /bin/true\ntransfer_output_files = never.txt\nqueue")
	p.await(p.here, "condor_q 3 -af HoldReasonCode HoldReason", "12 Job ")
	p.expect(p.here, "condor_q 3 -af HoldReason | grep -c 'at far@lab was held: .*never.txt'", "1")
	p.expect(p.there, countQueued, "0 queued")
	p.submit("shell = head -c 1100000 /dev/zero >big\nqueue")
	p.await(p.here, "condor_q 4 -af HoldReasonCode HoldReason", "33 The output files")
}

func TestHoldsAndRemovalsCrossToAnotherPool(t *testing.T) {
	p := newPoolPair(t)
	p.giveToken()
	p.submit("executable = /bin/sleep\ntransfer_executable = false\narguments = 600\nqueue 3")
	p.await(p.here, "condor_q -af JobStatus | xargs", "2 2 2")
	p.sh(p.here, "condor_hold 1.0 && condor_rm 1.1")
	p.await(p.there, countQueued, "1 queued")
	p.sh(p.there, "condor_qedit -constraint true Requirements false && condor_vacate_job -all")
	p.await(p.here, "condor_q 1.2 -af JobStatus", "1")
	p.await(p.here, "kuntur why 1.2 | grep -o 'kuntur why --pool.*' | sh", "equirements")
	p.sh(p.there, "condor_rm -all")
	p.await(p.here, "condor_q 1.2 -af HoldReason", "at far@lab was removed there: via condor_rm")
	p.sh(p.here, "condor_release 1.0")
	p.await(p.here, "condor_q 1.0 -af JobStatus NumJobStarts", "2 2")

	// While the other pool is away, jobs wait and say why; and a removal is not forgotten.
	p.there.Run("condor_off", "-schedd")
	p.await(p.here, "kuntur why 1.0", "out of reach")
	p.sh(p.here, "condor_rm 1")
	p.there.Run("condor_on", "-schedd")
	p.sh(p.here, "condor_wait -wait 60 job.log")
	p.expect(p.there, countQueued, "0 queued")
	p.expectEvents("1.0", "000 027 001 004 012 013 027 001 004 009")
}

func TestRoutedJobsRunInAnotherPoolOnceThroughKills(t *testing.T) {
	p := newPoolPair(t, "JOB_ROUTER_ROUTE_NAMES=Far", "JOB_ROUTER_ROUTE_Far=GridResource = $(RESOURCE)", "JOB_ROUTER_DEFAULT_MAX_JOBS_PER_ROUTE=8")
	p.giveToken()
	ran := filepath.Join(p.here.Dir, "ran")
	// Every eighth job waits for the test, so that each kill finds work under way.
	p.here.Write("work.sh", "#!/bin/sh\necho $1 >>"+ran+"\n[ $(($1 % 8)) != 7 ] || until [ -e "+ran+".$(($1 / 8)) ]; do sleep 0.05; done\necho $1 >out.$1\n")
	p.here.Write("job.sub", "executable = work.sh\narguments = $(Process)\nlog = job.log\nqueue 32")
	p.here.Run("condor_submit", "job.sub")
	kills := []func(){
		func() { p.here.Kill("condor_gridmanager") }, func() { p.there.Kill("condor_schedd") },
		func() { p.here.Kill("condor_schedd") }, func() { p.there.Kill("condor_schedd", "condor_collector") },
	}
	for i, kill := range kills {
		testpool.Await(t, "more jobs to have run", func() bool {
			text, _ := os.ReadFile(ran) // it is not there at first
			return strings.Count(string(text), "\n") > 8*i+2
		})
		kill()
		p.here.Write("ran."+string(rune('0'+i)), "")
	}
	p.sh(p.here, "condor_wait -wait 60 job.log")
	p.expect(p.here, "echo $(wc -l <ran) $(sort -u ran | wc -l) $(cat out.* | sort -u | wc -l) $(grep -c ^005 job.log) $(grep -c ^012 job.log)", "32 32 32 32 0")
	p.await(p.there, "echo $(condor_history -af ClusterId | wc -l) ended, $(condor_q -af ClusterId | wc -l) queued", "32 ended, 0 queued")
}
