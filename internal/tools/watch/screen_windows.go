package watch

import (
	"os"

	"golang.org/x/sys/windows"
)

// canTakeOver has the console understand escape sequences, which an old one cannot.
func canTakeOver(terminal *os.File) bool {
	var mode uint32
	console := windows.Handle(terminal.Fd())
	return windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

func notifyResume(chan<- os.Signal) {}

// suspend does nothing, since a console has no such thing.
func suspend(<-chan os.Signal) {}
