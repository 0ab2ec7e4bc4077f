package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of the times in /proc, on every Linux that Go supports.
const tick = 10 * time.Millisecond

// A Scanner finds the descendants of this process, which must adopt orphans.
//
// A session is only ever inherited, so one that is not this process's own holds either descendants alone
// or none. Remembering which hold none makes a scan cost little more than listing /proc.
type Scanner struct {
	foreign map[int]bool
	scanned time.Time
}

// foreignFor is how long a session is remembered. Its number might be used again after longer.
const foreignFor = 10 * time.Second

// Scan returns the descendants that are outside this process's session.
func (s *Scanner) Scan(known func(session int) bool) ([]Member, error) {
	all, err := All()
	if err != nil {
		return nil, err
	}
	if time.Since(s.scanned) > foreignFor {
		s.foreign = nil
	}
	own, _ := unix.Getsid(0)
	sessions, foreign := make(map[int]int, len(all)), map[int]bool{own: true}
	for _, member := range all {
		sessions[member.Pid] = member.Session
		if s.foreign[member.Session] && !known(member.Session) {
			foreign[member.Session] = true
		}
	}
	var found []Member
	for _, member := range all {
		if foreign[member.Session] {
			continue
		}
		var ours, sure bool
		if member.Via, ours, sure = trace(member.Pid, sessions, known, foreign); ours {
			found = append(found, member)
		} else if sure {
			foreign[member.Session] = true
		}
	}
	s.foreign, s.scanned = foreign, time.Now()
	return found, nil
}

// trace follows a process's ancestors to a known session, to this process, or to one that is neither's.
// It is not sure if an ancestor has come or gone since the listing.
func trace(pid int, sessions map[int]int, known func(int) bool, foreign map[int]bool) (via int, ours, sure bool) {
	self := os.Getpid()
	for range len(sessions) + 1 {
		session, listed := sessions[pid]
		switch {
		case pid == self:
			return 0, true, true
		case listed && known(session):
			return session, true, true
		case pid == 0 || listed && foreign[session]:
			return 0, false, true
		}
		status, alive := StatusOf(pid)
		if !alive {
			break
		}
		pid = status.parent
	}
	return 0, false, false
}

// All returns every process that this one can see.
func All() ([]Member, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var all []Member
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		pid, _ := strconv.Atoi(name)
		if session, err := unix.Getsid(pid); err == nil {
			all = append(all, Member{Pid: pid, Session: session})
		}
	}
	return all, err
}

// A Status is what the kernel says of a process.
type Status struct {
	Started time.Duration // after the boot
	CPU     time.Duration // its own, and that of the children it has waited for
	parent  int
}

// StatusOf returns the status of a process, if there is one.
func StatusOf(pid int) (Status, bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The second field is a name that may hold anything, so count from its end. See proc_pid_stat(5).
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 22 {
		return Status{}, false
	}
	field := func(number int) int64 {
		value, _ := strconv.ParseInt(string(fields[number-3]), 10, 64)
		return value
	}
	return Status{
		parent:  int(field(4)),
		CPU:     time.Duration(field(14)+field(15)+field(16)+field(17)) * tick,
		Started: time.Duration(field(22)) * tick,
	}, true
}

// Variable returns a variable of the environment that a process started with, or "".
func Variable(pid int, name string) string {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	for entry := range strings.SplitSeq(string(environ), "\x00") {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Boot returns what tells this boot from others.
func Boot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// Uptime returns the time since the boot, counting time asleep.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every supported kernel has this clock
	return time.Duration(now.Nano())
}

// BusyTime returns the processor time that all programs and the kernel have used since the boot.
func BusyTime() (busy time.Duration) {
	stat, _ := os.ReadFile("/proc/stat")
	first, _, _ := bytes.Cut(stat, []byte("\n"))
	// See proc_stat(5): the fourth and the fifth number are idle time, and those past the seventh are not this system's own.
	for i, field := range bytes.Fields(first) {
		if ticks, err := strconv.ParseInt(string(field), 10, 64); err == nil && i != 4 && i != 5 && i <= 7 {
			busy += time.Duration(ticks) * tick
		}
	}
	return busy
}
