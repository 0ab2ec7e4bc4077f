package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/process"
)

const procsFile = "cgroup.procs"

func openControl(dir, name string) (fd int, _ error) {
	return unix.Open(dir+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// read returns a control file, or "" if there is none. Every job pays for several of these, and
// os.ReadFile would double the system calls by offering the file to the poller.
func read(dir, name string) string {
	fd, err := openControl(dir, name)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var text []byte
	var chunk [2048]byte
	for {
		n, _ := unix.Read(fd, chunk[:])
		if n <= 0 {
			return string(text)
		}
		text = append(text, chunk[:n]...)
	}
}

func write(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(value)
	return err
}

func writeNumber(dir, name string, value int64) error {
	return write(dir, name, strconv.FormatInt(value, 10))
}

func exists(dir, name string) bool { return unix.Access(filepath.Join(dir, name), unix.F_OK) == nil }

func lists(dir, name, word string) bool {
	return slices.Contains(strings.Fields(read(dir, name)), word)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64) // what the kernel does not count is 0
	return n
}

// sum adds up the named lines of a file such as memory.stat.
func sum(text string, names ...string) (total int64) {
	for line := range strings.Lines(text) {
		if name, value, _ := strings.Cut(line, " "); slices.Contains(names, name) {
			total += number(value)
		}
	}
	return total
}

// members returns the processes of a cgroup. One in another pid namespace is 0.
func members(dir string) (pids []int) {
	for line := range strings.Lines(read(dir, procsFile)) {
		pids = append(pids, int(number(line)))
	}
	return pids
}

// allMembers also returns those of the cgroups below it.
func allMembers(dir string) (pids []int) {
	for _, inner := range subtree(dir) {
		pids = append(pids, members(inner)...)
	}
	return pids
}

// vacant reports whether a cgroup has neither processes nor cgroups in it.
func vacant(dir string) bool {
	var stat unix.Stat_t
	return read(dir, procsFile) == "" && unix.Stat(dir, &stat) == nil && stat.Nlink == 2
}

// subtree returns a cgroup and all below it, children first.
func subtree(dir string) (dirs []string) {
	entries, _ := os.ReadDir(dir) // it is gone
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, subtree(filepath.Join(dir, entry.Name()))...)
		}
	}
	return append(dirs, dir)
}

// kill returns when no process in or below a cgroup can run again.
func kill(dir string) {
	if write(dir, "cgroup.kill", "1") == nil {
		return
	}
	_, _ = process.KillAll(func() ([]int, error) {
		return slices.DeleteFunc(allMembers(dir), func(pid int) bool { return pid == 0 }), nil
	})
}

// demolish kills what is in some cgroups and removes them. It fails while those processes are still dying.
func demolish(dirs []string) error {
	var failures []error
	for _, dir := range dirs {
		if !vacant(dir) {
			kill(dir)
		}
		for _, inner := range subtree(dir) {
			if err := os.Remove(inner); !errors.Is(err, fs.ErrNotExist) {
				failures = append(failures, err)
			}
		}
	}
	return errors.Join(failures...)
}

// mkdir makes a cgroup, unless it is there. Runtimes size themselves by their cgroup's files, so all may read it.
func mkdir(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
