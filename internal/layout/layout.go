// Package layout says where a pool keeps its files on one machine.
package layout

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// The daemons, by their argv[0].
const (
	Master  = "condor_master"
	Manager = "condor_collector"
	Schedd  = "condor_schedd"
	Startd  = "condor_startd"
)

// Dirs are the configured directories.
type Dirs struct{ Local, Log, Spool, Execute, Lock, Run string }

// Of reads the directories from the configuration.
func Of(cfg *config.Config) Dirs {
	dir := func(knob string) string {
		path := cfg.Get(knob)
		if absolute, err := filepath.Abs(path); err == nil {
			return absolute
		}
		return path
	}
	return Dirs{dir("LOCAL_DIR"), dir("LOG"), dir("SPOOL"), dir("EXECUTE"), dir("LOCK"), dir("RUN")}
}

// Create makes the directories that are missing, for this user alone.
func (d Dirs) Create() error {
	for _, dir := range []string{d.Log, d.Spool, d.Execute, d.Lock, d.Run} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Socket returns where a daemon listens.
func (d Dirs) Socket(daemon string) string { return filepath.Join(d.Run, daemon+".sock") }

// LockFile returns the file that a daemon holds a lock on while it lives.
func (d Dirs) LockFile(daemon string) string { return filepath.Join(d.Lock, daemon+".lock") }

// LogFile returns a daemon's log.
func (d Dirs) LogFile(daemon string) string {
	names := map[string]string{Master: "MasterLog", Manager: "CollectorLog", Schedd: "SchedLog", Startd: "StartLog"}
	return filepath.Join(d.Log, names[daemon])
}

// Queue returns the schedd's database.
func (d Dirs) Queue() string { return filepath.Join(d.Spool, "queue.db") }

// RunLedger returns the file in which the startd notes its running jobs.
func (d Dirs) RunLedger() string { return filepath.Join(d.Spool, "startd.runs") }

// OnDemand returns a file that exists while the pool may leave when idle, and any tool may bring it back.
func (d Dirs) OnDemand() string { return filepath.Join(d.Run, "on-demand") }

// Binary returns a personal pool's own copy of the program.
func (d Dirs) Binary() string { return filepath.Join(d.Local, "bin", "kuntur") }

// DaemonName returns the name that a daemon has in the pool, given the configured one, if any.
func DaemonName(configured, user, host string) string {
	switch {
	case strings.Contains(configured, "@"):
		return configured
	case configured != "" && configured != host:
		return configured + "@" + host
	case configured == "" && user != "root":
		return user + "@" + host
	}
	return host
}
