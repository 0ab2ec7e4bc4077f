// Package layout says what the configuration makes of one machine: which daemons it runs, what they are called, where
// they keep their files, and where its manager is.
package layout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// The daemons, by their argv[0].
const (
	Master  = "condor_master"
	Manager = "condor_collector"
	Schedd  = "condor_schedd"
	Startd  = "condor_startd"
	Starter = "condor_starter"
	DAGMan  = "condor_dagman"
)

// Dirs are the configured directories.
type Dirs struct {
	Local, Log, Spool, Execute, Lock, Run string

	cfg *config.Config // which names the daemons' logs
}

// Of reads the directories from the configuration.
func Of(cfg *config.Config) Dirs {
	dir := func(knob string) string { return absolute(cfg.Get(knob)) }
	return Dirs{dir("LOCAL_DIR"), dir("LOG"), dir("SPOOL"), dir("EXECUTE"), dir("LOCK"), dir("RUN"), cfg}
}

func absolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// Subsystem returns what a daemon is called in the configuration, such as SCHEDD.
func Subsystem(daemon string) string { return strings.ToUpper(strings.TrimPrefix(daemon, "condor_")) }

// Role returns what HTCondor's tools call a daemon, in flags and messages: its subsystem in lower case.
func Role(daemon string) string { return strings.ToLower(Subsystem(daemon)) }

// Shared reports whether daemons started now, with this configuration, would serve others than their starter.
func Shared(cfg *config.Config) bool {
	personal, _ := cfg.Bool("PERSONAL_POOL") // a bad value stops the master
	return os.Getuid() == 0 && cfg.File() != "" && !personal
}

// Create makes the directories that are missing. Other users get only what they need of a shared pool's.
func (d Dirs) Create(shared bool) error {
	for _, dir := range []struct {
		knob, path string
		public     bool
	}{{"EXECUTE", d.Execute, shared}, {"RUN", d.Run, shared}, {"LOG", d.Log, shared}, {"SPOOL", d.Spool, false}, {"LOCK", d.Lock, false}} {
		if err := MakeDir(dir.path, dir.public); err != nil {
			return fmt.Errorf("cannot make the pool's %s directory: %w; set LOCAL_DIR to a place that you can write", dir.knob, err)
		}
	}
	return nil
}

// MakeDir makes a directory and those above it, if missing. Public ones can be entered by anyone, whatever the umask.
func MakeDir(path string, public bool) error {
	if _, err := os.Stat(path); !public || !errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(path, 0o700)
	}
	if err := MakeDir(filepath.Dir(path), true); err != nil {
		return err
	}
	return cmp.Or(os.MkdirAll(path, 0o755), os.Chmod(path, 0o755))
}

// Socket returns where a daemon listens.
func (d Dirs) Socket(daemon string) string { return filepath.Join(d.Run, daemon+".sock") }

// AddressFile returns where HTCondor's tools look for a daemon's address.
func (d Dirs) AddressFile(daemon string) string {
	return absolute(d.cfg.Get(Subsystem(daemon) + "_ADDRESS_FILE"))
}

// LockFile returns the file that a daemon holds a lock on while it lives.
func (d Dirs) LockFile(daemon string) string { return filepath.Join(d.Lock, daemon+".lock") }

// RenewalLock is the name, for [Dirs.LockFile], of the lock under which this machine's daemons change its membership.
const RenewalLock = "renewal"

// LogFile returns a daemon's log.
func (d Dirs) LogFile(daemon string) string {
	knob := Subsystem(daemon) + "_LOG"
	usual, _ := d.cfg.Default(knob)
	usual, _ = d.cfg.Expand(usual) // it fails only if LOG does, which stops the master
	return absolute(cmp.Or(d.cfg.Get(knob), usual))
}

// Queue returns the schedd's database.
func (d Dirs) Queue() string { return filepath.Join(d.Spool, "queue.db") }

// RunLedger returns the file in which the startd notes its running jobs.
func (d Dirs) RunLedger() string { return filepath.Join(d.Spool, "startd.runs") }

// Membership returns this machine's key and certificate.
func (d Dirs) Membership() string { return filepath.Join(d.Spool, "membership.json") }

// Registry returns the manager's record of the pool's authority, machines and invitations.
func (d Dirs) Registry() string { return filepath.Join(d.Spool, "pool.json") }

// Accounts returns the manager's record of usage and priorities.
func (d Dirs) Accounts() string { return filepath.Join(d.Spool, "accounts.json") }

// Sleepers returns its record of the machines that are offline.
func (d Dirs) Sleepers() string { return filepath.Join(d.Spool, "offline.json") }

// AuthorityPEM returns the copy of the pool's certificate for users who have certificates of their own.
func (d Dirs) AuthorityPEM() string { return filepath.Join(d.Run, "authority.pem") }

// ScheddState returns the schedd's record of its port and of revoked machines.
func (d Dirs) ScheddState() string { return filepath.Join(d.Spool, "schedd.json") }

// Cache returns the directory of a worker's cached inputs.
func (d Dirs) Cache() string { return filepath.Join(d.Spool, "cache") }

// CgroupRecord returns the file in which the startd notes its cgroups.
func (d Dirs) CgroupRecord() string { return filepath.Join(d.Spool, "startd.cgroups") }

// OnDemand returns a file that exists while the pool may leave when idle, and any tool may bring it back.
func (d Dirs) OnDemand() string { return filepath.Join(d.Run, "on-demand") }

// Binary returns a personal pool's own copy of the program.
func (d Dirs) Binary() string { return filepath.Join(d.Local, "bin", "kuntur"+version.ExeSuffix()) }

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

// Runs reports whether DAEMON_LIST has a daemon.
func Runs(cfg *config.Config, daemon string) bool {
	return slices.ContainsFunc(cfg.List("DAEMON_LIST"), func(role string) bool { return DaemonFor(role) == daemon })
}

// DaemonFor returns the daemon that plays a role of DAEMON_LIST, or "".
func DaemonFor(role string) string {
	return map[string]string{
		"MASTER": Master, "SHARED_PORT": Master, "COLLECTOR": Manager, "NEGOTIATOR": Manager, "SCHEDD": Schedd, "STARTD": Startd,
		"JOB_ROUTER": Master, // it has no process, and is at work in the schedd if that is listed too
		"ROOSTER":    Master, // likewise in the manager
	}[strings.ToUpper(role)]
}

// ManagerAddress returns the host and port that a value such as COLLECTOR_HOST stands for.
func ManagerAddress(cfg *config.Config, value string) (host, port string) {
	value, _, _ = strings.Cut(strings.Trim(value, "<>"), "?")
	if host, port, err := net.SplitHostPort(value); err == nil {
		return host, port
	}
	return strings.Trim(value, "[]"), cfg.Get("COLLECTOR_PORT")
}

// CheckEnterable reports a directory on the way to a scratch directory that other users' jobs could not pass.
func CheckEnterable(execute string) error {
	for dir := execute; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return fmt.Errorf("jobs run as other users here, who cannot enter %s on the way to their scratch directories; run `chmod o+x` on it, or use another directory", dir)
		}
	}
	return nil
}
