package network

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // the tests mostly wait; the flag exists, and the command line still overrides it
	testpool.Main(m)
}

// scaled returns a size that is for measuring, or a tenth of it under the race detector, which spoils the figures anyway.
func scaled(size int) int {
	if testpool.Racing() {
		return size / 10
	}
	return size
}

// A lab is a network, 10.0.0.0/24, with no way out. All its machines see its directory.
type lab struct {
	*testpool.Pool
	t       *testing.T
	hub     *host
	wired   int
	manager *machine
}

// alice is the id of the one user, whom only the lab's machines know.
const alice = 4242

// newLab returns a network with the manager of a shared pool on it. Each setting is KNOB=VALUE.
func newLab(t *testing.T, settings ...string) *lab {
	testpool.Need(t, testpool.Root, "ip", "nft", "tc", "ss", "nsenter", "flock")
	t.Parallel()
	l := &lab{Pool: testpool.New(t, settings...), t: t}
	l.check(os.Chmod(filepath.Dir(l.Dir), 0o755))
	l.check(os.Chmod(l.Dir, 0o777|os.ModeSticky))
	l.Write("passwd", fmt.Sprintf("root:x:0:0::/root:/bin/sh\nalice:x:%d:%[1]d::/:/bin/sh\n", alice))
	l.Write("group", fmt.Sprintf("root:x:0:\nalice:x:%d:\n", alice))
	l.hub = l.newHost("hub")
	l.hub.sh("ip link add name wires type bridge; ip link set wires up")

	l.manager = l.newMachine("manager", public)
	l.check(os.Mkdir(l.manager.dir, 0o755))
	l.Write("manager/condor_config", "LOCAL_DIR = $(CONFIG_ROOT)\nDAEMON_LIST = MASTER, COLLECTOR\nUID_DOMAIN = lab.test\nCONDOR_HOST = "+l.manager.address+"\n")
	l.manager.argv = []string{"condor_master", "-f"}
	l.manager.start()
	testpool.Await(t, "the manager", func() bool { return l.manager.command(0, l.Dir, "condor_status").Run() == nil })
	return l
}

func (l *lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// A host is a set of namespaces. They, and all their processes, end with the test, even if that is killed.
type host struct {
	*lab
	name string
	pid  string // of its first process
}

func (l *lab) newHost(name string) *host {
	// The first process adopts orphans, which need no reaping while it ignores SIGCHLD.
	first := exec.Command("sh", "-ec", `mount --make-rprivate /; mount -t proc proc /proc
		mount --bind passwd /etc/passwd; mount --bind group /etc/group
		echo "$0" >/proc/sys/kernel/hostname; ip link set lo up
		echo ready; exec env --ignore-signal=CHLD cat`, name)
	first.Dir, first.Stderr = l.Dir, os.Stderr
	first.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS}
	lifeline, err := first.StdinPipe()
	l.check(err)
	output, err := first.StdoutPipe()
	l.check(err)
	l.check(first.Start())
	l.t.Cleanup(func() {
		lifeline.Close()
		_ = first.Wait() // if it failed, so has the test
	})
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		l.t.Fatalf("make the namespaces of %s: %v", name, err)
	}
	return &host{lab: l, name: name, pid: strconv.Itoa(first.Process.Pid)}
}

// command prepares a program to run on the host, as a user and in a directory.
func (h *host) command(uid int, dir string, argv ...string) *exec.Cmd {
	id := strconv.Itoa(uid)
	command := exec.Command("nsenter", append([]string{"-t", h.pid, "-n", "-p", "-m", "-u", "-S", id, "-G", id, "env", "-C", dir}, argv...)...)
	command.Env = append([]string{}, h.Env...)
	command.Env = append(command.Env, "CONDOR_CONFIG="+filepath.Join(h.Dir, h.name, "condor_config"), "_CONDOR_NO_DNS=true")
	return command
}

