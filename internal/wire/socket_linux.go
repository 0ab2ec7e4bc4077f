package wire

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func peerUID(fd uintptr) (int, error) {
	credentials, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(credentials.Uid), nil
}

// withShortPath calls use with a name for the socket that fits the kernel's 108 bytes, however deep its directory is.
func withShortPath[T any](path string, use func(string) (T, error)) (none T, _ error) {
	if len(path) < len(unix.RawSockaddrUnix{}.Path) {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}

// limitRetransmission makes a socket, and those that it accepts, give up on data that is not acknowledged.
func limitRetransmission(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int((quietFor + 2*answerWithin).Milliseconds()))
}
