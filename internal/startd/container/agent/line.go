package agent

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/startd/container"
	"github.com/kuntur-htc/kuntur/internal/startd/tracking"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// patience is how long init gets for an answer.
const patience = 10 * time.Second

// A Line is the startd's end of the connection to one container's init. What comes over it is trusted as a job is.
type Line struct {
	dir            string
	uid            int
	lifeline, door net.Listener

	conn     *net.UnixConn
	frozen   chan int
	ended    chan struct{}
	mu       sync.Mutex
	last     Report // of the job's end
	parted   bool
	starting bool
}

// Program returns the path by which the agent is run for the container of a directory.
func Program(dir string) string { return filepath.Join(dir, Name) }

// Install makes a directory of the daemon's into that of a container, by putting the agent there.
func Install(dir string) error {
	binary, err := os.Executable()
	return cmp.Or(err, os.Symlink(binary, Program(dir)), os.Chmod(dir, 0o711))
}

// Listen opens the line for a container of one user's, in such a directory.
func Listen(dir string, uid int) (*Line, error) {
	l := &Line{dir: dir, uid: uid, frozen: make(chan int, 1), ended: make(chan struct{})}
	err := os.Chmod(dir, 0o700) // until the sockets are the user's alone
	listen := func(name string) net.Listener {
		path := filepath.Join(dir, name)
		listener, failed := wire.Listen(path)
		err = errors.Join(err, failed, os.Chmod(path, 0o600), os.Chown(path, uid, -1))
		return listener
	}
	if l.lifeline, l.door = listen(lifelineName), listen(doorName); err == nil {
		err = os.Chmod(dir, 0o711)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Mount returns what the container needs to reach the line.
func (l *Line) Mount() container.Mount {
	return container.Mount{Source: filepath.Join(l.dir, lifelineName), Target: container.Lifeline}
}

// Greet waits for init, and makes the container ready to be entered. Measurements go to seen from then on.
func (l *Line) Greet(ctx context.Context, greeting Greeting, seen func(tracking.Usage)) error {
	defer context.AfterFunc(ctx, func() { l.lifeline.Close() })()
	accepted, err := l.lifeline.Accept()
	if err != nil {
		return err
	}
	l.lifeline.Close()
	l.conn = accepted.(*net.UnixConn)
	go l.hear(seen)
	if uid, err := peerUID(l.conn); err != nil || uid != l.uid {
		return errors.Join(err, fmt.Errorf("the container runs as uid %d, and not as %d", uid, l.uid))
	}
	door, err := l.door.(*net.UnixListener).File()
	if err != nil {
		return err
	}
	defer l.door.Close() // so that nobody waits at it once init has gone
	defer door.Close()
	_ = l.conn.SetWriteDeadline(time.Now().Add(patience)) // if it is closed, sending fails
	return send(l.conn, greeting, door)
}

// Groups returns those of an init that has been greeted, as the kernel has them.
func (l *Line) Groups() ([]int, error) { return peerGroups(l.conn) }

func (l *Line) hear(seen func(tracking.Usage)) {
	defer close(l.ended)
	for lines := bufio.NewScanner(l.conn); lines.Scan(); {
		var report Report
		if json.Unmarshal(lines.Bytes(), &report) != nil {
			return
		}
		switch {
		case report.Usage != nil:
			seen(*report.Usage)
		case report.Frozen != nil:
			select {
			case l.frozen <- *report.Frozen:
			default:
			}
		case report.Starting:
			l.mu.Lock()
			l.starting = true
			l.mu.Unlock()
		default:
			l.mu.Lock()
			if l.parted = report.Parting; !l.parted {
				l.last = report
			}
			l.mu.Unlock()
		}
	}
}

// Freeze stops or continues the container's processes, and returns how many there were.
func (l *Line) Freeze(frozen bool) int {
	_ = l.conn.SetWriteDeadline(time.Now().Add(patience)) // if it is closed, nothing is left to stop
	if json.NewEncoder(l.conn).Encode(command{frozen}) != nil {
		return 0
	}
	select {
	case count := <-l.frozen:
		return count
	case <-l.ended:
	case <-time.After(patience):
	}
	return 0
}

// Close ends the container's processes. It returns what init said of the job's end, and whether there was an init.
func (l *Line) Close() (_ Report, began bool) {
	for _, listener := range []net.Listener{l.lifeline, l.door} {
		if listener != nil {
			listener.Close()
		}
	}
	if l.conn != nil {
		_ = l.conn.CloseWrite() // init may have gone
		_ = l.conn.SetReadDeadline(time.Now().Add(patience))
		<-l.ended
		l.conn.Close()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last.Lost, l.last.Starting = !l.parted, l.starting
	return l.last, l.conn != nil
}
