package delegate

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A pipeChannel has a pipe for each direction, since one pipe cannot be half closed.
type pipeChannel struct{ from, to *os.File }

func (c pipeChannel) Read(buffer []byte) (int, error)       { return c.from.Read(buffer) }
func (c pipeChannel) Write(data []byte) (int, error)        { return c.to.Write(data) }
func (c pipeChannel) SetWriteDeadline(when time.Time) error { return c.to.SetWriteDeadline(when) }
func (c pipeChannel) CloseWrite() error                     { return c.to.Close() }

func (c pipeChannel) Close() error {
	c.to.Close()
	return c.from.Close()
}

// pair returns the two ends of a new channel: the daemon's, and one to pass to a delegate and then close.
func pair() (near Channel, _ farEnd, _ error) {
	to, reader, first := pipe(windows.PIPE_ACCESS_OUTBOUND, windows.GENERIC_READ)
	from, writer, second := pipe(windows.PIPE_ACCESS_INBOUND, windows.GENERIC_WRITE|windows.FILE_READ_ATTRIBUTES)
	if err := cmp.Or(first, second); err != nil {
		farEnd{to, reader, from, writer}.close()
		return nil, nil, err
	}
	return pipeChannel{from, to}, farEnd{reader, writer}, nil
}

// pipe is like [os.Pipe], but Go's poller can wait for the near end. If another process gets to the far end first, it fails.
func pipe(nearAccess, farAccess uint32) (near, far *os.File, _ error) {
	const buffer = 256 << 10
	name, _ := windows.UTF16PtrFromString(`\\.\pipe\kuntur-` + rand.Text()) // it has no NUL
	own, err := windows.CreateNamedPipe(name, nearAccess|windows.FILE_FLAG_OVERLAPPED|windows.FILE_FLAG_FIRST_PIPE_INSTANCE, windows.PIPE_REJECT_REMOTE_CLIENTS, 1, buffer, buffer, 0, nil)
	if err != nil {
		return nil, nil, os.NewSyscallError("CreateNamedPipe", err)
	}
	near = os.NewFile(uintptr(own), "channel")
	other, err := windows.CreateFile(name, farAccess, 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		near.Close()
		return nil, nil, os.NewSyscallError("open a pipe", err)
	}
	return near, os.NewFile(uintptr(other), "channel"), nil
}

// write sends a task with a copy of each file.
func (d *delegate) write(task *wire.Task, files []*os.File) error {
	task.Handles = nil
	for _, file := range files {
		handle, err := d.child.Lend(file)
		if err != nil {
			return err
		}
		task.Handles = append(task.Handles, uint64(handle))
	}
	message, err := frame(task)
	if err == nil {
		_, err = d.channel.Write(message)
	}
	return err
}

// An inbox is a delegate's end of its channel: its standard input and output.
type inbox struct {
	io.Reader
	io.Writer
}

func openInbox(bool) (*inbox, error) {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return nil, errors.New("its standard input is not a pipe")
	}
	return &inbox{os.Stdin, os.Stdout}, nil
}

// filesOf returns the files that came with the task just read.
func (*inbox) filesOf(task *wire.Task) (files []*os.File, _ error) {
	for _, handle := range task.Handles {
		files = append(files, os.NewFile(uintptr(handle), "the other machine"))
	}
	return files, nil
}

// inherited returns the daemon's whole environment, without which Windows finds neither its own programs nor the user's.
func inherited() []string { return os.Environ() }
