package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestAWorkerSleepsOnlyWhenIdleAndComesBackIfItsPlugInFails(t *testing.T) {
	t.Parallel()
	h := newHost(t, "ROOSTER_WAKEUP_CMD=true")
	h.join("w", h.invite(), "--name", "w", "--cpus", "1")
	awaitSlot := func(attribute, want string) {
		t.Helper()
		testpool.Await(t, fmt.Sprintf("%s to have %q", attribute, want), func() bool { return strings.Contains(h.Run("condor_status", "-af", attribute), want) })
	}
	configure := func(lines string) {
		t.Helper()
		before, err := os.ReadFile(filepath.Join(h.Dir, "w", "condor_config"))
		if err != nil {
			t.Fatal(err)
		}
		h.Write("w/condor_config", string(before)+lines+"\n")
		h.Run("condor_reconfig", "-name", "w")
	}
	h.Run("condor_submit", "job.sub")
	awaitSlot("Activity", "Busy")
	h.Write("plugin.sh", fmt.Sprintf(`#!/bin/sh
cd %s
[ $2 = ad ] && exec cat states
echo $* $(ls *.out) >>calls; echo "the lid is open" >&2; exit 1
`, h.Dir))
	configure("HIBERNATION_PLUGIN = " + h.Dir + "/plugin.sh\nHIBERNATION_PLUGIN_ARGS = -x\nHIBERNATION_OVERRIDE_WOL = true\nHIBERNATE_MIN_UPTIME = 0\nHIBERNATE = 4")
	awaitSlot("HibernationProblem", "HIBERNATE_CHECK_INTERVAL is 0")
	configure("HIBERNATE_CHECK_INTERVAL = 1")
	awaitSlot("HibernationProblem", "plugin.sh ad` failed: cat: states")
	h.Write("states", `HibernationSupportedStates = "RAM, DISK"`)
	awaitSlot("CanHibernate", "true") // so a check has been made while the job runs

	h.Write("1.gate", "")
	awaitSlot("HibernationProblem", "HIBERNATION_PLUGIN did not enter S4: the lid is open")
	if calls, err := os.ReadFile(filepath.Join(h.Dir, "calls")); string(calls) != "-x set S4 1.out\n" {
		t.Errorf("the plug-in was called with %q, %v", calls, err)
	}
	h.Write("2.gate", "")
	h.Run("condor_submit", "job.sub")
	h.Run("condor_wait", "log")

	h.Write("w/relay", "include : "+h.Dir+"/w/condor_config\nDAEMON_LIST = MASTER, STARTD, ROOSTER\n")
	doctor := h.Command("kuntur", "doctor", "--config", filepath.Join(h.Dir, "w", "relay"))
	doctor.Env = slices.DeleteFunc(slices.Clone(h.Env), func(variable string) bool { return strings.HasPrefix(variable, "_CONDOR_") })
	if said, _ := doctor.CombinedOutput(); !strings.Contains(string(said), "ROOSTER, which is part of the manager") {
		t.Errorf("of a rooster on a worker, the doctor says:\n%s", said)
	}
}
