package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	daemonsLeaf   = "daemons"
	launchersLeaf = "launchers"
	userPrefix    = "user-"
	controlFile   = "cgroup.subtree_control"

	// Weights end at 10,000, which at this rate is more processors than a machine has.
	weightPerCPU, maxWeight = 10, 10_000
)

// In v2 a cgroup has either processes or controllers for its children, and a process is started in another cgroup
// only by someone who may write to both that and the nearest common ancestor. Hence this tree, in which a user has
// that right over their own processes alone:
//
//	own/base/daemons             unless own has the memory controller on for its children already
//	own/base/user-N/launchers
//	own/base/user-N/job-M
type v2 struct {
	own, base   string
	controllers []string

	mu   sync.Mutex
	cpus map[int]int64 // of each user's groups
}

func newV2(own, prefix, suffix string) (hierarchy, error) {
	h := &v2{own: own, base: filepath.Join(own, prefix+suffix), cpus: map[int]int64{}}
	if strings.HasSuffix(own, suffix+"/"+daemonsLeaf) { // an earlier startd has moved the master
		h.base = filepath.Dir(own)
		h.own = filepath.Dir(h.base)
	}
	if err := unix.Access(h.own, unix.W_OK); err != nil {
		return nil, fmt.Errorf("the cgroup %s is not writable: %w", h.own, err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_CLONE3, 0, 0, 0); errno != unix.EINVAL {
		return nil, fmt.Errorf("a process cannot be started in a cgroup here: clone3: %w", errno)
	}
	offer := controlFile
	if !lists(h.own, controlFile, "memory") {
		offer = "cgroup.controllers"
	}
	if !lists(h.own, offer, "memory") {
		return nil, fmt.Errorf("the cgroup %s has not been given the memory controller", h.own)
	}
	if h.controllers = []string{"memory"}; lists(h.own, offer, "cpu") {
		h.controllers = append(h.controllers, "cpu")
	}
	return h, nil
}

func (*v2) version() int      { return 2 }
func (h *v2) bases() []string { return []string{h.base} }

// control turns the controllers on ("+") or off ("-") for a cgroup's children.
func (h *v2) control(dir, sign string) error {
	return write(dir, controlFile, sign+strings.Join(h.controllers, " "+sign))
}

func (h *v2) setUp() error {
	if !exists(h.base, "cgroup.kill") {
		return errors.New("this kernel cannot kill a cgroup; Linux 5.14 can")
	}
	if !lists(h.own, controlFile, "memory") {
		if err := insist(h.vacateOwn); err != nil {
			return err
		}
	}
	if !exists(h.base, "memory.swap.max") && strings.Count(read("/proc", "swaps"), "\n") > 1 {
		return errors.New("this kernel does not count swap by cgroup, so swap would hide an overrun")
	}
	return h.control(h.base, "+")
}

// vacateOwn moves the pool's daemons to a leaf, so that their cgroup can have controllers for its children.
func (h *v2) vacateOwn() error {
	pids := members(h.own)
	if slices.ContainsFunc(pids, foreign) || slices.ContainsFunc(subtree(h.own), h.foreignDir) {
		return fmt.Errorf("the cgroup %s is not the pool's alone; start condor_master in one of its own, as systemd's Delegate=yes gives", h.own)
	}
	leaf := filepath.Join(h.base, daemonsLeaf)
	if err := mkdir(leaf); err != nil {
		return err
	}
	if err := move(pids, leaf); err != nil {
		return err
	}
	return h.control(h.own, "+")
}

// foreignDir reports whether a cgroup is someone else's. Systemd makes .control for a service's own commands, such as its reload.
func (h *v2) foreignDir(dir string) bool {
	return dir != h.own && dir != filepath.Join(h.own, ".control") && dir != h.base && !strings.HasPrefix(dir, h.base+"/")
}

// foreign reports whether a process is neither the master, which is this one's parent, nor descended from it.
func foreign(pid int) bool {
	for pid != os.Getppid() && pid != os.Getpid() {
		if pid == 0 {
			return true
		}
		_, rest, alive := strings.Cut(read("/proc/"+strconv.Itoa(pid), "status"), "\nPPid:")
		if !alive {
			return false
		}
		parent, _, _ := strings.Cut(rest, "\n")
		pid = int(number(parent))
	}
	return pid == 0
}

func move(pids []int, to string) error {
	for _, pid := range pids {
		if err := writeNumber(to, procsFile, int64(pid)); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

func userDirs(base string) []string {
	return slices.DeleteFunc(subtree(base), func(dir string) bool {
		return filepath.Dir(dir) != base || !strings.HasPrefix(filepath.Base(dir), userPrefix)
	})
}

func (h *v2) tearDown() error {
	if err := demolish(userDirs(h.base)); err != nil {
		return err
	}
	if !exists(h.base, daemonsLeaf) {
		return demolish(h.bases())
	}
	leaf := filepath.Join(h.base, daemonsLeaf)
	if err := errors.Join(h.control(h.base, "-"), h.control(h.own, "-"), move(members(leaf), h.own), os.Remove(leaf)); err != nil {
		return err
	}
	return os.Remove(h.base)
}

func (h *v2) userDir(uid int) string { return filepath.Join(h.base, userPrefix+strconv.Itoa(uid)) }

// entrust lets a user start processes in a cgroup, or through it. Its limits stay the startd's.
func entrust(dir string, uid int) error {
	if uid == os.Geteuid() {
		return nil
	}
	return os.Chown(filepath.Join(dir, procsFile), uid, -1)
}

// reweigh keeps a user's cgroup as heavy as the groups in it, and makes it if need be.
func (h *v2) reweigh(uid int, cpus int64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	dir := h.userDir(uid)
	h.cpus[uid] += cpus
	if cpus > 0 && !exists(dir, launchersLeaf) {
		if err := errors.Join(mkdir(dir), h.control(dir, "+"), entrust(dir, uid)); err != nil {
			return err
		}
		if err := mkdir(filepath.Join(dir, launchersLeaf)); err != nil {
			return err
		}
	}
	return h.weigh(dir, h.cpus[uid])
}

func (h *v2) weigh(dir string, cpus int64) error {
	if !slices.Contains(h.controllers, "cpu") {
		return nil
	}
	return writeNumber(dir, "cpu.weight", min(max(cpus, 1)*weightPerCPU, maxWeight))
}

func (h *v2) build(g *Group, name string) (err error) {
	if err := h.reweigh(g.shape.UID, max(g.shape.Cpus, 1)); err != nil {
		return err
	}
	dir := filepath.Join(h.userDir(g.shape.UID), name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	g.dirs = []string{dir}
	if g.entrance.Dir, err = os.Open(dir); err != nil {
		return err
	}
	err = errors.Join(entrust(dir, g.shape.UID), h.weigh(dir, g.shape.Cpus), write(dir, "memory.oom.group", "1"))
	if err != nil || g.shape.MemoryKB == 0 {
		return err
	}
	if exists(dir, "memory.swap.max") {
		err = write(dir, "memory.swap.max", "0")
	}
	return errors.Join(err, writeNumber(dir, "memory.max", g.shape.MemoryKB*1024))
}

func (h *v2) forget(g *Group) {
	g.entrance.Dir.Close()
	_ = h.reweigh(g.shape.UID, -max(g.shape.Cpus, 1)) // the user's cgroup is gone, and its weight with it

	// Slots' user ids are seldom used twice. The kernel refuses while a launcher or a group is still there.
	h.mu.Lock()
	defer h.mu.Unlock()
	for uid, cpus := range h.cpus {
		if cpus == 0 {
			_ = os.Remove(filepath.Join(h.userDir(uid), launchersLeaf))
			if err := os.Remove(h.userDir(uid)); !errors.Is(err, unix.EBUSY) {
				delete(h.cpus, uid)
			}
		}
	}
}

func (h *v2) admit(g *Group, launcher int) error {
	if g.shape.UID == os.Geteuid() {
		return nil
	}
	return move([]int{launcher}, filepath.Join(h.userDir(g.shape.UID), launchersLeaf))
}

func (*v2) usage(g *Group) Usage {
	count := func(name string) string { return g.counters.read(g.dirs[0], name) }
	stat, events := count("memory.stat"), count("memory.events")
	return Usage{
		CPU:      time.Duration(sum(count("cpu.stat"), "usage_usec")) * time.Microsecond,
		MemoryKB: (sum(stat, "anon", "shmem") + number(count("memory.swap.current"))) / 1024,
		MappedKB: max(sum(stat, "file_mapped")-sum(stat, "shmem"), 0) / 1024,
		Killed:   sum(events, "oom_kill") > 0,
		AtLimit:  sum(events, "oom") > 0,
	}
}
