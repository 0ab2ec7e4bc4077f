// Package desk tells when someone last used this machine's console or one of its terminals.
//
// A terminal shows use in its access time. A modern desktop's keyboard and mouse do not, so on Linux their input
// devices are read, which takes root or the group "input". Only the fact of an event is kept.
// Windows tells of input only within a session, so a service has an informant in each.
package desk

import (
	"path/filepath"
	"time"
)

// Settings say what to look at.
type Settings struct {
	Root    string   // of the file system
	Devices []string // the console's, under dev unless absolute
	// EveryTerminal counts also those that nobody has logged in on, as it is anyway where logins are not recorded.
	EveryTerminal bool
}

// A Watcher is for one goroutine.
type Watcher struct {
	inputs            inputs
	console, terminal time.Time
}

// NewWatcher returns a watcher for which the machine has been idle since the given time, unless its devices know better.
func NewWatcher(since time.Time) *Watcher { return &Watcher{console: since, terminal: since} }

// Look returns when the console was last used, and when that or any terminal was.
func (w *Watcher) Look(now time.Time, s Settings) (console, keyboard time.Time) {
	later := func(last *time.Time, device string) {
		if !filepath.IsAbs(device) {
			device = filepath.Join(s.Root, "dev", device)
		}
		// A time in the future would keep the machine busy until then.
		if used := accessed(device); used.After(*last) && !used.After(now.Add(time.Second)) {
			*last = used
		}
	}
	for _, device := range s.Devices {
		later(&w.console, device)
	}
	if used := w.inputs.lastUsed(now, s.Root); used.After(w.console) {
		w.console = used
	}
	for _, device := range terminals(s) {
		later(&w.terminal, device)
	}
	if w.console.After(w.terminal) {
		return w.console, w.console
	}
	return w.console, w.terminal
}

// Blind returns why the keyboard and the mouse cannot be seen, if the last look found some that it could not read.
func (w *Watcher) Blind() error { return w.inputs.blind }

// Close lets go of the devices. The watcher may be used again.
func (w *Watcher) Close() { w.inputs.close() }

func terminals(s Settings) (devices []string) {
	if logins, recorded := loggedIn(s.Root); recorded && !s.EveryTerminal {
		return logins
	}
	for _, pattern := range []string{"pts/[0-9]*", "tty[0-9]*", "ttys[0-9]*"} {
		found, _ := filepath.Glob(filepath.Join(s.Root, "dev", pattern)) // the pattern is sound
		devices = append(devices, found...)
	}
	return devices
}
