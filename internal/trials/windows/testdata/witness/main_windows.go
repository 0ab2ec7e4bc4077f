// Witness is a job that says how it was started, or stands in for someone at the keyboard.
package main

import (
	"fmt"
	"log"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func main() {
	switch os.Getenv("WITNESS") {
	case "token":
		describeToken()
	case "type":
		const shift, released = 0x10, 2
		press := windows.NewLazySystemDLL("user32.dll").NewProc("keybd_event")
		press.Call(shift, 0, 0, 0)
		press.Call(shift, 0, released, 0)
	default:
		fmt.Printf("%q\n", os.Args[1:])
	}
}

func describeToken() {
	token, buffer, size := windows.GetCurrentProcessToken(), make([]byte, 4096), uint32(0)
	groups, err := token.GetTokenGroups()
	if err == nil {
		err = windows.GetTokenInformation(token, windows.TokenPrivileges, &buffer[0], uint32(len(buffer)), &size)
	}
	if err != nil {
		log.Fatal(err)
	}
	administrator := false
	for _, group := range groups.AllGroups() {
		administrator = administrator || group.Sid.IsWellKnown(windows.WinBuiltinAdministratorsSid) && group.Attributes&windows.SE_GROUP_ENABLED != 0
	}
	fmt.Println("administrator", administrator)
	fmt.Println("privileges", (*windows.Tokenprivileges)(unsafe.Pointer(&buffer[0])).PrivilegeCount)

	user32, name := windows.NewLazySystemDLL("user32.dll"), make([]uint16, 100)
	station, _, _ := user32.NewProc("GetProcessWindowStation").Call()
	const objectName = 2
	user32.NewProc("GetUserObjectInformationW").Call(station, objectName, uintptr(unsafe.Pointer(&name[0])), uintptr(2*len(name)), 0)
	fmt.Println("station", windows.UTF16ToString(name))
	fmt.Println("profile in scratch", os.Getenv("USERPROFILE") == os.Getenv("_CONDOR_SCRATCH_DIR"))
}
