package desk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// informants are a service's processes on the users' desktops. Each has its user's rights and runs [Inform]. All that
// they can tell the service is that there was input, by setting one event.
type informants struct {
	master    int // its pid
	name      string
	event     windows.Handle
	processes map[uint32]windows.Handle // by session
}

func newInformants(master int) (*informants, error) {
	in := &informants{master: master, name: `Global\kuntur-desk-` + rand.Text(), processes: map[uint32]windows.Handle{}}
	rights, err := windows.SecurityDescriptorFromString("D:(A;;GA;;;SY)(A;;0x2;;;IU)") // interactive users may set it
	if err != nil {
		return nil, err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: rights}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	in.event, err = windows.CreateEvent(&attributes, 0, 0, windows.StringToUTF16Ptr(in.name))
	return in, err
}

// ask reports whether there was input since the last call. A session that was unwatched meanwhile may have had some.
func (in *informants) ask() (stirred bool, err error) {
	sessions, err := activeSessions()
	for session, process := range in.processes {
		if isSet(process) || !slices.Contains(sessions, session) {
			in.drop(session)
		}
	}
	for _, session := range sessions {
		if _, watched := in.processes[session]; !watched {
			stirred, err = true, errors.Join(err, in.start(session))
		}
	}
	return isSet(in.event) || stirred, err
}

func isSet(handle windows.Handle) bool {
	state, err := windows.WaitForSingleObject(handle, 0)
	return err == nil && state == windows.WAIT_OBJECT_0
}

// activeSessions are those with a user at the console or at a remote desktop.
func activeSessions() (active []uint32, _ error) {
	var list *windows.WTS_SESSION_INFO
	var count uint32
	if err := windows.WTSEnumerateSessions(0, 0, 1, &list, &count); err != nil {
		return nil, fmt.Errorf("list the sessions: %w", err)
	}
	defer windows.WTSFreeMemory(uintptr(unsafe.Pointer(list)))
	for _, session := range unsafe.Slice(list, count) {
		if session.State == windows.WTSActive && session.SessionID != 0 {
			active = append(active, session.SessionID)
		}
	}
	return active, nil
}

func (in *informants) start(session uint32) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var user windows.Token
	if err := windows.WTSQueryUserToken(session, &user); err != nil {
		return fmt.Errorf("act for the user of session %d: %w", session, err)
	}
	defer user.Close()
	// It becomes the master's child, since the startd's Job Object can hold the processes of one session only.
	master, err := windows.OpenProcess(windows.PROCESS_CREATE_PROCESS, false, uint32(in.master))
	if err != nil {
		return fmt.Errorf("open the master: %w", err)
	}
	defer windows.CloseHandle(master) //nolint:errcheck // it is open
	parent, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return err
	}
	defer parent.Delete()
	if err := parent.Update(windows.PROC_THREAD_ATTRIBUTE_PARENT_PROCESS, unsafe.Pointer(&master), unsafe.Sizeof(master)); err != nil {
		return err
	}
	startup := &windows.StartupInfoEx{StartupInfo: windows.StartupInfo{Desktop: windows.StringToUTF16Ptr(`winsta0\default`)}, ProcThreadAttributeList: parent.List()}
	startup.Cb = uint32(unsafe.Sizeof(*startup))
	line := windows.StringToUTF16Ptr(windows.ComposeCommandLine([]string{"kuntur", "service", InformCommand, in.name}))
	var started windows.ProcessInformation
	const flags = windows.DETACHED_PROCESS | windows.EXTENDED_STARTUPINFO_PRESENT
	if err := windows.CreateProcessAsUser(user, windows.StringToUTF16Ptr(self), line, nil, nil, false, flags, nil, nil, &startup.StartupInfo, &started); err != nil {
		return fmt.Errorf("start a process in session %d: %w", session, err)
	}
	in.processes[session] = started.Process
	return windows.CloseHandle(started.Thread)
}

func (in *informants) drop(session uint32) {
	_ = windows.TerminateProcess(in.processes[session], 0) // it may have ended
	_ = windows.CloseHandle(in.processes[session])
	delete(in.processes, session)
}

func (in *informants) dismiss() {
	for session := range in.processes {
		in.drop(session)
	}
	_ = windows.CloseHandle(in.event)
}

// InformCommand is the subcommand of "kuntur service" that calls [Inform].
const InformCommand = "inform"

// Inform sets an event whenever this session has had input. It holds the event only for a moment, so that it notices when
// the startd is gone. Windows has no notice of input short of hooking every key.
func Inform(event string) error {
	for told := uint32(0); ; time.Sleep(time.Second) {
		tick, err := lastInput()
		if err != nil {
			return err
		}
		handle, err := windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, windows.StringToUTF16Ptr(event))
		if err != nil {
			return err
		}
		if tick != told {
			told, err = tick, windows.SetEvent(handle)
		}
		if err := errors.Join(err, windows.CloseHandle(handle)); err != nil {
			return err
		}
	}
}
