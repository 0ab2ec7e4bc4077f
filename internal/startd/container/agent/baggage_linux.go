package agent

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kuntur-htc/kuntur/internal/startd/container"
)

// Baggage returns the mounts that bring this binary into any image, under the agent's name and others, and the command for init.
func Baggage(names ...string) (mounts []container.Mount, command []string, _ error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range append([]string{Name}, names...) {
		mounts = append(mounts, container.Mount{Source: binary, Target: path.Join(container.Programs, name), ReadOnly: true})
	}
	libraries, err := linkedWith()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot bring this binary's libraries into a container; build it with CGO_ENABLED=0: %w", err)
	}
	if len(libraries) > 0 {
		command = []string{libraries[0].Target, "--library-path", container.Libraries}
	}
	return append(mounts, libraries...), append(command, mounts[0].Target, Init), nil
}

// linkedWith returns the loader and the libraries of a binary that was built with cgo, as `go install` builds it.
var linkedWith = sync.OnceValues(func() (mounts []container.Mount, _ error) {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	at := slices.IndexFunc(self.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP })
	if at < 0 {
		return nil, nil
	}
	loader, err := io.ReadAll(self.Progs[at].Open())
	if err != nil {
		return nil, err
	}
	add := func(file, name string) {
		m := container.Mount{Source: file, Target: path.Join(container.Libraries, path.Base(name)), ReadOnly: true}
		if !slices.ContainsFunc(mounts, func(known container.Mount) bool { return known.Target == m.Target }) {
			mounts = append(mounts, m)
		}
	}
	interpreter := strings.TrimRight(string(loader), "\x00")
	add(interpreter, interpreter)
	mapped, err := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mapped)) {
		if start := strings.IndexByte(line, '/'); start >= 0 && strings.Contains(line, " r-xp ") {
			file := strings.TrimSuffix(strings.TrimSpace(line[start:]), " (deleted)") // an upgrade has put another there
			for _, name := range libraryNames(file) {
				add(file, name)
			}
		}
	}
	return mounts, err
})

func libraryNames(file string) []string {
	library, err := elf.Open(file)
	if err != nil {
		return nil
	}
	defer library.Close()
	names, _ := library.DynString(elf.DT_SONAME) // a program has none
	return names
}
