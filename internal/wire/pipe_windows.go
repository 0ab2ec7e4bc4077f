package wire

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/flow"
)

// callerRights leaves out the right to append, which for a pipe is the right to serve it.
const callerRights = windows.FILE_GENERIC_READ | windows.FILE_GENERIC_WRITE&^windows.FILE_APPEND_DATA

// A pipeConn is either end of a connection.
type pipeConn struct {
	*os.File
	handle windows.Handle // File.Fd would take it from Go's poller
}

func newPipeConn(handle windows.Handle, path string) *pipeConn {
	return &pipeConn{os.NewFile(uintptr(handle), path), handle}
}

func (c *pipeConn) LocalAddr() net.Addr  { return &net.UnixAddr{Name: c.Name(), Net: "pipe"} }
func (c *pipeConn) RemoteAddr() net.Addr { return c.LocalAddr() }

func dialPipe(ctx context.Context, name, path string) (*pipeConn, error) {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, err
	}
	const flags = windows.FILE_FLAG_OVERLAPPED | windows.SECURITY_SQOS_PRESENT | windows.SECURITY_IDENTIFICATION // the server cannot act as the caller
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		handle, err := windows.CreateFile(wide, callerRights, 0, nil, windows.OPEN_EXISTING, flags, 0)
		if err == nil {
			return newPipeConn(handle, path), nil
		}
		if !errors.Is(err, windows.ERROR_PIPE_BUSY) { // which says that another caller has just taken the free instance
			return nil, err
		}
		if !flow.Pause(ctx, pause) {
			return nil, ctx.Err()
		}
	}
}

// A pipeListener always has one instance of its pipe free. The listener of go-winio does not, and loses callers under Wine.
type pipeListener struct {
	name     *uint16
	path     string
	security windows.SecurityAttributes

	mu     sync.Mutex
	free   windows.Handle
	closed bool
	busy   bool // Accept is waiting on it, and so must be the one to close it
}

func listenPipe(name, path, rights string) (_ *pipeListener, err error) {
	l := &pipeListener{path: path}
	l.security.Length = uint32(unsafe.Sizeof(l.security))
	if l.security.SecurityDescriptor, err = windows.SecurityDescriptorFromString(rights); err != nil {
		return nil, err
	}
	if l.name, err = windows.UTF16PtrFromString(name); err != nil {
		return nil, err
	}
	l.free, err = l.instance(windows.FILE_FLAG_FIRST_PIPE_INSTANCE)
	return l, err
}

func (l *pipeListener) instance(flags uint32) (windows.Handle, error) {
	const buffer = 64 << 10
	handle, err := windows.CreateNamedPipe(l.name, windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_OVERLAPPED|flags,
		windows.PIPE_REJECT_REMOTE_CLIENTS, windows.PIPE_UNLIMITED_INSTANCES, buffer, buffer, 0, &l.security)
	return handle, os.NewSyscallError("CreateNamedPipe", err)
}

// Accept is for one goroutine at a time.
func (l *pipeListener) Accept() (net.Conn, error) {
	event, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(event) //nolint:errcheck // it is open
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, net.ErrClosed
	}
	waiting := &windows.Overlapped{HEvent: event}
	var pinner runtime.Pinner
	pinner.Pin(waiting) // the system writes there after the call has returned, and a stack may have moved by then
	defer pinner.Unpin()
	// However this ends, there is a connection to hand on: one whose caller has left ends at its first read.
	if errors.Is(windows.ConnectNamedPipe(l.free, waiting), windows.ERROR_IO_PENDING) {
		l.busy = true
		l.mu.Unlock()
		_ = windows.GetOverlappedResult(l.free, waiting, new(uint32), true)
		l.mu.Lock()
		l.busy = false
	}
	conn := newPipeConn(l.free, l.path)
	if err = net.ErrClosed; !l.closed {
		l.free, err = l.instance(0)
	}
	if err != nil {
		l.closed = true
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (l *pipeListener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	if l.closed = true; l.busy {
		_ = windows.CancelIoEx(l.free, nil) // it fails if a caller has just ended the wait
		return nil
	}
	return windows.CloseHandle(l.free)
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: l.path, Net: "pipe"} }
