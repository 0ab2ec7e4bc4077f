package tracking

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/process"
)

// A ledger is a file of the sessions that are running, for a startd that follows a crash of every daemon.
// It is never synced, since a power cut ends the processes too. Its first line names the boot, and each
// later one has a session and when it was noted, or is blank. Lines have one width, to be reused in place.
type ledger struct {
	file *os.File
	mu   sync.Mutex
	used int
	free []int
}

const (
	lineWidth    = 64
	ledgerFormat = "format 1 boot "
)

func openLedger(path, execute string) (_ *ledger, killed int, _ error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, 0, err
	}
	text, err := io.ReadAll(file)
	if err == nil && len(text) > 0 {
		killed, err = killLeftovers(parseLedger(string(text), process.Boot()), execute)
	}
	if err == nil {
		err = file.Truncate(0)
	}
	l := &ledger{file: file}
	if err == nil {
		err = l.write(0, ledgerFormat+process.Boot())
	}
	if err != nil {
		file.Close()
		return nil, 0, fmt.Errorf("clean up after the last startd: %w", err)
	}
	return l, killed, nil
}

// parseLedger returns when each session was noted, or nothing for a ledger of another boot.
func parseLedger(text, boot string) map[int]time.Duration {
	header, rest, _ := strings.Cut(text, "\n")
	if strings.TrimSpace(header) != ledgerFormat+boot {
		return nil
	}
	noted := map[int]time.Duration{}
	for line := range strings.Lines(rest) {
		var session int
		var when time.Duration
		if _, err := fmt.Sscan(line, &session, &when); err == nil {
			noted[session] = when
		}
	}
	return noted
}

func killLeftovers(noted map[int]time.Duration, execute string) (int, error) {
	if len(noted) == 0 {
		return 0, nil
	}
	doomed := map[int]bool{} // sessions
	return process.KillAll(func() (pids []int, _ error) {
		all, err := process.All()
		marked := map[int]bool{}
		for _, member := range all {
			// The number may have been given out again, but then to a session that began later.
			status, _ := process.StatusOf(member.Pid)
			when, ok := noted[member.Session]
			// Someone may be trying a job's environment in their own shell, so the variable speaks for a session only in its leader.
			marked[member.Pid] = isScratch(execute, process.Variable(member.Pid, ScratchVariable))
			if ok && status.Started != 0 && status.Started <= when || marked[member.Pid] && member.Pid == member.Session {
				doomed[member.Session] = true
			}
		}
		for _, member := range all {
			if doomed[member.Session] || marked[member.Pid] {
				pids = append(pids, member.Pid)
			}
		}
		return pids, err
	})
}

func isScratch(execute, path string) bool { return path != "" && filepath.Dir(path) == execute }

func (l *ledger) write(record int, text string) error {
	_, err := l.file.WriteAt(fmt.Appendf(nil, "%-*s\n", lineWidth-1, text), int64(record*lineWidth))
	return err
}

func (l *ledger) note(session int) (record int, _ error) {
	l.mu.Lock()
	if last := len(l.free) - 1; last >= 0 {
		record, l.free = l.free[last], l.free[:last]
	} else {
		l.used++
		record = l.used
	}
	l.mu.Unlock()
	return record, l.write(record, fmt.Sprint(session, int64(process.Uptime())))
}

func (l *ledger) erase(record int) {
	_ = l.write(record, "") // a stale line is harmless: its session's processes are gone
	l.mu.Lock()
	defer l.mu.Unlock()
	l.free = append(l.free, record)
}
