package desk

import (
	"log"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[2] == InformCommand {
		log.Fatal(Inform(os.Args[3]))
	}
	m.Run()
}

func TestAnInformantTellsOfInputAndLeavesWithItsService(t *testing.T) {
	in, err := newInformants(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	defer in.dismiss()
	stirred, err := in.ask()
	if err != nil || len(in.processes) == 0 {
		t.Skip("it takes SYSTEM's rights and someone logged on, or Wine:", err)
	}
	if !stirred {
		t.Error("a session that nobody was watching does not count as used")
	}
	await := func(what string, handle windows.Handle) {
		if state, err := windows.WaitForSingleObject(handle, uint32(time.Minute.Milliseconds())); state != windows.WAIT_OBJECT_0 {
			t.Fatalf("waited in vain for %s: %v", what, err)
		}
	}
	const shift, released = 0x10, 2
	for range 2 {
		_, _, _ = windows.NewLazySystemDLL("user32.dll").NewProc("keybd_event").Call(shift, 0, released, 0) // it returns nothing
		await("word of a key", in.event)
	}
	if err := windows.CloseHandle(in.event); err != nil {
		t.Fatal(err)
	}
	in.event = 0
	for _, process := range in.processes {
		await("the informant's end", process)
	}
}
