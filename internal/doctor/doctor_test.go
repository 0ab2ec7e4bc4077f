package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

func ad(t *testing.T, text string) *classad.Ad {
	t.Helper()
	parsed, err := job.Packed(strings.ReplaceAll(text, "; ", "\n") + "\n").Unpack(nil)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func expect(t *testing.T, s Section, verdict, says string) {
	t.Helper()
	if text := s.Summary + "\n" + s.Problems.Error(); s.Verdict() != verdict || !strings.Contains(text, says) {
		t.Errorf("got %s: %s\nwant %s, with %q", s.Verdict(), text, verdict, says)
	}
}

func TestTheSampleAdsParse(t *testing.T) {
	for _, sample := range []job.Packed{sampleJob, sampleSlot} {
		if err := sample.Check(); err != nil {
			t.Error(err)
		}
	}
}

func TestCertificates(t *testing.T) {
	now, day := time.Date(2030, 1, 10, 0, 0, 0, 0, time.UTC), 24*time.Hour
	for _, c := range []struct {
		credential    Credential
		verdict, says string
	}{
		{Credential{To: now.Add(day), RenewAt: now.Add(time.Hour)}, "ok", "valid until 2030-01-11"},
		{Credential{To: now.Add(day), RenewAt: now.Add(-day)}, "warn", "should have been renewed"},
		{Credential{To: now.Add(day)}, "warn", "expires at 2030-01-11"},
		{Credential{To: now.Add(-day)}, "FAIL", "expired at 2030-01-09"},
		{Credential{From: now.Add(day), To: now.Add(90 * day)}, "FAIL", "clock, which is behind"},
		{Credential{Expired: true}, "warn", "has expired"},
		{Credential{File: "key", Exposed: true}, "FAIL", "other users can read key"},
		{Credential{Unreadable: "damaged"}, "FAIL", "cannot be read: damaged"},
	} {
		expect(t, Certificates(now, []Credential{c.credential}), c.verdict, c.says)
	}
	expect(t, Certificates(now, nil), "skip", "needs none")
}

func TestClocks(t *testing.T) {
	for skew, want := range map[int][2]string{2: {"ok", "2 of 2"}, 40: {"warn", "w is 40s ahead of"}, -3600: {"FAIL", "w is 1h0m0s behind"}} {
		const times = `Machine = %q; LastHeardFrom = 5000000000; MyCurrentTime = 5000000000 + %d`
		expect(t, Clocks([]*classad.Ad{ad(t, fmt.Sprintf(times, "head", 0)), ad(t, fmt.Sprintf(times, "w", skew))}), want[0], want[1])
	}
}

func TestDisks(t *testing.T) {
	const gib = 1 << 30
	for _, c := range []struct {
		place         Place
		verdict, says string
	}{
		{Place{Knob: "SPOOL", Size: gib, Free: gib}, "ok", "SPOOL has 1.0 GiB free"},
		{Place{Knob: "LOG", Size: gib, Free: 100 << 20}, "warn", "only 100 MiB"},
		{Place{Knob: "LOG", Size: gib}, "FAIL", "is full"},
		{Place{Knob: "LOG", Size: gib, Free: gib, Inodes: 5000, FreeInodes: 3}, "FAIL", "only 3 more files"},
		{Place{Knob: "SPOOL", Type: "nfs4"}, "warn", "is on nfs4"},
		{Place{Knob: "SPOOL", Type: "tmpfs"}, "warn", "lost when the machine restarts"},
		{Place{Knob: "EXECUTE", Type: "tmpfs"}, "ok", ""},
		{Place{Knob: "EXECUTE", NoExec: true}, "FAIL", "noexec"},
	} {
		expect(t, Disks([]Place{c.place}, nil), c.verdict, c.says)
	}
	if runtime.GOOS != "windows" {
		expect(t, Disks([]Place{{Knob: "EXECUTE", Path: strings.Repeat("/long", 16)}}, nil), "ok", "too long for sockets")
	}
	expect(t, Disks([]Place{{}}, []*classad.Ad{ad(t, `ScratchDirsPending = 2; ScratchDirsPendingReason = "busy"`)}), "warn", "(2): busy")
}

func TestCgroupsMatterWhereUsersShareAMachine(t *testing.T) {
	sampled := []*classad.Ad{ad(t, `OpSys = "LINUX"; JobTrackingReason = "read-only"`)}
	expect(t, Cgroups(sampled, true), "warn", "(read-only)")
	expect(t, Cgroups(sampled, false), "ok", "sampling")
	expect(t, Cgroups([]*classad.Ad{ad(t, `CgroupEnforced = true; JobTracking = "cgroup v2"`)}, true), "ok", "cgroup v2")
}

func TestConnections(t *testing.T) {
	startd := func(state string) []Daemon { return []Daemon{{Subsystem: "STARTD", State: state, Log: "StartLog"}} }
	expect(t, Connections(Links{Daemons: startd("Dead")}), "FAIL", "end of StartLog")
	expect(t, Connections(Links{Daemons: startd("Alive"), SlotsKnown: true, Host: "w"}), "FAIL", "knows no slot of w")
	for start, verdict := range map[string]string{"TARGET.Wanted": "ok", "Wanted =?= true": "ok", "Idle > 5; Idle = 1": "warn"} {
		expect(t, Connections(Links{Daemons: startd("Alive"), SlotsKnown: true, Slots: []*classad.Ad{ad(t, "Start = "+start)}}), verdict, "1 slot")
	}
	expect(t, Connections(Links{Calls: []Call{{To: "it", Identity: "ann", Refusal: "DENY_WRITE"}}}), "warn", "takes you for ann")
}

func TestAFileBesideNoMainOneIsNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "user_config")
	if err := os.WriteFile(file, []byte("MAX_JOBS_RUNNING = 5\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(config.Options{Environ: []string{"CONDOR_CONFIG=ONLY_ENV"}, Last: file})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, Configuration(Settings{Config: cfg}), "ok", "user_config")
}
