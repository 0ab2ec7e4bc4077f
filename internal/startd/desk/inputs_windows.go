package desk

import (
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Blindness says what follows from [Watcher.Blind], and what to do.
const Blindness = "the keyboard and the mouse cannot be seen, so they count as in use while anyone is logged on; run the startd on the desktop, or as a service"

type inputs struct {
	informants *informants // only in the session of services, which has no input of its own
	blind      error
}

func (in *inputs) lastUsed(now time.Time, _ string) time.Time {
	var session uint32
	if in.blind = windows.ProcessIdToSessionId(windows.GetCurrentProcessId(), &session); in.blind != nil {
		return now
	}
	if session != 0 {
		var idle time.Duration
		idle, in.blind = idleTime()
		return now.Add(-idle)
	}
	if in.informants == nil {
		if in.informants, in.blind = newInformants(os.Getppid()); in.blind != nil {
			return now
		}
	}
	var stirred bool
	if stirred, in.blind = in.informants.ask(); stirred || in.blind != nil {
		return now
	}
	return time.Time{}
}

func (in *inputs) close() {
	if in.informants != nil {
		in.informants.dismiss()
	}
	*in = inputs{}
}

func loggedIn(string) (terminals []string, recorded bool) { return nil, true }

// lastInput returns the tick of the latest input to this process's session.
func lastInput() (uint32, error) {
	var info struct{ size, tick uint32 }
	info.size = uint32(unsafe.Sizeof(info))
	call := windows.NewLazySystemDLL("user32.dll").NewProc("GetLastInputInfo")
	if err := call.Find(); err != nil {
		return 0, err
	}
	if ok, _, err := call.Call(uintptr(unsafe.Pointer(&info))); ok == 0 {
		return 0, fmt.Errorf("GetLastInputInfo: %w", err)
	}
	return info.tick, nil
}

func idleTime() (time.Duration, error) {
	tick, err := lastInput()
	if err != nil {
		return 0, err
	}
	return sinceTick(tick, windows.DurationSinceBoot()), nil
}
