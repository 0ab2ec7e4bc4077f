package cgroup

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestLocate(t *testing.T) {
	const (
		v2     = "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		memory = "31 1 0:27 / /cg/memory rw - cgroup cgroup rw,memory\n"
		cpu    = "32 1 0:28 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
		docker = `33 1 0:27 /docker/ab /my\040cg rw - cgroup cgroup rw,memory` + "\n"
	)
	for _, c := range []struct {
		cgroups, mounts string
		want            map[string]string
	}{
		{"0::/system.slice/a:b.service\n", v2, map[string]string{unified: "/sys/fs/cgroup/system.slice/a:b.service"}},
		{"0::/\n", v2, map[string]string{unified: "/sys/fs/cgroup"}},
		{"0::/../other\n", v2, nil},
		{"4:memory:/a\n3:cpu,cpuacct:/\n0::/\n", memory + cpu, map[string]string{"memory": "/cg/memory/a", "cpu": "/cg/cpu,cpuacct", "cpuacct": "/cg/cpu,cpuacct"}},
		{"4:memory:/docker/ab/c\n", docker, map[string]string{"memory": "/my cg/c"}},
		{"4:memory:/docker/abc\n", docker, nil},
	} {
		if got := locate(c.cgroups, c.mounts); !maps.Equal(got, c.want) {
			t.Errorf("%q in %q is %v, not %v", c.cgroups, c.mounts, got, c.want)
		}
	}
}

func FuzzLocate(f *testing.F) {
	f.Add("4:memory:/a\n0::/b\n")
	f.Fuzz(func(t *testing.T, cgroups string) {
		for _, dir := range locate(cgroups, "31 1 0:27 /a /cg rw - cgroup cgroup rw,memory\n") {
			if !strings.HasPrefix(dir+"/", "/cg/") {
				t.Errorf("%q leads out of the mount, to %s", cgroups, dir)
			}
		}
	})
}

// open skips the test where cgroups cannot be made.
func open(t testing.TB, dir string) *Set {
	t.Helper()
	s, err := Open("kuntur-test", filepath.Join(dir, "record"), slog.Default())
	if err != nil {
		t.Skip("this test needs cgroups:", err)
	}
	t.Cleanup(s.Close)
	return s
}

var small = Shape{UID: os.Geteuid(), Cpus: 2, MemoryKB: 32 << 10}

func take(t testing.TB, s *Set) *Group {
	t.Helper()
	g, err := s.Take(small)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func run(t testing.TB, in process.Cgroup, argv ...string) {
	t.Helper()
	pid, err := in.Fork(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Sys: &syscall.SysProcAttr{}, Files: []uintptr{0, 1, 2}})
	if err == nil {
		_, err = syscall.Wait4(pid, nil, 0, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t testing.TB, g *Group, script string) { run(t, g.Entrance(), "/bin/sh", "-c", script) }

// leaveOne leaves a process in a group, and returns a function that tells whether it still runs.
func leaveOne(t *testing.T, g *Group) (alive func() bool) {
	shell(t, g, "sleep 100 >/dev/null 2>&1 &")
	left := members(g.dirs[0])
	if len(left) != 1 {
		t.Fatalf("the group holds %v, not one process", left)
	}
	t.Cleanup(func() { kill(g.dirs[0]) })
	return func() bool {
		status := read("/proc/"+strconv.Itoa(left[0]), "status")
		return status != "" && !strings.Contains(status, "(zombie)")
	}
}

func present(dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return exists(dir, "") })
}

func TestACleanGroupIsUsedAgainAndThenRemoved(t *testing.T) {
	s := open(t, t.TempDir())
	g := take(t, s)
	shell(t, g, "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
	first := g.Release()
	if take(t, s) != g {
		t.Fatal("the next job has another group")
	}
	if second := g.Release(); first.CPU < time.Millisecond || second.CPU > first.CPU/2 {
		t.Errorf("a busy job used %v, and then an empty one %v", first.CPU, second.CPU)
	}
	testpool.Await(t, "the spare to go", func() bool { return !present(g.dirs) })
}

func TestCountersThatStayOpenAreFreshAndAreClosed(t *testing.T) {
	s := open(t, t.TempDir())
	g := take(t, s)
	for range 2 {
		shell(t, g, "true")
		if g.Release(); take(t, s) != g {
			t.Fatal("the next job has another group")
		}
	}
	shell(t, g, "dd if=/dev/zero of=/dev/null bs=64M count=1 2>/dev/null; true")
	if usage := g.Release(); !usage.Killed || usage.CPU <= 0 {
		t.Errorf("the third job's usage is %+v", usage)
	}
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		if file, _ := os.Readlink(descriptor); strings.HasPrefix(file, g.dirs[0]+"/memory.") {
			t.Errorf("%s is still open", file)
		}
	}
}

