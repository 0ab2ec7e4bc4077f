package network

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// Under this name the test's own program is a hibernation plug-in, which stands in for a machine's firmware and adapter.
const firmware = "firmware"

func init() {
	if filepath.Base(os.Args[0]) != firmware {
		return
	}
	if os.Args[2] == "ad" {
		fmt.Println(`HibernationSupportedStates = "S3"`)
	} else if err := suspend(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// suspend stops the host's startd and all its traffic until a magic packet for its adapter comes. It adds to a file what happens.
func suspend(diary string) error {
	notes, err := os.OpenFile(diary, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	adapter, absent := net.InterfaceByName("eth0")
	conn, deaf := net.ListenPacket("udp4", ":9")
	if err = errors.Join(err, absent, deaf); err != nil {
		return err
	}
	daemons := func(which syscall.Signal) {
		lines, _ := filepath.Glob("/proc/[0-9]*/cmdline") // of the host's own namespace
		for _, line := range lines {
			var pid int
			argv, _ := os.ReadFile(line)
			// nsenter would stop with the master, which is its child.
			if _, _ = fmt.Sscanf(line, "/proc/%d", &pid); bytes.HasPrefix(argv, []byte("condor_")) {
				signal([]int{pid}, which)
			}
		}
	}
	if err := exec.Command("nft", `table ip asleep {
		chain in { type filter hook input priority 0; iifname eth0 udp dport 9 accept; iifname eth0 drop; }
		chain out { type filter hook output priority 0; oifname eth0 drop; }
	}`).Run(); err != nil {
		return err
	}
	daemons(syscall.SIGSTOP)
	resumed := time.After(2200 * time.Millisecond) // no real machine is back sooner
	fmt.Fprintln(notes, "asleep")
	magic := strings.Repeat("\xff", 6) + strings.Repeat(string(adapter.HardwareAddr), 16)
	for packet, length := make([]byte, 1500), 0; string(packet[:length]) != magic; {
		if length, _, err = conn.ReadFrom(packet); err != nil {
			return err
		}
	}
	fmt.Fprintln(notes, "woken")
	<-resumed
	defer daemons(syscall.SIGCONT)
	return exec.Command("nft", "delete table ip asleep").Run()
}

// sleepy gives a worker settings under which it sleeps at once, and then stays awake. It always has a plug-in, or else a file in
// the place of the kernel's.
func (m *machine) sleepy(settings string) {
	m.t.Helper()
	m.Write(m.name+"/sleepy", "HIBERNATE = \"RAM\"\nHIBERNATE_CHECK_INTERVAL = 1\nHIBERNATE_MIN_UPTIME = 1\nHIBERNATION_OVERRIDE_WOL = true\n"+settings+"\n")
	m.sh("cat %s/sleepy >>%[1]s/condor_config; condor_reconfig", m.dir)
}

func (l *lab) sleeper(name, settings string) *machine {
	m := l.worker(name, public)
	program, err := os.Executable()
	l.check(err)
	l.check(os.Symlink(program, filepath.Join(m.dir, firmware)))
	l.t.Cleanup(func() { signal(m.processes(layout.Startd), syscall.SIGCONT) })
	m.sleepy(fmt.Sprintf("HIBERNATION_PLUGIN = %s/%s\nHIBERNATION_PLUGIN_ARGS = %[1]s/diary\n%[3]s", m.dir, firmware, settings))
	return m
}

func (m *machine) diary() string {
	text, _ := os.ReadFile(filepath.Join(m.dir, "diary")) // there is none at first
	return strings.Join(strings.Fields(string(text)), " ")
}

// awaitMention runs a script as root until its output has some text.
func (m *machine) awaitMention(script, want string) {
	m.t.Helper()
	m.awaitWords(fmt.Sprintf(`sleep 0.05; said=$({ %s; } 2>&1); case $said in *%q*) said=found; esac; echo "$said"`, script, want), "found")
}

const printHardware = "ip -brief link show eth0 | awk '{print $3}'"

const activities = "echo $(condor_status -constraint 'DynamicSlot =!= true' -af Machine Activity)."

func TestAMagicPacketWakesOnlyTheMachineThatAJobNeeds(t *testing.T) {
	l := newLab(t)
	access := l.accessPoint("access", public)
	needed, spare := l.sleeper("needed", `HIBERNATE = ifThenElse(JobStarts == 0, "RAM", "NONE")`), l.sleeper("spare", "")
	testpool.Await(t, "both to sleep", func() bool { return needed.diary() == "asleep" && spare.diary() == "asleep" })

	l.manager.kill(layout.Manager)
	l.manager.awaitMention(activities, "needed Asleep spare Asleep.")
	l.manager.awaitMention("condor_status -offline", "all (Asleep)")
	access.submit("where", "cat /proc/sys/kernel/hostname", "output = out\nqueue")
	access.awaitEvents("1.0", "000 001 005")
	access.user("grep -x needed out")
	l.manager.awaitMention(activities, "needed Idle spare Asleep.")
	if got := needed.diary() + ", " + spare.diary(); got != "asleep woken, asleep" {
		t.Errorf("the two machines were %s", got)
	}

	l.manager.sh("condor_status -offline -long >spare.ad; kuntur revoke spare")
	l.manager.awaitMention(activities, "needed Idle.")
	l.manager.sh("condor_power -i <spare.ad")
	testpool.Await(t, "condor_power's packet", func() bool { return spare.diary() == "asleep woken" })
}

func TestAnotherMachineIsWokenInPlaceOfOneThatStaysAway(t *testing.T) {
	l := newLab(t, "ROOSTER_WAKE_TIMEOUT=3", `ROOSTER_UNHIBERNATE_RANK=Machine == "unplugged"`)
	access := l.accessPoint("access", public)
	unplugged, sound := l.sleeper("unplugged", ""), l.sleeper("sound", `HIBERNATE = ifThenElse(JobStarts == 0, 3, 0)`)
	testpool.Await(t, "both to sleep", func() bool { return unplugged.diary() == "asleep" && sound.diary() == "asleep" })
	unplugged.sh("ip link set eth0 down")

	access.submit("where", "cat /proc/sys/kernel/hostname", "output = out\nqueue")
	access.awaitEvents("1.0", "000 001 005")
	access.user("grep -x sound out")
	if said := access.user(`condor_submit where.sub 'requirements = Machine == "unplugged"' 2>&1`); !strings.Contains(said, "unplugged, which could run it, did not wake") {
		t.Errorf("condor_submit says %q", said)
	}
	access.awaitMention("kuntur why 2", "it was not back within 3s")

	l.Write("unplugged.ad", "Name = \"unplugged\"\nOffline = true\n")
	for _, command := range []string{"UPDATE_STARTD_AD", "INVALIDATE_STARTD_ADS"} {
		if said, _ := l.manager.command(alice, l.Dir, "condor_advertise", command, "unplugged.ad").CombinedOutput(); !bytes.Contains(said, []byte("by an administrator")) {
			t.Errorf("to a user's %s, the manager says %q", command, said)
		}
	}
	hardware := unplugged.sh("ip link set eth0 up; %s", printHardware)
	access.awaitMention("condor_power -m "+hardware+" -s 255.255.255.0; cat unplugged/diary", "woken")
	access.awaitEvents("2.0", "000 001 005")
}

func TestAMachineThatCouldNotBeWokenStaysAwake(t *testing.T) {
	l := newLab(t)
	m := l.worker("worker", behindNAT)
	m.sh("mount -t tmpfs none $(ls -d /sys/power || echo /sys); mkdir -p /sys/power; test ! -e /sys/power/state; echo freeze mem >/sys/power/state")
	m.sleepy("LINUX_HIBERNATION_METHOD = /sys\nHIBERNATION_OVERRIDE_WOL = false")
	m.awaitMention("kuntur doctor", "cannot sleep: eth0 is not known to support Wake-on-LAN")
	l.manager.awaitMention("condor_status -af CanHibernate IsWakeAble HibernationSupportedStates SubnetMask HardwareAddress",
		"false false S1,S3 255.255.255.0 "+m.sh(printHardware))
	m.sleepy("")
	m.awaitMention("kuntur doctor", "worker could not be woken: it is behind the NAT at 10.0.0.2")

	l.manager.sh("echo ROOSTER_WAKEUP_CMD = true >>manager/condor_config; condor_reconfig")
	m.sleepy("")
	m.awaitMention("echo :$(cat /sys/power/state):", ":mem:")
	l.manager.awaitMention(activities, "worker Asleep.")
}

func TestTheThirdLeaderWakesAMachineThatSleptUnderTheFirst(t *testing.T) {
	l := newFailoverLab(t)
	c := l.convene()
	third := l.join("third", public, []string{"--role", "manager"})
	c.awaitStandby(third)
	access, sleeper := l.accessPoint("access", public), l.sleeper("sleeper", `HIBERNATE = ifThenElse(JobStarts == 0, "RAM", "NONE")`)
	testpool.Await(t, "it to sleep", func() bool { return sleeper.diary() == "asleep" })

	l.manager.crash()
	c.awaitLeader(c.second)
	c.awaitStandby(third)
	c.second.stop()
	third.awaitMention(activities, "sleeper Asleep.")
	access.submit("new", "true", "queue")
	access.awaitEvents("1.0", "000 001 005")
	if got := sleeper.diary(); got != "asleep woken" {
		t.Errorf("the machine was %s", got)
	}
}
