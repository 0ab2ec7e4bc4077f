package shared

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestJobsRunAsTheirOwners(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		for _, c := range []struct {
			user, ids string
			uid       int
		}{{"alice", "4201 4201 4300", aliceUID}, {"bob", "4202 4202", bobUID}} {
			for _, transfer := range []string{"yes", "no"} {
				user := root.As(c.user)
				// The real and the saved ids matter too, or the job could take root's back.
				complete(t, user, shellJob(head, "echo $(id -u) $(id -G); grep -E ^[UG]id:\\|^CapPrm /proc/self/status | xargs; echo made >made")+
					"should_transfer_files = "+transfer+"\noutput = out\nerror = err\nlog = log\nqueue\n")
				ids := strings.Repeat(fmt.Sprint(" ", c.uid), 4)
				for name, content := range map[string]string{
					"out": fmt.Sprintf("%s\nUid:%s Gid:%[2]s CapPrm: 0000000000000000\n", c.ids, ids), "err": "", "made": "made\n",
				} {
					equal(t, c.user+"'s "+name+", transfer "+transfer, describe(filepath.Join(user.Dir, name)), fmt.Sprint(c.uid, " -rw-r--r-- ", content))
				}
				equal(t, "the log's owner", sh(t, user, "condor_wait log >/dev/null && stat -c %U:%G log && rm out err made log"), c.user+":"+c.user)
			}
		}
	})
}

func TestAJobHasItsOwnersGroups(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		sh(t, root, "mkdir -m 770 lab && echo data >lab/in && chmod 640 lab/in && chgrp -R lab lab")
		job := shellJob(head, "cat in") + fmt.Sprintf("should_transfer_files = yes\ntransfer_input_files = %s/lab/in\n", root.Dir) +
			fmt.Sprintf("+Out = \"%s/lab/out\"\n+TransferOut = true\nskip_filechecks = true\nqueue\n", root.Dir)
		bob := root.As("bob")
		if held := settle(t, bob, submit(t, bob, job)); !strings.Contains(held, "permission denied") {
			t.Errorf("bob is not in the group, and his job gave %q", held)
		}
		complete(t, root.As("alice"), job)
		equal(t, "the output", describe(root.Dir+"/lab/out"), "4201 -rw-r--r-- data\n")
	})
}

func TestOnlyPeopleHaveJobs(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		for _, name := range []string{"root", "daemon", "nobody"} {
			refused(t, root.As(name), submitHeld, "system account")
		}
		sh(t, root.As("alice"), submitHeld)
		for _, script := range []string{
			submitHeld, "condor_q -allusers", "condor_history", "condor_status", "condor_rm -all", "condor_ping", "condor_token_create", "kuntur invite",
		} {
			command := root.Shell(script)
			command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4999, Gid: 4999}}
			if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), `no account "4999"`) {
				t.Errorf("%s, with no account: %v\n%s", script, err, output)
			}
		}
		equal(t, "the queue", sh(t, root, "condor_q -allusers -af Owner JobStatus"), "alice 5")
	})
}

func TestNobodyActsOnAnothersJobs(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		alice, bob := root.As("alice"), root.As("bob")
		submit(t, alice, "executable = /bin/true\nqueue\nhold = true\nqueue\n")
		const show = "condor_q -allusers -long | grep -v ^ServerTime"
		before := sh(t, root, show)
		for _, tool := range []string{"condor_hold %s", "condor_release %s", "condor_rm %s", "condor_rm -forcex %s", "condor_qedit %s Cmd 1"} {
			for _, jobs := range []string{"1", "1.0", "1.1", "alice", "-constraint true"} {
				refused(t, bob, fmt.Sprintf(tool, jobs), "")
			}
			_ = bob.Shell(fmt.Sprintf(tool, "-all")).Run() // all of his own, which are none
		}
		refused(t, bob, "condor_hold 1.0", "ermission denied")
		equal(t, "alice's jobs", sh(t, root, show), before)
		refused(t, bob, "kuntur down", "only the user who started")
		refused(t, bob, "condor_reconfig", "ALLOW_ADMINISTRATOR does not cover bob")
		equal(t, "after her own commands", sh(t, alice, "(condor_hold 1.0 && condor_release 1.1) >/dev/null && condor_q -af JobStatus | xargs"), "5 1")
	})
}

