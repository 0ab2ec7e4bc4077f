package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// sharesPerCPU is a job's cpu.shares for each of its processors.
const sharesPerCPU = 100

// In v1 each controller may have a hierarchy of its own, and a thread can change cgroup by itself, which is quick.
// So a launcher's thread steps into the job's cgroups, forks, and steps back.
type v1 struct {
	dirs         []string
	cpu, cpuacct int        // indexes in dirs, or -1
	homes        []*os.File // the tasks files of the startd's own cgroups
}

func newV1(own map[string]string, name string) (hierarchy, error) {
	if err := unix.Access(own["memory"], unix.W_OK); err != nil {
		return nil, fmt.Errorf("the cgroup %s is not writable: %w", own["memory"], err)
	}
	h := &v1{}
	use := func(controller string) int {
		if own[controller] == "" || unix.Access(own[controller], unix.W_OK) != nil {
			return -1
		}
		base := filepath.Join(own[controller], name)
		if !slices.Contains(h.dirs, base) {
			h.dirs = append(h.dirs, base)
		}
		return slices.Index(h.dirs, base)
	}
	use("memory")
	h.cpu, h.cpuacct = use("cpu"), use("cpuacct")
	return h, nil
}

func (*v1) version() int      { return 1 }
func (h *v1) bases() []string { return h.dirs }

func openTasks(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, "tasks"), os.O_WRONLY, 0)
}

func (h *v1) setUp() error {
	for _, base := range h.dirs {
		home, err := openTasks(filepath.Dir(base))
		if err != nil {
			return err
		}
		h.homes = append(h.homes, home)
	}
	if !lists(h.dirs[0], "memory.oom_control", "oom_kill") {
		return errors.New("this kernel does not count the processes that it kills for memory; Linux 4.13 does")
	}
	// Groups inherit this. With the killer off, a job at its limit would hang.
	return write(h.dirs[0], "memory.oom_control", "0")
}

func (h *v1) tearDown() error {
	closeAll(h.homes)
	return demolish(h.dirs)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (h *v1) build(g *Group, name string) error {
	g.entrance.Leave = h.homes
	for _, base := range h.dirs {
		dir := filepath.Join(base, name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		g.dirs = append(g.dirs, dir)
		tasks, err := openTasks(dir)
		if err != nil {
			return err
		}
		g.entrance.Enter = append(g.entrance.Enter, tasks)
	}
	if h.cpu >= 0 {
		if err := writeNumber(g.dirs[h.cpu], "cpu.shares", max(g.shape.Cpus, 1)*sharesPerCPU); err != nil {
			return err
		}
	}
	if g.shape.MemoryKB == 0 {
		return nil
	}
	memory, limit := g.dirs[0], g.shape.MemoryKB*1024
	if err := writeNumber(memory, "memory.limit_in_bytes", limit); err != nil {
		return err
	}
	if writeNumber(memory, "memory.memsw.limit_in_bytes", limit) == nil {
		return nil
	}
	return write(memory, "memory.swappiness", "0") // swap is not counted here, so the job must stay out of it
}

func (*v1) forget(g *Group) { closeAll(g.entrance.Enter) }

func (*v1) admit(*Group, int) error { return nil }

func (h *v1) usage(g *Group) Usage {
	stat := g.counters.read(g.dirs[0], "memory.stat")
	usage := Usage{
		MemoryKB: sum(stat, "total_rss", "total_shmem", "total_swap") / 1024,
		MappedKB: max(sum(stat, "total_mapped_file")-sum(stat, "total_shmem"), 0) / 1024,
		Killed:   sum(g.counters.read(g.dirs[0], "memory.oom_control"), "oom_kill") > 0,
	}
	if usage.Killed && g.shape.MemoryKB > 0 {
		// Nothing says whose limit it was. The last allocation, which failed, may have been a huge page.
		const slackKB = 4096
		peak := max(number(read(g.dirs[0], "memory.max_usage_in_bytes")), number(read(g.dirs[0], "memory.memsw.max_usage_in_bytes")))
		usage.AtLimit = peak/1024+slackKB >= g.shape.MemoryKB
	}
	if h.cpuacct >= 0 {
		usage.CPU = time.Duration(number(g.counters.read(g.dirs[h.cpuacct], "cpuacct.usage")))
	}
	return usage
}
