package startd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kuntur-htc/kuntur/internal/power"
)

const kernelStates = "/sys/power/state"

// systemMeans prefers those that run the distribution's hooks around a sleep.
func (s *startd) systemMeans(method string) *means {
	if s.env.Self.UID != 0 {
		return &means{problem: errors.New("only a startd that root runs can put the machine to sleep")}
	}
	listed, _ := os.ReadFile(kernelStates) // a kernel that cannot sleep has none
	has := func(word string) bool { return slices.Contains(strings.Fields(string(listed)), word) }
	words := map[power.State]string{power.Standby: "freeze", power.RAM: "mem", power.Disk: "disk"}
	if has("standby") {
		words[power.Standby] = "standby"
	}
	maps.DeleteFunc(words, func(_ power.State, word string) bool { return !has(word) })
	possible := func(commands map[power.State]string) map[power.State]string {
		maps.DeleteFunc(commands, func(state power.State, _ string) bool { return state != power.Off && words[state] == "" })
		return commands
	}
	_, noSystemd := os.Stat("/run/systemd/system")
	_, noPMUtils := exec.LookPath("pm-suspend")
	switch {
	case noSystemd == nil && (method == "" || method == bySystemd):
		return s.byCommands(bySystemd, possible(map[power.State]string{power.RAM: "systemctl suspend", power.Disk: "systemctl hibernate", power.Off: "systemctl poweroff"}))
	case noPMUtils == nil && (method == "" || method == byPMUtils):
		return s.byCommands(byPMUtils, possible(map[power.State]string{power.RAM: "pm-suspend", power.Disk: "pm-hibernate", power.Off: "poweroff"}))
	case method != "" && method != bySys:
		return &means{problem: fmt.Errorf("LINUX_HIBERNATION_METHOD is %s, which this machine does not have", method)}
	case len(words) == 0:
		return &means{problem: errors.New(kernelStates + " lists no way to sleep")}
	}
	m := s.byCommands(bySys, words)
	m.enter = func(_ context.Context, state power.State) error {
		return os.WriteFile(kernelStates, []byte(words[state]), 0)
	}
	return m
}

// wakeOnLAN asks an adapter's driver about magic packets, as ethtool does.
func wakeOnLAN(name string) (supported, enabled bool) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(socket)
	const magic = 1 << 5
	info := struct {
		command, supported, enabled uint32
		_                           [6]byte
	}{command: unix.ETHTOOL_GWOL}
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(&info)}
	copy(request.name[:unix.IFNAMSIZ-1], name)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	return errno == 0 && info.supported&magic != 0, errno == 0 && info.enabled&magic != 0
}
