package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/startd/container"
)

// boot takes a box as JSON. If more arguments follow, the runtime gets those, and runs no container.
func boot(args []string) (status int, _ error) {
	var b container.Box
	if len(args) == 0 || json.Unmarshal([]byte(args[0]), &b) != nil {
		return 1, errors.New("there is no container to start")
	}
	directory := false
	if filepath.IsAbs(b.Image) {
		info, err := os.Stat(b.Image)
		if err != nil {
			return BadImage, fmt.Errorf("%s: %w", b.Image, errors.Unwrap(err))
		}
		if directory = info.IsDir(); !directory && b.Runtime.Name == container.Bubblewrap {
			return BadImage, errors.New("it is a file, and this machine runs only directories; give a SIF file a name that ends in .sif")
		}
	}
	var err error
	switch {
	case len(args) > 1:
		args = args[1:]
	case b.Runtime.Name == container.Bubblewrap:
		if err := furnish(&b); err != nil {
			return 1, err
		}
		if args, err = present(b).Bubblewrap(os.DirFS(b.Image)); err != nil {
			return BadImage, err
		}
	default:
		args = present(b).Exec(directory)
	}
	if b.Runtime.Name == container.Apptainer && b.User.Nameless {
		return asNobody(b.Runtime.Program, args)
	}
	return 1, fmt.Errorf("cannot execute %s: %w", b.Runtime.Program, syscall.Exec(b.Runtime.Program, append([]string{b.Runtime.Program}, args...), os.Environ()))
}

// present drops the optional mounts that the machine lacks.
func present(b container.Box) container.Box {
	b.Mounts = slices.DeleteFunc(b.Mounts, func(m container.Mount) bool {
		_, err := os.Stat(m.Source)
		return m.Optional && err != nil
	})
	return b
}

// furnish gives a box for bubblewrap what Apptainer adds by itself: temporary directories, name lookup, and the user's name.
func furnish(b *container.Box) error {
	var usual []container.Mount
	for _, dir := range []string{"/tmp", "/var/tmp"} {
		usual = append(usual, container.Mount{Source: filepath.Join(b.Work, dir), Target: dir})
		if err := os.MkdirAll(filepath.Join(b.Work, dir), 0o700); err != nil {
			return err
		}
	}
	for _, file := range []string{"/etc/resolv.conf", "/etc/hosts"} {
		usual = append(usual, container.Mount{Source: file, Target: file, ReadOnly: true, Optional: true})
	}
	accounts, _ := os.ReadFile(filepath.Join(b.Image, "etc/passwd")) // an image need have none
	entry := fmt.Sprintf("%s:x:%d:%d::/tmp:/bin/sh\n", strings.NewReplacer(":", "", "\n", "").Replace(b.User.Name), b.User.UID, b.User.GID)
	passwd := container.Mount{Source: filepath.Join(b.Work, "passwd"), Target: "/etc/passwd", ReadOnly: true}
	b.Mounts = slices.Concat(usual, []container.Mount{passwd}, b.Mounts)
	return os.WriteFile(passwd.Source, append([]byte(entry), accounts...), 0o644)
}

// asNobody runs Apptainer, which refuses a user id that has no account, where that id goes by the name nobody. Its rights stay the same.
func asNobody(program string, args []string) (status int, _ error) {
	const nobody = 65534
	command := exec.Command(program, args...) //nolint:noctx // the startd ends it
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}},
	}
	if err := command.Start(); err != nil {
		return 1, fmt.Errorf("a user id with no account needs a user namespace to run Apptainer: %w", err)
	}
	if command.Wait() != nil {
		return 1, nil //nolint:nilerr // it has said why
	}
	return 0, nil
}
