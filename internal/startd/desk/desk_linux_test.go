package desk

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestWatcher(t *testing.T) {
	root, start := t.TempDir(), time.Unix(1000, 0)
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	write := func(name string, content []byte, used int64) {
		path := filepath.Join(root, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, content, 0o644))
		check(os.Chtimes(path, time.Unix(used, 0), start))
	}
	w, settings := NewWatcher(start), Settings{Root: root, Devices: []string{"console", "absent"}}
	defer w.Close()
	expect := func(step string, wantConsole, wantKeyboard int64) {
		t.Helper()
		if console, keyboard := w.Look(time.Unix(2000, 0), settings); console.Unix() != wantConsole || keyboard.Unix() != wantKeyboard {
			t.Fatalf("%s: the console was used at %d and a keyboard at %d", step, console.Unix(), keyboard.Unix())
		}
	}
	expect("with no devices", 1000, 1000)
	write("dev/console", nil, 1100)
	write("dev/pts/0", nil, 1200)
	write("dev/pts/9", nil, 9000)
	expect("with no record of logins", 1100, 1200)

	login := make([]byte, recordSize())
	binary.NativeEndian.PutUint16(login, userProcess)
	copy(login[lineAt:], "pts/1")
	write("var/run/utmp", login, 0)
	write("dev/pts/0", nil, 1400)
	write("dev/pts/1", nil, 1300)
	expect("with a login", 1100, 1300)
	settings.EveryTerminal = true
	expect("with every terminal", 1100, 1400)

	device := filepath.Join(root, "dev/input/event0")
	check(os.Mkdir(filepath.Dir(device), 0o755))
	check(unix.Mkfifo(device, 0o600))
	events, err := os.OpenFile(device, os.O_RDWR, 0)
	check(err)
	defer events.Close()
	send := func(kind uint16) {
		var event [eventSize]byte
		binary.NativeEndian.PutUint16(event[typeAt:], kind)
		_, err := events.Write(event[:])
		check(err)
	}
	send(unix.EV_ABS)
	expect("after a tilt", 1100, 1400)
	send(unix.EV_KEY)
	expect("after a key", 2000, 2000)
}
