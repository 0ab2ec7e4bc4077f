package process

import "os"

// OpenTerminal fails.
func OpenTerminal() (near, far *os.File, _ error) { return nil, nil, errNoPool }

// Resize does nothing, since there is no terminal to resize.
func Resize(*os.File, uint32, uint32) {}

// NotifyResize does nothing, since no signal tells of that here.
func NotifyResize(chan<- os.Signal) {}

// HangUp ends the leader.
func HangUp(leader int) { Kill(leader) }

// Unread returns nothing, since there is no terminal to read.
func Unread(*os.File) []byte { return nil }
