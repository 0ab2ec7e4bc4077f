// Actor is a job for the tests. Its arguments are a part to play, and the directory in which it leaves word of what happens.
package main

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

func main() {
	part, dir := os.Args[1], os.Args[2]
	say := func(word string) {
		file, err := os.OpenFile(filepath.Join(dir, part), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err != nil {
			panic(err)
		}
		defer file.Close()
		_, _ = file.WriteString(word + "\n")
	}
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, os.Interrupt)
	switch part {
	case "polite":
		say("ready")
		<-asked
		say("asked")
		return
	case "window":
		awaitClose(func() { say("ready") })
		say("closed")
		return
	case "parent", "deserter":
		const detachedProcess = 8
		child := exec.Command(os.Args[0], "deaf", dir)
		child.SysProcAttr = &syscall.SysProcAttr{CreationFlags: detachedProcess | syscall.CREATE_NEW_PROCESS_GROUP}
		if err := child.Start(); err != nil {
			panic(err)
		}
		for _, err := os.Stat(filepath.Join(dir, "deaf")); err != nil; _, err = os.Stat(filepath.Join(dir, "deaf")) {
			time.Sleep(10 * time.Millisecond)
		}
		if part == "deserter" {
			return
		}
	case "glutton":
		food := make([]byte, 300<<20)
		for i := range food {
			food[i] = 1
		}
		defer runtime.KeepAlive(food)
	}
	for say("ready"); ; time.Sleep(10 * time.Millisecond) {
		if part == "clock" {
			say("tick")
		}
	}
}

// awaitClose makes a window, and returns when it is told to close.
func awaitClose(made func()) {
	const closeWindow = 0x10
	runtime.LockOSThread()
	user32 := syscall.NewLazyDLL("user32.dll")
	class, _ := syscall.UTF16PtrFromString("STATIC")
	if window, _, err := user32.NewProc("CreateWindowExW").Call(0, uintptr(unsafe.Pointer(class)), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0); window == 0 {
		panic(err)
	}
	var message struct {
		_    uintptr
		kind uint32
		_    [8]uintptr
	}
	for made(); message.kind != closeWindow; {
		_, _, _ = user32.NewProc("GetMessageW").Call(uintptr(unsafe.Pointer(&message)), 0, 0, 0)
	}
}
