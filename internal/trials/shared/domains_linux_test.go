package shared

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// slotUID returns the user id in the output of `id -u; id -G`, which must be a slot's, with no other group.
func slotUID(t *testing.T, output string) int {
	t.Helper()
	first, groups, _ := strings.Cut(output, "\n")
	uid, _ := strconv.Atoi(first)
	if uid < 1_500_000_000 || groups != first {
		t.Errorf("a job that should have a slot's id has %q", output)
	}
	return uid
}

func TestTheUIDDomainDecidesTheAccount(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		machineOf(t, root, "native")
		machineOf(t, root, "foreign")
		alice := root.As("alice")
		equal(t, "the domains", sh(t, alice, "condor_status -af Machine UidDomain FileSystemDomain | sort -u"),
			"foreign foreign pool.test\nhead.pool.test pool.test pool.test\nnative pool.test pool.test")
		equal(t, "in her domain", said(t, alice, "native", "id -u; id -G"), "4201\n4201 4300")
		// There is an alice on that machine, but it has not been told that she is the same.
		hers, his := slotUID(t, said(t, alice, "foreign", "id -u; id -G")), slotUID(t, said(t, root.As("bob"), "foreign", "id -u; id -G"))
		if hers == his {
			t.Errorf("two users' jobs had the id %d, one after the other", hers)
		}
	})
}

func TestAWorkerWithoutTheAccountUsesASlotsID(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		// One worker's getent knows nobody, and for the other, alice's id is a system account's.
		sh(t, root, `mkdir -m 755 bin && printf '#!/bin/sh\nexit 2\n' >bin/getent && chmod 755 bin/getent`)
		token := sh(t, root, "kuntur invite --uses 2 --uid-domain "+testpool.Domain)
		root.With("PATH="+root.Dir+"/bin:"+os.Getenv("PATH")).Join(token, "empty")
		root.With("_CONDOR_FIRST_USER_UID=5000").Join(token, "system")
		for _, machine := range []string{"empty", "system"} {
			slotUID(t, said(t, root.As("alice"), machine, "id -u; id -G"))
		}
	})
}

func TestStreamsWorkUnderASlotsID(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		root.Join(sh(t, root, "kuntur invite"), "foreign", "--filesystem-domain", testpool.Domain)
		alice := root.As("alice")
		sh(t, alice, "echo in >in && chmod 600 in")
		for _, transfer := range []string{"yes", "no", "if_needed"} {
			for _, mode := range []fs.FileMode{0, 0o644, 0o666, 0o600, 0o444} {
				t.Run(fmt.Sprintf("%s,%o", transfer, mode), func(t *testing.T) {
					sh(t, alice, "rm -f out err")
					if mode != 0 {
						sh(t, alice, fmt.Sprintf("echo something older | tee out >err && chmod %o out err", mode))
					} else {
						mode = 0o644
					}
					complete(t, alice.In(t), shellJob("foreign", "cat; echo err >&2")+
						"should_transfer_files = "+transfer+"\ninput = in\noutput = out\nerror = err\nqueue\n")
					equal(t, "the output", describe(filepath.Join(alice.Dir, "out")), fmt.Sprint(aliceUID, " ", mode, " in\n"))
					equal(t, "the errors", describe(filepath.Join(alice.Dir, "err")), fmt.Sprint(aliceUID, " ", mode, " err\n"))
				})
			}
		}
	})
}

func TestTheFileSystemDomainDecidesOnTransfer(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		token := sh(t, root, "kuntur invite --uses 2 --uid-domain "+testpool.Domain)
		apart := root.Join(token, "apart")
		alice := root.As("alice")
		anywhere := "executable = /bin/pwd\noutput = %s\nshould_transfer_files = %s\nqueue\n"
		waiting := submit(t, alice, fmt.Sprintf(anywhere, "shared", "no"))
		complete(t, alice, fmt.Sprintf(anywhere, "moved", "if_needed"))
		if dir := sh(t, alice, "cat moved"); !strings.HasPrefix(dir, apart.Dir) {
			t.Errorf("a job whose files are elsewhere ran in %s", dir)
		}
		equal(t, "the job that needs her files", sh(t, alice, "condor_q "+waiting+" -af JobStatus NumJobStarts"), "1 0")
		root.Join(token, "near", "--filesystem-domain", testpool.Domain)
		equal(t, "held", settle(t, alice, waiting), "")
		complete(t, alice, `requirements = Machine == "near"`+"\n"+fmt.Sprintf(anywhere, "stayed", "if_needed"))
		equal(t, "where they ran", sh(t, alice, "cat shared stayed"), alice.Dir+"\n"+alice.Dir)
	})
}

func TestAWorkerThatIsNotRootServesItsInviter(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		alice, bob, carol := root.As("alice"), root.As("bob"), root.As("carol")
		for _, more := range []string{"--shared-account", "--user alice", "--role access", "--uid-domain " + testpool.Domain} {
			refused(t, bob, "kuntur invite "+more, "takes an administrator")
		}
		bob.Join(sh(t, bob, "kuntur invite"), "bobs")
		carol.Join(sh(t, root, "kuntur invite"), "roots")
		root.Join(sh(t, bob, "kuntur invite"), "bobs-as-root")
		hers := submit(t, alice, "executable = /usr/bin/id\narguments = -un\nshould_transfer_files = yes\noutput = out\nqueue\n")
		equal(t, "his job", said(t, bob, "bobs", "id -un"), "bob")
		slotUID(t, said(t, bob, "bobs-as-root", "id -u; id -G"))
		equal(t, "her earlier job", sh(t, alice, "condor_q -af JobStatus NumJobStarts"), "1 0")
		refused(t, alice, "kuntur revoke bobs", "was invited by bob")

		carol.Join(sh(t, root, "kuntur invite --shared-account"), "common")
		equal(t, "held", settle(t, alice, hers), "")
		equal(t, "her job, on a shared account", describe(alice.Dir+"/out"), "4201 -rw-r--r-- carol\n")
	})
}
