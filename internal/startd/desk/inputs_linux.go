package desk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// inputs are the kernel's event devices. Each keeps its latest events for whoever has it open.
type inputs struct {
	open       map[string]int
	interrupts string // the counts of the PS/2 controller, which anyone may read
	blind      error
}

// Blindness says what follows from [Watcher.Blind], and what to do.
const Blindness = "a USB keyboard or mouse will go unnoticed; run the startd as root or in the group input"

func (in *inputs) lastUsed(now time.Time, root string) time.Time {
	if in.stirred(root) {
		return now
	}
	return time.Time{}
}

// stirred reports whether a key or a button was pressed, or a mouse moved, since the last call.
func (in *inputs) stirred(root string) (stirred bool) {
	if in.blind = nil; in.open == nil {
		in.open = map[string]int{}
	}
	devices, _ := filepath.Glob(filepath.Join(root, "dev/input/event*")) // the pattern is sound
	for _, device := range devices {
		if _, known := in.open[device]; known {
			continue
		}
		if fd, err := unix.Open(device, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
			in.blind = &fs.PathError{Op: "open", Path: device, Err: err}
		} else {
			in.open[device] = fd
		}
	}
	for device, fd := range in.open {
		used, err := drain(fd)
		if stirred = stirred || used; err != nil { // it has been unplugged
			_ = unix.Close(fd)
			delete(in.open, device)
		}
	}
	if in.blind != nil {
		before := in.interrupts
		in.interrupts = interrupts(root)
		stirred = stirred || before != "" && before != in.interrupts
	}
	return stirred
}

// An event is a time of two words, and then its type, code and value.
const (
	typeAt    = 2 * strconv.IntSize / 8
	eventSize = typeAt + 8
)

// drain ignores absolute axes, since a tilt sensor has them too, and a finger on a pad also counts as a button.
func drain(fd int) (used bool, _ error) {
	const mostReads = 64
	var events [128 * eventSize]byte
	for range mostReads {
		n, err := unix.Read(fd, events[:])
		if n == 0 || errors.Is(err, unix.EAGAIN) {
			break
		}
		if err != nil {
			return used, err
		}
		for at := 0; at+eventSize <= n; at += eventSize {
			kind := binary.NativeEndian.Uint16(events[at+typeAt:])
			used = used || kind == unix.EV_KEY || kind == unix.EV_REL
		}
	}
	return used, nil
}

func interrupts(root string) (counts string) {
	table, _ := os.ReadFile(filepath.Join(root, "proc/interrupts"))
	lines := slices.Collect(strings.Lines(string(table)))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, "i8042") }), "")
}

func (in *inputs) close() {
	for _, fd := range in.open {
		_ = unix.Close(fd) // it was only read
	}
	*in = inputs{}
}

// What utmp(5) says of a record.
const (
	userProcess      = 7
	lineAt, lineSize = 8, 32
)

func recordSize() int {
	if slices.Contains([]string{"arm64", "loong64", "s390x"}, runtime.GOARCH) {
		return 400
	}
	return 384
}

// loggedIn returns the terminals that people have logged in on. A job's own are not among them.
func loggedIn(root string) (terminals []string, recorded bool) {
	table, _ := os.ReadFile(filepath.Join(root, "var/run/utmp"))
	if len(table) == 0 || len(table)%recordSize() != 0 {
		return nil, false
	}
	for record := range slices.Chunk(table, recordSize()) {
		line, _, _ := bytes.Cut(record[lineAt:lineAt+lineSize], []byte{0})
		if binary.NativeEndian.Uint16(record) == userProcess && len(line) > 0 {
			terminals = append(terminals, string(line))
		}
	}
	return terminals, true
}
