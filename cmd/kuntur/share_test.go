package main

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// The incumbent's jobs would keep the pool full for far longer than a test waits, so this means something without the clock too.
func TestANewcomerToAFullPoolStartsSoon(t *testing.T) {
	t.Parallel()
	for name, cores := range map[string]int{"with one core": 1, "with the whole machine": 4} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := testpool.New(t)
			p.Write("long.sub", "executable = /bin/sleep\narguments = 0.$INT(Skew)\nSkew = 999 - 100 * ($(Process) < 4) * $(Process)\naccounting_group_user = ann\nqueue 1000\n")
			p.Write("new.sub", "executable = /bin/true\naccounting_group_user = bob\nlog = new.log\nrequest_cpus = "+strconv.Itoa(cores)+"\nqueue\n")
			p.Run("condor_submit", "long.sub")
			testpool.Await(t, "the pool to be full", func() bool { return strings.Count(p.Run("condor_q", "-run", "-af", "ProcId"), "\n") == 4 })
			began := time.Now()
			p.Run("condor_submit", "new.sub")
			p.Run("condor_wait", "-wait", strconv.Itoa(int(testpool.Patience.Seconds())), "new.log")
			took := time.Since(began)
			if t.Logf("the newcomer's job had ended after %v", took); os.Getenv("KUNTUR_TEST_TIMED") != "" && took > 3*time.Second {
				t.Error("that is more than 3 s")
			}
			if evicted := p.Run("condor_q", "-constraint", "NumVacates > 0", "-af", "ProcId"); evicted != "" {
				t.Errorf("jobs were evicted for it: %s", evicted)
			}
		})
	}
}
