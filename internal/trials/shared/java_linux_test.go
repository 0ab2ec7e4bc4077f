package shared

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestJavaRunsAsItsUserAndLeavesNothing(t *testing.T) {
	testpool.Need(t, "java", "javac")
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, "STARTD_SELF_TESTS = Java")
		bob := root.As("bob")
		bob.Write("Who.java", `public class Who { public static void main(String[] args) { throw new Error(System.getProperty("user.name")); } }`)
		sh(t, bob, "javac -J-XX:-UsePerfData -J-XX:TieredStopAtLevel=1 Who.java")
		for _, transfer := range []string{"YES", "NO"} {
			cluster := submit(t, bob, "universe = java\nexecutable = Who.class\narguments = Who\nshould_transfer_files = "+transfer+"\nqueue\n")
			equal(t, "held", settle(t, bob, cluster), "")
			equal(t, "the exception", sh(t, bob, "condor_history "+cluster+" -af ExceptionName ExceptionMessage"), "java.lang.Error bob")
		}
		testpool.Await(t, "the scratch directories to go", func() bool { return sh(t, root, `find "$(condor_config_val EXECUTE)" -type f`) == "" })
	})
}
