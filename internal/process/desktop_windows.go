package process

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A desktop is a hidden one, on a window station of its own. A process that may not use the one that it is given
// dies with 0xC0000142 as it loads user32.dll, and one that shares a desktop can send messages to the windows there.
type desktop struct {
	name            string // station\desktop
	station, handle uintptr
}

var (
	user32                  = windows.NewLazySystemDLL("user32.dll")
	createWindowStation     = user32.NewProc("CreateWindowStationW")
	getProcessWindowStation = user32.NewProc("GetProcessWindowStation")
	setProcessWindowStation = user32.NewProc("SetProcessWindowStation")
	closeWindowStation      = user32.NewProc("CloseWindowStation")
	createDesktop           = user32.NewProc("CreateDesktopW")
	closeDesktop            = user32.NewProc("CloseDesktop")
)

const stationPrefix = "kuntur-"

// visiting is held while this process is on another's window station, the only way to make a desktop there.
var visiting sync.Mutex

func attributesOf(descriptor string) (*windows.SecurityAttributes, error) {
	parsed, err := windows.SecurityDescriptorFromString(descriptor)
	return &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: parsed}, err
}

func newDesktop(station, rights string) (d desktop, err error) {
	const name = "jobs"
	attributes, err := attributesOf(rights)
	if err != nil {
		return d, err
	}
	visiting.Lock()
	defer visiting.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, _, _ := getProcessWindowStation.Call()
	d.name = station + `\` + name
	d.station, _, err = createWindowStation.Call(uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(station))), 0, windows.GENERIC_ALL, uintptr(unsafe.Pointer(attributes)))
	if d.station == 0 {
		return d, os.NewSyscallError("CreateWindowStation", err)
	}
	if ok, _, err := setProcessWindowStation.Call(d.station); ok == 0 {
		return d, os.NewSyscallError("SetProcessWindowStation", err)
	}
	d.handle, _, err = createDesktop.Call(uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(name))), 0, 0, 0, windows.GENERIC_ALL, uintptr(unsafe.Pointer(attributes)))
	if ok, _, failed := setProcessWindowStation.Call(home); ok == 0 {
		return d, os.NewSyscallError("SetProcessWindowStation", failed)
	}
	if d.handle == 0 {
		return d, os.NewSyscallError("CreateDesktop", err)
	}
	return d, nil
}

func (d *desktop) close() {
	if d.handle != 0 {
		_, _, _ = closeDesktop.Call(d.handle) // no thread of this process is on it
	}
	if d.station != 0 {
		_, _, _ = closeWindowStation.Call(d.station)
	}
	d.handle, d.station = 0, 0
}

// enterDesktop has a confined process take up the desktop that it was given, which loading user32.dll does. So its children
// are sure to inherit that one, and a desktop that is closed to it is an error here and not a crash there.
var enterDesktop = sync.OnceValue(func() error {
	var own windows.StartupInfo
	_ = windows.GetStartupInfo(&own) // it cannot fail
	if !strings.HasPrefix(windows.UTF16PtrToString(own.Desktop), stationPrefix) {
		return nil
	}
	return user32.Load()
})

// create is for a confined process, whose desktop [syscall.StartProcess] has no way to name. Its children inherit that.
func (c *Confinement) create(program Program, flags uint32) (pid int, _ windows.Handle, _ error) {
	self, streams := windows.CurrentProcess(), make([]windows.Handle, 3)
	for i, file := range []*os.File{program.Stdin, program.Stdout, program.Stderr} {
		if err := windows.DuplicateHandle(self, windows.Handle(file.Fd()), self, &streams[i], 0, true, windows.DUPLICATE_SAME_ACCESS); err != nil {
			return 0, 0, os.NewSyscallError("DuplicateHandle", err)
		}
		defer closeHandle(streams[i])
	}
	inherited, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return 0, 0, err
	}
	defer inherited.Delete()
	path, first := windows.UTF16PtrFromString(program.Path)
	line, second := windows.UTF16PtrFromString(cmp.Or(program.CommandLine, windows.ComposeCommandLine(program.Argv)))
	dir, third := windows.UTF16PtrFromString(cmp.Or(program.Dir, `\`))
	// The jobs share its token, and could otherwise start a process as its child, outside their Job Objects.
	closed, fourth := attributesOf(c.rights("0x101000", "")) // SYNCHRONIZE and PROCESS_QUERY_LIMITED_INFORMATION
	fifth := inherited.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&streams[0]), uintptr(len(streams))*unsafe.Sizeof(streams[0]))
	if err := cmp.Or(first, second, third, fourth, fifth); err != nil {
		return 0, 0, err
	}
	startup := &windows.StartupInfoEx{ProcThreadAttributeList: inherited.List(), StartupInfo: windows.StartupInfo{
		Desktop: windows.StringToUTF16Ptr(c.desktop.name), Flags: windows.STARTF_USESTDHANDLES, StdInput: streams[0], StdOutput: streams[1], StdErr: streams[2],
	}}
	startup.Cb = uint32(unsafe.Sizeof(*startup))
	env := utf16.Encode([]rune(strings.Join(slices.Concat(program.Env, []string{"", ""}), "\x00") + "\x00"))
	var started windows.ProcessInformation
	flags |= windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	if err := windows.CreateProcessAsUser(c.token, path, line, closed, nil, true, flags, &env[0], dir, &startup.StartupInfo, &started); err != nil {
		return 0, 0, os.NewSyscallError("CreateProcessAsUser", err)
	}
	closeHandle(started.Thread)
	return int(started.ProcessId), started.Process, nil
}
