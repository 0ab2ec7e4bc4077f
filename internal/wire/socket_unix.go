//go:build unix

package wire

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
)

// Listen opens a daemon's socket. The caller holds that daemon's lock, so a file in the way is stale.
// Anyone who can reach the directory may connect: the server decides by identity.
func Listen(path string) (net.Listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := withShortPath(path, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // by then the name may be a successor's
	return listener, os.Chmod(path, 0o666)
}

// Connect opens a plain connection to a daemon's socket.
func Connect(ctx context.Context, path string) (net.Conn, error) {
	return withShortPath(path, func(path string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
}

// localCaller returns who is at the other end of a connection, if that is on this machine.
func localCaller(conn net.Conn) (uid int, local bool, _ error) {
	socket, local := conn.(*net.UnixConn)
	if !local {
		return 0, false, nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, true, err
	}
	failed := raw.Control(func(fd uintptr) { uid, err = peerUID(fd) })
	return uid, true, errors.Join(failed, err)
}