func TestNobodyClaimsToBeAnother(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		bob := root.As("bob").With("USER=alice", "LOGNAME=alice")
		ran := 0
		for _, claim := range []string{
			`+Owner = "alice"`, `MY.oWnEr = "root"`, `+User = "alice@pool.test"`, `+OsUser = "alice"`, `+Owner = undefined`,
			`+Owner = strcat("ali", "ce")`, `+RemoteUser = "alice@pool.test"`, "accounting_group_user = alice\naccounting_group = lab", "run_as_owner = false",
		} {
			// First for the whole cluster, and then for one job of it.
			for _, lines := range []string{claim + "\nqueue 2\n", "queue\n" + claim + "\nqueue\n"} {
				bob.Write("job.sub", shellJob(head, "id -un")+"output = out.$(Cluster).$(Process)\n"+lines)
				output, err := bob.Shell("condor_submit -terse job.sub").Output()
				if err != nil {
					continue // which serves as well
				}
				cluster, _, _ := strings.Cut(string(output), ".")
				equal(t, "held", settle(t, bob, cluster), "")
				equal(t, claim, sh(t, bob, "cat out."+cluster+".* | xargs"), "bob bob")
				ran += 2
			}
		}
		if ran == 0 {
			t.Error("no claim got as far as the schedd")
		}
		testpool.Await(t, "the history", func() bool {
			return sh(t, root, "condor_history -af Owner User OsUser | grep -Ec '^bob bob@pool.test (bob|undefined)$' || true") == strconv.Itoa(ran)
		})
		cluster, _, _ := strings.Cut(sh(t, bob, submitHeld), ".")
		for _, name := range []string{"Owner", "owner", "User", "OsUser"} {
			refused(t, bob, "condor_qedit "+cluster+" "+name+` '"alice"'`, "")
		}
		equal(t, "after the edits", sh(t, bob, "condor_q -af Owner User"), "bob bob@pool.test")
	})
}

func TestQueueSuperusers(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, "QUEUE_SUPER_USERS = carol, bob@elsewhere.test")
		alice, carol := root.As("alice"), root.As("carol")
		submit(t, alice, "executable = /bin/true\nqueue 2\n")
		refused(t, root.As("bob"), "condor_hold 1.0", "ermission denied")
		sh(t, carol, "condor_hold 1.0")
		equal(t, "the reason", sh(t, alice, "condor_q 1.0 -af HoldReason"), "via condor_hold (by user carol)")
		refused(t, carol, `condor_qedit 1.0 Cmd '"/bin/false"'`, "")
		refused(t, carol, "condor_token_create -identity alice", "only for themselves")
		sh(t, carol, "condor_release 1.0 && condor_rm 1.1")
		sh(t, root, "condor_qedit 1.0 Note 7")
		equal(t, "the queue", sh(t, alice, "condor_q -af:j JobStatus Cmd Note"), "1.0 1 /bin/true 7")
	})
}

func TestANewcomerGetsAShareOfAFullPool(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		count := func(constraint string) int {
			return len(strings.Fields(sh(t, root, "condor_q -allusers -af ProcId -constraint '"+constraint+"'")))
		}
		const short = "executable = /bin/sleep\narguments = 0.2\nqueue "
		submit(t, root.As("alice"), short+"2000\n")
		testpool.Await(t, "a full pool", func() bool { return count("JobStatus == 2") == 4 })
		cluster := submit(t, root.As("bob"), short+"8\n")
		before := count(`Owner == "alice"`)
		equal(t, "held", settle(t, root, cluster), "")
		// Her jobs are the clock, which runs slow on a busy machine as all else does. At best 200 take ten seconds.
		passed := before - count(`Owner == "alice"`)
		if t.Logf("%d of alice's jobs ended while bob's 8 waited and ran", passed); passed > 200 {
			t.Fail()
		}
	})
}
