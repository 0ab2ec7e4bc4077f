package process

import (
	"errors"
	"os"
)

var errNoTerminal = errors.New("a Windows machine gives no terminal; name a command, or pass -T for cmd.exe without one")

// OpenTerminal fails.
func OpenTerminal() (near, far *os.File, _ error) { return nil, nil, errNoTerminal }

// Resize does nothing, since there is no terminal to resize.
func Resize(*os.File, uint32, uint32) {}

// NotifyResize does nothing, since no signal tells of that here.
func NotifyResize(chan<- os.Signal) {}

// HangUp ends the session that a child began.
func HangUp(leader int) { KillGroup(leader) }

// Unread returns nothing, since there is no terminal to read.
func Unread(*os.File) []byte { return nil }