// run runs a program that must succeed, and returns its standard output without the last newline.
func (h *host) run(uid int, dir string, argv ...string) string {
	h.t.Helper()
	command, stderr := h.command(uid, dir, argv...), &strings.Builder{}
	command.Stderr = stderr
	stdout, err := command.Output()
	if err != nil {
		h.t.Fatalf("on %s, %q: %v\n%s%s", h.name, argv, err, stdout, stderr)
	}
	return strings.TrimSuffix(string(stdout), "\n")
}

// sh runs a script as root.
func (h *host) sh(format string, args ...any) string {
	h.t.Helper()
	return h.run(0, h.Dir, "sh", "-ec", fmt.Sprintf(format, args...))
}

// A place is where a machine is on the network.
type place bool

const public, behindNAT place = false, true

// wire gives a host its eth0, and returns the address of that.
func (h *host) wire(where place) string {
	h.wired++
	n, outer := h.wired, h
	if where == behindNAT {
		outer = h.newHost(h.name + "-router")
	}
	h.hub.plug(fmt.Sprint("port", n), outer)
	h.hub.sh("ip link set port%d master wires", n)
	outer.sh("ip address add 10.0.0.%d/24 dev eth0", n)
	if where == public {
		return fmt.Sprint("10.0.0.", n)
	}
	outer.plug("inside", h)
	outer.sh(`ip address add 192.168.%d.1/24 dev inside; echo 1 >/proc/sys/net/ipv4/ip_forward
		nft 'table ip nat { chain out { type nat hook postrouting priority 100; oifname eth0 masquerade; }; }'`, n)
	h.sh("ip address add 192.168.%d.2/24 dev eth0; ip route add default via 192.168.%[1]d.1", n)
	return fmt.Sprintf("192.168.%d.2", n)
}

// plug runs a cable from a new port of the host to the eth0 of another.
func (h *host) plug(port string, other *host) {
	if output, err := exec.Command("nsenter", "-t", h.pid, "-n", "ip", "link", "add", "name", port, "up", "type", "veth", "peer", "name", "eth0", "netns", other.pid).CombinedOutput(); err != nil {
		h.t.Fatalf("connect %s to %s: %v\n%s", h.name, other.name, err, output)
	}
	other.sh("ip link set eth0 up")
}

// What a partition does to a packet: most say nothing, but a firewall may answer.
const (
	silently  = "drop"
	withReset = "meta l4proto tcp reject with tcp reset"
)

// cut parts the host from the addresses in a range, until it is healed.
func (h *host) cut(from, how string) {
	h.sh(`nft 'table ip cut {
		chain in { type filter hook input priority 0; iifname eth0 ip saddr %s %s; }
		chain out { type filter hook output priority 0; oifname eth0 ip daddr %[1]s %[2]s; }
	}'`, from, how)
}

const everyone = "0.0.0.0/0"

func (h *host) heal() { h.sh("nft delete table ip cut") }

// throttle lets the host send about a megabyte a second, until the function that it returns is called.
func (h *host) throttle() (lift func()) {
	h.sh("tc qdisc add dev eth0 root tbf rate 8mbit burst 128k latency 100ms")
	return func() { h.sh("tc qdisc del dev eth0 root") }
}

// traffic returns the bytes that the host has received and sent.
func (h *host) traffic() (received, sent int64) {
	_, counters, _ := strings.Cut(h.read("/proc", h.pid, "net/dev"), "eth0:")
	var other int64
	_, err := fmt.Sscan(counters, &received, &other, &other, &other, &other, &other, &other, &other, &sent)
	h.check(err)
	return received, sent
}

func (l *lab) read(path ...string) string {
	l.t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	l.check(err)
	return string(text)
}

// gate locks a file in the lab's directory, so that jobs can wait with flock until it is opened.
func (l *lab) gate(name string) (open func()) {
	l.Write(name, "")
	file, err := os.Open(filepath.Join(l.Dir, name))
	l.check(err)
	l.t.Cleanup(func() { file.Close() })
	l.check(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	return func() { l.check(syscall.Flock(int(file.Fd()), syscall.LOCK_UN)) }
}
