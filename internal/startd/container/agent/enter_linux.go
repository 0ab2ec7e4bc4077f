package agent

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func enter(door, role string, argv []string) (status int, _ error) {
	signals := make(chan os.Signal, 64)
	signal.Notify(signals)
	conn, err := wire.Connect(context.Background(), door)
	if err == nil {
		err = send(conn.(*net.UnixConn), order{role, argv, os.Environ(), unix.Umask(0)}, os.Stdin, os.Stdout, os.Stderr)
	}
	if err != nil {
		return 1, err
	}
	go func() {
		for caught := range signals {
			// The first is the Go runtime's own, and the second reaches the container by itself.
			if caught != unix.SIGURG && caught != unix.SIGCONT {
				_ = json.NewEncoder(conn).Encode(caught) // the process may have ended
			}
		}
	}()
	var exit process.Exit
	if json.NewDecoder(conn).Decode(&exit) != nil { // so init has died, and with it all the others
		exit = process.Exit{BySignal: true, Code: int(unix.SIGKILL)}
	}
	if exit.BySignal {
		dieOf(syscall.Signal(exit.Code))
	}
	return exit.Code, nil
}

// dieOf goes round the Go runtime, which would turn many signals into a trace and an exit status.
func dieOf(fatal syscall.Signal) {
	const setSize = 8
	runtime.LockOSThread()
	process.Harden()    // or it would leave a core of its own
	var usual [4]uint64 // a struct sigaction with SIG_DFL
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(fatal), uintptr(unsafe.Pointer(&usual)), 0, setSize, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), fatal)
}
