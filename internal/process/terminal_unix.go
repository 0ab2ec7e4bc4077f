//go:build unix

package process

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// OpenTerminal returns the two ends of a new pseudo-terminal. Reading the near one ties up no thread,
// and closing it ends a read.
func OpenTerminal() (near, far *os.File, _ error) {
	blocking, far, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		far.Close()
		return nil, nil, err
	}
	_ = unix.SetNonblock(fd, true) // it cannot fail for a descriptor that is open
	return os.NewFile(uintptr(fd), "terminal"), far, nil
}

// Resize sets the size of a terminal, which tells the programs on it. One that has closed is left alone.
func Resize(terminal *os.File, rows, columns uint32) {
	if raw, err := terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(rows), Col: uint16(columns)})
		})
	}
}

// NotifyResize has the channel hear when this process's terminal changes its size.
func NotifyResize(resized chan<- os.Signal) { signal.Notify(resized, syscall.SIGWINCH) }

// HangUp tells the group that a session's leader began that its user has gone.
func HangUp(leader int) { _ = syscall.Kill(-leader, syscall.SIGHUP) }

// Unread returns what a terminal's programs have written and nobody has read, without waiting for more.
func Unread(terminal *os.File) (data []byte) {
	const most = 1 << 20 // far more than a terminal holds, against a program that goes on writing
	if raw, err := terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			for buffer := make([]byte, 4096); len(data) < most; {
				n, _ := unix.Read(int(fd), buffer)
				if n <= 0 {
					return
				}
				data = append(data, buffer[:n]...)
			}
		})
	}
	return data
}
