//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/rig"
)

var poolKinds = map[string]string{
	"personal": "a personal pool with 4 slots",
	"shared":   "a shared pool with 4 slots, each job in a cgroup",
	"joined":   "an access point, and a worker with 4 slots joined over TLS on loopback",
}

func (o options) startsPools() bool {
	return slices.ContainsFunc(o.on, func(name string) bool { kind, _, _ := strings.Cut(name, "="); return poolKinds[kind] != "" })
}

// binaries are the directories in which binaries have been installed. The checkout's has the key "".
type binaries map[string]string

// An ownPool is started afresh for each heat.
type ownPool struct {
	kind, bin string
	user      *rig.User // nil unless root runs the benchmark
}

func findOwnPool(ctx context.Context, name, workspace string, installed binaries) (system, error) {
	kind, binary, _ := strings.Cut(name, "=")
	if poolKinds[kind] == "" {
		return system{}, fmt.Errorf("there is no system %q; --on takes condor, slurm, personal, shared, joined and floor", name)
	}
	if kind == "shared" && os.Geteuid() != 0 {
		return system{}, errors.New("only root can start a shared pool")
	}
	if installed[binary] == "" {
		installed[binary] = filepath.Join(workspace, fmt.Sprint("bin", len(installed)))
		os.Setenv("CGO_ENABLED", "0") // as a release is built
		if err := rig.Install(installed[binary], binary); err != nil {
			return system{}, err
		}
	}
	said, err := rig.Output(exec.CommandContext(ctx, filepath.Join(installed[binary], "condor_version")))
	_, version := identify(said)
	p := ownPool{kind: kind, bin: installed[binary]}
	if id, err := strconv.Atoi(os.Getenv(accountVariable)); err == nil && os.Geteuid() == 0 {
		p.user = &rig.User{UID: id, GID: id}
	}
	return system{name, "Kuntur " + version + " as " + poolKinds[kind], true, p.run}, err
}

func (p ownPool) run(h *heat, e event) (err error) {
	slots := max(4, needsOf(e, h.size).slots)
	cores, memory := strconv.Itoa(slots), strconv.Itoa(slots*2048)
	options := rig.Options{Parent: filepath.Dir(h.dir), Shared: p.kind == "shared", User: p.user, Settings: []string{"NUM_CPUS=" + cores, "MEMORY=" + memory}}
	if p.kind == "joined" {
		options.Settings = append(rig.Hosting(), "FILESYSTEM_DOMAIN=access.test") // which the worker is not in, so all files travel
	} else if options.Shared {
		options.Settings = append(options.Settings, "COLLECTOR_PORT=0")
	}
	pool, err := rig.Start(h.ctx, p.bin, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	if p.kind == "joined" {
		err = pool.Join(h.ctx, "worker", "--cpus", cores, "--memory", memory)
	}
	if err = cmp.Or(err, p.user.Give(h.dir)); err != nil {
		return err
	}
	c := &condor{h, pool.Command, func() []rig.Member { return rig.Members(pool.Dir) }}
	if err := p.probe(c); err != nil {
		return err
	}
	if err := c.enter(e); err != nil {
		return err
	}
	return p.probe(c)
}

var jobCgroup = regexp.MustCompile(`/kuntur-[0-9a-f]+/.*job-\d+`)

// probe runs a job that tells how it is run, to make sure that the pool is what it is said to be.
func (p ownPool) probe(c *condor) error {
	err := c.describe("executable = /bin/sh", "transfer_executable = false", `arguments = "-c 'id -u; cat /proc/self/cgroup'"`, "output = probe", "queue")
	if err == nil {
		err = cmp.Or(c.finish(), c.expect(succeeded, 1))
	}
	said, failed := os.ReadFile(c.path("probe"))
	if err = cmp.Or(err, failed); err != nil {
		return fmt.Errorf("a trial job failed: %w", err)
	}
	uid, cgroups, _ := strings.Cut(string(said), "\n")
	if want := cmp.Or(p.user, &rig.User{UID: os.Geteuid()}).UID; uid != strconv.Itoa(want) {
		return fmt.Errorf("jobs run as the user %s, not as %d", uid, want)
	}
	if p.kind == "shared" && !jobCgroup.MatchString(cgroups) {
		reason, _ := c.tool(c.ctx, "condor_status", "-constraint", "PartitionableSlot", "-af", "JobTrackingReason")
		return lack("it needs cgroups, and jobs get none: " + strings.TrimSpace(reason))
	}
	return nil
}

// accountVariable has the user id of the account that [provideAccount] made.
const accountVariable = "KUNTUR_BENCH_UID"

// provideAccount gives root an ordinary user to run pools and jobs as. The account is only in a copy of /etc/passwd, which
// only a new mount namespace sees. That takes in one thread, so the program begins again from there.
func provideAccount(o options) error {
	if os.Geteuid() != 0 || os.Getenv(accountVariable) != "" || !o.startsPools() {
		return nil
	}
	uid := 4242
	for ; ; uid++ {
		if _, err := user.LookupId(strconv.Itoa(uid)); err != nil {
			break
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := coverPasswd(fmt.Sprintf("kuntur-bench:x:%d:%[1]d::/nonexistent:/bin/sh", uid)); err != nil {
		return fmt.Errorf("cannot make an ordinary account in a mount namespace (%w); run the benchmark as an ordinary user", err)
	}
	return unix.Exec(self, os.Args, append(os.Environ(), fmt.Sprint(accountVariable, "=", uid)))
}

func coverPasswd(entry string) error {
	accounts, err := os.ReadFile("/etc/passwd")
	if err == nil {
		err = unix.Unshare(unix.CLONE_NEWNS)
	}
	if err == nil { // or the mount would show outside
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "passwd")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintf(file, "%s\n%s\n", strings.TrimSpace(string(accounts)), entry)
	if err = cmp.Or(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return unix.Mount(file.Name(), "/etc/passwd", "", unix.MS_BIND, "")
}