func TestReleaseKillsWhatIsLeft(t *testing.T) {
	s := open(t, t.TempDir())
	g := take(t, s)
	alive := leaveOne(t, g)
	if g.Release(); take(t, s) == g {
		t.Error("the next job has the same group")
	}
	testpool.Await(t, "the process and its group to go", func() bool { return !alive() && !present(g.dirs) })
}

func TestAnOverrunIsKilled(t *testing.T) {
	s := open(t, t.TempDir())
	g := take(t, s)
	shell(t, g, "dd if=/dev/zero of=/dev/null bs=64M count=1 2>/dev/null; true")
	if usage := g.Release(); !usage.Killed || !usage.AtLimit {
		t.Errorf("usage is %+v", usage)
	}
	if usage := take(t, s).Usage(); usage.Killed {
		t.Error("the next job is blamed too")
	}
}

func TestSharedMemoryIsNotLeftToTheNextJob(t *testing.T) {
	s := open(t, t.TempDir())
	g, file := take(t, s), "/dev/shm/"+filepath.Base(s.Dir())
	defer os.Remove(file)
	shell(t, g, "dd if=/dev/zero of="+file+" bs=1M count=16 2>/dev/null")
	testpool.Await(t, "the file to be counted", func() bool { return g.Usage().MemoryKB >= 15<<10 })
	if g.Release(); take(t, s) == g {
		t.Error("the next job has the same group")
	}
}

func TestWeightFollowsCpus(t *testing.T) {
	s := open(t, t.TempDir())
	g := take(t, s)
	got, want := read(g.dirs[0], "cpu.weight"), small.Cpus*weightPerCPU
	if h, ok := s.hierarchy.(*v1); ok && h.cpu >= 0 {
		got, want = read(g.dirs[h.cpu], "cpu.shares"), small.Cpus*sharesPerCPU
	}
	if got == "" {
		t.Skip("this test needs the cpu controller")
	}
	if number(got) != want {
		t.Errorf("the weight is %s, not %d", got, want)
	}
}

func TestASuccessorClearsOnlyItsOwnPool(t *testing.T) {
	dir, otherDir := t.TempDir(), t.TempDir()
	crashed, other := open(t, dir), open(t, otherDir)
	mine, theirs := leaveOne(t, take(t, crashed)), leaveOne(t, take(t, other))
	closeAll(crashed.locks)

	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(otherDir)); err != nil {
		t.Fatal(err)
	}
	open(t, copied)
	if !mine() {
		t.Error("another pool has killed this one's job")
	}
	successor := open(t, dir)
	testpool.Await(t, "the job to die", func() bool { return !mine() })
	if successor.Close(); present(successor.bases()) || !theirs() {
		t.Errorf("cgroups remain: %v; the other pool's job lives: %v", present(successor.bases()), theirs())
	}
}

func TestOnlyAbandonedCgroupsAreRemoved(t *testing.T) {
	gone, idle := open(t, t.TempDir()), open(t, t.TempDir())
	take(t, gone)
	closeAll(gone.locks)
	open(t, t.TempDir())
	if present(gone.bases()) || !present(idle.bases()) {
		t.Errorf("the dead pool's remain: %v; the idle pool's: %v", present(gone.bases()), present(idle.bases()))
	}
}

// BenchmarkJob starts and awaits /bin/true.
func BenchmarkJob(b *testing.B) {
	s := open(b, b.TempDir())
	b.Run("no cgroup", func(b *testing.B) {
		for b.Loop() {
			run(b, process.Cgroup{}, "/bin/true")
		}
	})
	b.Run("reused", func(b *testing.B) {
		for b.Loop() {
			g := take(b, s)
			run(b, g.Entrance(), "/bin/true")
			g.Release()
		}
	})
	b.Run("fresh", func(b *testing.B) {
		for b.Loop() {
			g := take(b, s)
			run(b, g.Entrance(), "/bin/true")
			g.Usage()
			s.discard(g)
		}
	})
}

// A job's watcher may be in mid-reading when the job ends. The race detector watches this.
func TestAReadingMayOverlapTheRelease(t *testing.T) {
	g := take(t, open(t, t.TempDir()))
	shell(t, g, "true")
	late := make(chan Usage)
	go func() { late <- g.Usage() }()
	if last := g.Release(); last.CPU <= 0 {
		t.Errorf("the job used %v of processor time", last.CPU)
	}
	<-late
}
