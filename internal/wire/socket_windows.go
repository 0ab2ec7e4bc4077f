package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/process"
)

// Here a daemon's socket is a named pipe, since only that tells who is calling. Pipes have one directory for the whole
// machine, where anyone could take a name first. So the name is random, and the file at the socket's path gives it, with its owner.
const pipePrefix = `\\.\pipe\kuntur-`

// Listen opens a daemon's socket. The caller holds that daemon's lock, so a file in the way is stale.
// Any local user may connect: the server decides by identity.
func Listen(path string) (net.Listener, error) {
	self, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	// The pipe itself refuses other machines. A rule against network logons would also shut out whoever has come in by ssh.
	const everyone, restricted = "WD", "RC"
	owner, name := self.User.Sid.String(), rand.Text()
	listener, err := listenPipe(pipePrefix+name, path, fmt.Sprintf("O:%[1]sD:P(A;;GA;;;%[1]s)(A;;%#[2]x;;;%[3]s)(A;;%#[2]x;;;%[4]s)",
		owner, callerRights, everyone, restricted))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, []byte(name+" "+owner+"\n"), 0o666); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// Connect opens a plain connection to a daemon's socket.
func Connect(ctx context.Context, path string) (net.Conn, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	name, owner, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	conn, err := dialPipe(ctx, pipePrefix+name, path)
	if err != nil {
		return nil, &fs.PathError{Op: "connect", Path: path, Err: err}
	}
	if err = checkOwner(conn.handle, owner); err == nil {
		_, err = conn.Write([]byte{0}) // the server can learn who is calling only once it has read something
	}
	if err != nil {
		conn.Close()
		return nil, &fs.PathError{Op: "connect", Path: path, Err: err}
	}
	return conn, nil
}

// checkOwner refuses a pipe that someone else has made under the name of a dead daemon's.
func checkOwner(pipe windows.Handle, want string) error {
	security, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := security.Owner()
	if err == nil && owner.String() != want {
		return errors.New("the pipe is not the daemon's")
	}
	return err
}

var impersonateNamedPipeClient = windows.NewLazySystemDLL("advapi32.dll").NewProc("ImpersonateNamedPipeClient")

// localCaller returns who is at the other end of a connection, if that is on this machine.
func localCaller(conn net.Conn) (uid int, local bool, _ error) {
	pipe, local := conn.(*pipeConn)
	if !local {
		return 0, false, nil
	}
	if _, err := io.ReadFull(pipe, make([]byte, 1)); err != nil {
		return 0, true, err
	}
	runtime.LockOSThread()
	if ok, _, err := impersonateNamedPipeClient.Call(uintptr(pipe.handle)); ok == 0 {
		runtime.UnlockOSThread()
		return 0, true, err
	}
	var token windows.Token
	err := windows.OpenThreadToken(windows.CurrentThread(), windows.TOKEN_QUERY, true, &token)
	if failed := windows.RevertToSelf(); failed != nil {
		return 0, true, failed // the thread stays locked, and so ends with the goroutine
	}
	runtime.UnlockOSThread()
	if err != nil {
		return 0, true, err
	}
	defer token.Close()
	return process.UIDOf(token), true, nil
}

// limitRetransmission leaves it to the system here.
func limitRetransmission(uintptr) {}
