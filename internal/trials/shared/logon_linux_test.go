package shared

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// The machine says that it is Windows, which is all that matching needs.
func TestNoJobGetsALogonOnWindows(t *testing.T) {
	isolated(t, func(t *testing.T) {
		bob := testpool.NewShared(t, "OPSYS = WINDOWS").As("bob")
		const program = "executable = /bin/true\n"
		for lines, command := range map[string]string{
			"run_as_owner = true\nqueue":        "run_as_owner",
			"queue\n+RunAsOwner = 1\nqueue":     "run_as_owner",
			"queue\nload_profile = true\nqueue": "load_profile",
		} {
			bob.Write("job.sub", program+lines+"\n")
			refused(t, bob, "condor_submit job.sub", command+" needs the owner's password on Windows")
		}
		equal(t, "queued", sh(t, bob, "condor_q -af ClusterId"), "")

		cluster := submit(t, bob, program+"run_as_owner = true\nrequirements = OpSys == \"WINDOWS\" || OpSys == \"LINUX\"\nqueue\n")
		testpool.Await(t, "the explanation", func() bool {
			return sh(t, bob, "kuntur why "+cluster+" | grep -c 'it has run_as_owner, and on .* Kuntur does not run as bob' || true") == "1"
		})
		sh(t, bob, `eval "$(kuntur why --command `+cluster+`)"`)
		equal(t, "held", settle(t, bob, cluster), "")
	})
}
