package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestASweepOnAMachineWithoutItsFiles(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.join("far", "--name", "far", h.invite())
	const there = `requirements=Machine == "far"`
	names := []string{"plain", "a, b", " padded ", "$(X) $$(X) 100%", `-it's "é"` + "\xff", "two\nlines"}
	if err := os.Mkdir(filepath.Join(h.Dir, "data"), 0o755); err != nil {
		t.Fatal(err)
	}
	h.Write("copy.sh", "#!/bin/sh\ntest ! -e job.sub && cp -- \"$1\" \"$2\" && cat -- \"$2\"\n")
	args := []string{"run", "-k", "--input", "data/{}", "--output", "out/{#}/{}", there, "--", "./copy.sh", "data/{}", "out/{#}/{}", ":::"}
	for _, name := range names {
		h.Write("data/"+name, name)
	}
	if out, err := h.Command("kuntur", append(args, names...)...).Output(); err != nil || string(out) != strings.Join(names, "") {
		t.Fatalf("the jobs printed %q: %#v", out, err)
	}
	for i, name := range names {
		if got, err := os.ReadFile(filepath.Join(h.Dir, "out", string(rune('1'+i)), name)); err != nil || string(got) != name {
			t.Errorf("the output for %q holds %q: %v", name, got, err)
		}
	}

	said, _ := h.Command("kuntur", "run", "--output", "{/}.sorted", there, "--", "sort", "-o", "{/}.sorted", "{}", ":::", "data/plain").CombinedOutput()
	for _, want := range []string{"Job 2.0 (data/plain) exited with status 2.", "It ran on far, which does not share your files.", "add --input '{}';"} {
		if !strings.Contains(string(said), want) {
			t.Errorf("%q is not in\n%s", want, said)
		}
	}
}

func TestCtrlCLeavesASweepRunningAndKeepsItsOutput(t *testing.T) {
	t.Parallel()
	p := testpool.New(t)
	s, wait := onTerminal(t, p, 80, "kuntur", "run", "--shell", "--", "[ {} = a ] || until [ -e go ]; do sleep 0.05; done; printf 'did %s' {}", ":::", "a", "b")
	s.await(t, "did a\r\n") // the bar must not erase a line that has no end
	s.await(t, "1/2 done, 1 running")
	if _, err := s.WriteString("\x03"); err != nil {
		t.Fatal(err)
	}
	s.await(t, "kuntur rm 1")
	s.await(t, "`kuntur logs JOB`")
	if status := wait(); status != 130 {
		t.Errorf("status %d, want 130", status)
	}
	p.Write("go", "")
	if got := p.Run("kuntur", "logs", "-f", "1.1"); got != "did b" {
		t.Errorf("the job that went on printed %q", got)
	}
}

func TestAnInvitationAsJSON(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	var invitation struct {
		Token   string
		Expires time.Time `json:"expires_at"`
	}
	if err := json.Unmarshal([]byte(h.invite("--json", "--expires", "2h")), &invitation); err != nil || time.Until(invitation.Expires).Round(time.Hour) != 2*time.Hour {
		t.Fatalf("it expires at %v: %v", invitation.Expires, err)
	}
	if got := h.Run("kuntur", "revoke", "--json", invitation.Token); got != `{"revoked":"invitation"}`+"\n" {
		t.Errorf("revoke printed %q", got)
	}
}
