package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/process"
)

func play(program, role string, args []string) (status int, _ error) {
	process.SetName(Name)
	switch role {
	case Boot:
		return boot(args)
	case Init:
		return serve()
	case probe:
		if err := os.WriteFile(probe, nil, 0o600); err != nil {
			return 1, err
		}
		return 0, nil
	case Job, Shell, Terminal:
		return enter(filepath.Join(filepath.Dir(program), doorName), role, args)
	}
	return 1, fmt.Errorf("%s has no role %q", Name, role)
}

func peerUID(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	failed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = errors.Join(failed, err); err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}

func peerGroups(conn *net.UnixConn) (groups []int, _ error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	const most, idSize = 1 << 16, 4
	var peer *unix.Ucred
	ids, size := make([]uint32, most), uint32(most*idSize)
	failed := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_PEERGROUPS, uintptr(unsafe.Pointer(&ids[0])), uintptr(unsafe.Pointer(&size)), 0)
		if errno != 0 {
			err = errno
		}
	})
	if err = errors.Join(failed, err); err != nil {
		return nil, fmt.Errorf("cannot tell a container's groups: %w", err)
	}
	for _, id := range append(ids[:size/idSize], peer.Gid) {
		groups = append(groups, int(id))
	}
	return groups, nil
}

// send opens a conversation, with open files and a first message.
func send(conn *net.UnixConn, message any, files ...*os.File) error {
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	if _, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(descriptors...), nil); err != nil {
		return err
	}
	return json.NewEncoder(conn).Encode(message)
}

// receive is the other end of [send], and returns the decoder for later messages.
func receive(conn *net.UnixConn, message any, count int) (files []*os.File, _ *json.Decoder, _ error) {
	control := make([]byte, unix.CmsgSpace(4*count))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, nil, err
	}
	parts, _ := unix.ParseSocketControlMessage(control[:size]) // if it fails, the count is wrong
	for _, part := range parts {
		descriptors, _ := unix.ParseUnixRights(&part)
		for _, fd := range descriptors {
			files = append(files, os.NewFile(uintptr(fd), "passed"))
		}
	}
	decoder := json.NewDecoder(conn)
	if err = decoder.Decode(message); err == nil && len(files) != count {
		err = io.ErrUnexpectedEOF
	}
	return files, decoder, err
}
