// Package daemons has the commands that start and stop a pool, and the way in for the processes that it starts.
//
//	daemons.go  that way in, by argv[0]
//	master.go   condor_master; restart_*.go, how it gives way to its successor; notify.go, what systemd is told
//	updown.go   kuntur up and kuntur down
//	env.go      kuntur env
package daemons

import (
	"github.com/kuntur-htc/kuntur/internal/cedar"
	"github.com/kuntur-htc/kuntur/internal/daemon"
	"github.com/kuntur-htc/kuntur/internal/delegate"
	"github.com/kuntur-htc/kuntur/internal/gridmanager"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/manager"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/schedd"
	"github.com/kuntur-htc/kuntur/internal/startd"
)

// Main runs the daemon or delegate that has this argv[0], if one does.
func Main(name string) (status int, ok bool) {
	switch name {
	case layout.Manager:
		return daemon.Main(name, cedar.Beside(name, manager.Run)), true
	case layout.Schedd:
		return daemon.Main(name, cedar.Beside(name, schedd.Run)), true
	case layout.Startd:
		return daemon.Main(name, startd.Run), true
	case layout.Starter:
		return daemon.Main(name, startd.RunStarter), true
	case grid.Manager:
		return gridmanager.Main(), true
	case delegate.Name:
		process.ShrinkWhenQuiet()
		return delegate.Main(), true
	}
	return 0, false
}
