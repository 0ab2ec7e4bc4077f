package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestAMachineThatTakesARevokedOnesNameDoesNotInheritItsRuns(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	old := h.join("bench", h.invite(), "--name", "bench")
	h.begin(1)
	startd := old.startd()
	freeze(t, startd, true)
	h.Run("kuntur", "revoke", "bench")
	testpool.Await(t, "it to be dropped", func() bool { return !h.has("bench") })

	h.launch("elsewhere", h.invite(), "--name", "bench")
	h.begin(2)
	h.finish(2, "000 001 005")
	if events := h.events(1); events != "000 001 022" {
		t.Errorf("the first job, whose run is alive and whose lease holds, has the events %q", events)
	}
	freeze(t, startd, false)
}

func TestATokenEndsWithItsMachineOrWhenWithdrawn(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	many, withdrawn := h.invite("--uses", "5", "--expires", "7d"), h.invite()
	g := h.join("bench", many, "--name", "bench")
	h.Run("kuntur", "revoke", "bench")
	g.mustFail("has been revoked")
	h.launch("bench", many).mustFail("used up or withdrawn")

	h.Run("kuntur", "revoke", withdrawn)
	h.launch("other", withdrawn, "--name", "other").mustFail("used up or withdrawn")
}

func TestJoiningKeepsWhatIsInItsDirectory(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	token := h.invite()
	for dir, text := range map[string]string{"taken": "LOCAL_DIR = /var\n", "bench": "Site = 7\r\nSTARTD_ATTRS = Site\r\n"} {
		if err := os.Mkdir(filepath.Join(h.Dir, dir), 0o755); err != nil {
			t.Fatal(err)
		}
		h.Write(dir+"/condor_config", text)
	}
	h.launch("taken", token, "--name", "taken").mustFail("another pool")
	h.join("bench", token, "--name", "bench")
	if site := h.Run("condor_status", "-af", "Site"); site != "7\n" {
		t.Errorf("the knobs that were there before joining gave Site = %q", site)
	}
	h.launch("bench").mustFail("is running for")
}

func TestACostlyPriorityDoesNotStallTheQueue(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	var text strings.Builder
	text.WriteString("executable = /bin/true\nrequirements = false\n+A0 = ProcId\n+JobPrio = A18\n")
	for n := 1; n <= 18; n++ {
		fmt.Fprintf(&text, "+A%d = A%d + A%[2]d\n", n, n-1)
	}
	// Evaluated in full for each job, this would take a quarter of an hour.
	p.Write("a.sub", text.String()+"queue 10000\n")
	submitted := make(chan error, 1)
	go func() { submitted <- p.Command("condor_submit", "a.sub").Run() }()
	testpool.Await(t, "the submit to end", func() bool { return len(submitted) > 0 })
	if err := <-submitted; err != nil || !strings.Contains(p.Run("condor_q", "-totals"), "10000 idle") {
		t.Errorf("the jobs are not queued: %v", err)
	}
}
