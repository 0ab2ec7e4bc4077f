//go:build unix

package delegate

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A socketChannel is a [Channel] that can carry open files.
type socketChannel = *net.UnixConn

// pair returns the two ends of a new channel: the daemon's, and one to pass to a delegate and then close.
// They are sockets, which unlike pipes and files cannot be opened again through /proc by a path that a job names.
func pair() (near Channel, _ farEnd, _ error) {
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	own, far := os.NewFile(uintptr(ends[0]), "channel"), os.NewFile(uintptr(ends[1]), "channel")
	defer own.Close()
	conn, err := net.FileConn(own)
	if err != nil {
		far.Close()
		return nil, nil, err
	}
	return conn.(socketChannel), farEnd{far}, nil
}

// write sends a task with a copy of each file.
func (d *delegate) write(task *wire.Task, files []*os.File) error {
	message, err := frame(task)
	if err != nil {
		return err
	}
	channel := d.channel.(socketChannel)
	if len(files) > 0 {
		defer runtime.KeepAlive(files)
		descriptors := make([]int, len(files))
		for i, file := range files {
			descriptors[i] = int(file.Fd())
		}
		n, _, err := channel.WriteMsgUnix(message, syscall.UnixRights(descriptors...), nil)
		if message = message[n:]; err != nil || len(message) == 0 {
			return err
		}
	}
	_, err = channel.Write(message)
	return err
}

// openInbox returns a delegate's end of the socket that is its standard input.
func openInbox(launcher bool) (*inbox, error) {
	if launcher {
		return &inbox{ownSocket: awaitedChannel{os.Stdin}}, nil
	}
	conn, err := net.FileConn(os.Stdin)
	if own, ok := conn.(*net.UnixConn); ok {
		return &inbox{ownSocket: own}, nil
	}
	return nil, cmp.Or(err, error(syscall.ENOTSOCK))
}

// An awaitedChannel is read by a call that blocks. In a process that does one thing at a time, and has a second
// processor to spare, a task then wakes one thread. Through Go's poller it wakes three.
type awaitedChannel struct{ *os.File }

func (c awaitedChannel) ReadMsgUnix(data, control []byte) (dataBytes, controlBytes, flags int, _ *net.UnixAddr, err error) {
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		dataBytes, controlBytes, flags, _, err = syscall.Recvmsg(int(c.Fd()), data, control, 0)
	}
	if err == nil && dataBytes == 0 {
		err = io.EOF
	}
	return dataBytes, controlBytes, flags, nil, err
}

type ownSocket interface {
	io.Writer
	ReadMsgUnix(data, control []byte) (dataBytes, controlBytes, flags int, _ *net.UnixAddr, _ error)
}

// An inbox is a delegate's end of its channel. It keeps the files that come along until their task has been read.
type inbox struct {
	ownSocket
	files   []*os.File
	control [256]byte
}

func (in *inbox) Read(buffer []byte) (int, error) {
	n, controlBytes, _, _, err := in.ReadMsgUnix(buffer, in.control[:])
	if err != nil {
		return 0, err
	}
	messages, err := syscall.ParseSocketControlMessage(in.control[:controlBytes])
	for _, message := range messages {
		descriptors, _ := syscall.ParseUnixRights(&message) // a message of another kind has none
		for _, fd := range descriptors {
			syscall.CloseOnExec(fd) // no fork can come first: a launcher forks in the goroutine that reads
			in.files = append(in.files, os.NewFile(uintptr(fd), "the other machine"))
		}
	}
	return n, err
}

// filesOf returns the files that came with the task just read.
func (in *inbox) filesOf(task *wire.Task) (files []*os.File, _ error) {
	if int(task.Files) > len(in.files) {
		return nil, errors.New("a task's files did not arrive")
	}
	files, in.files = in.files[:task.Files], in.files[task.Files:]
	return files, nil
}

// inherited returns the part of the daemon's environment that a delegate gets: what tests set for the Go runtime.
func inherited() (env []string) {
	for _, name := range []string{"GORACE", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
