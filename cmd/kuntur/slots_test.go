package main

import (
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// The manager and the schedd check a joined machine's ads, and hear of its slots anew when they are restarted.
func TestAJoinedMachineWithStaticSlotsAndGPUs(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Env = append(h.Env, "_CONDOR_NUM_CPUS=2", "_CONDOR_NUM_SLOTS_TYPE_1=2", "_CONDOR_GPU_DISCOVERY_EXTRA=-simulate:4,1", "_CONDOR_STARTD_SLOT_ATTRS=State")
	g := h.join("bench", h.invite(), "--name", "bench")
	h.begin(1)
	h.begin(2, "request_gpus=1", "gpus_minimum_capability=8")
	h.Kill("condor_collector", "condor_schedd")
	testpool.Await(t, "the slots to be known again", func() bool {
		slots, _ := h.Command("condor_status", "-af", "Name", "JobId", "AssignedGPUs", "slot2_State").Output()
		return string(slots) == "slot1@bench 2.0 GPU-a0223334 Claimed\nslot2@bench 1.0 undefined Claimed\n"
	})
	h.Write("2.gate", "")
	h.Write("1.gate", "")
	h.Run("condor_wait", "-wait", "60", "log")
	if runs := h.Run("condor_history", "-startd", "-name", "bench", "2", "-af", "NumShadowStarts", "AssignedGPUs"); strings.TrimSpace(runs) != "1 GPU-a0223334" {
		t.Errorf("the machine's history is %q", runs)
	}
	g.leave()
}
