package windows

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// Wine gives the desktop's user the name of the one who submits.
func TestRunAsOwnerOnTheOwnersDesktop(t *testing.T) {
	t.Parallel()
	linux, _ := mixedPool(t)
	linux.Write("who.bat", batch("echo ran"))
	linux.Write("who.sub", forWindows+"executable = who.bat\nrun_as_owner = true\nload_profile = true\noutput = out\nqueue\n")
	linux.Run("condor_submit", "who.sub")
	testpool.Await(t, "the job", func() bool { return strings.TrimSpace(read(linux, "out")) == "ran" })
}
