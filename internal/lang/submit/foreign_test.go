//go:build unix

package submit_test

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/submit"
)

func TestForeignAdsAreHeldToTheSameTerms(t *testing.T) {
	const java = "JobUniverse = 10\nCmd = \"java\"\nJarFiles = \"k.jar\"\n"
	for _, c := range []struct{ shared, own, want string }{
		{"JobUniverse = 13\n", "", `does not support "vm"`},
		{"JobUniverse = 5\n", "x509UserProxy = \"p\"\n", "x509userproxy: Kuntur does not support"},
		{"OAuthServicesNeeded = \"box\"\n", "", "use_oauth_services: Kuntur does not support"},
		{"StreamIn = false\nCoreSize = 9\n", "", "coresize: this has no effect"},
		{"JobUniverse = 12\n", "WantContainer = true\n", "a container on the access point"},
		{java + "WantDocker = true\n", "", "not in a container"},
		{"JobUniverse = 11\nSuccessCheckpointExitCode = 85\n", "", "cannot take checkpoints"},
		{"RunAsOwner = false\n", "", "false on Unix"},
		{"Target = 1\n", "", "hides TARGET."},
		{"RequestMemory = 128\n", "", "DefaultRequestMemory = 128"},
		{"Arguments = \"a\"\n", "Args = \"b\"\n", "Arguments = undefined"},
		{java + "TransferInput = \"in,/h.jar,k.jar\"\n", "", `JavaExecutable = "/h.jar"`},
		{java + "TransferInput = \"in,/h.jar,k.jar\"\n", "TransferInput = \"in,/i.jar,k.jar\"\n", `JavaExecutable = "/i.jar"`},
		{java, "", `TransferInput = "k.jar"`},
		{java, "", "leaves out a java job's executable"},
	} {
		foreign := submit.Foreign{Knob: func(string) string { return "128" }}
		shared, err := foreign.Cluster(job.Packed(c.shared))
		var own job.Packed
		if err == nil {
			own, err = foreign.Job(job.Packed(c.own))
		}
		got := string(shared+own) + strings.Join(foreign.Warnings, "\n")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q and %q give %q, which lacks %q", c.shared, c.own, got, c.want)
		}
	}
}
