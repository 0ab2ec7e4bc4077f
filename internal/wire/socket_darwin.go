package wire

import "golang.org/x/sys/unix"

func peerUID(fd uintptr) (int, error) {
	credentials, err := unix.GetsockoptXucred(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(credentials.Uid), nil
}

func withShortPath[T any](path string, use func(string) (T, error)) (T, error) { return use(path) }

// limitRetransmission leaves it to the system here.
func limitRetransmission(uintptr) {}
