// Package chirp is what a running job may ask of its access point, with condor_chirp.
//
// The request comes from a worker, which is not trusted, so the job's own ad decides what it may do.
//
//	chirp.go        the commands, and who may use them
//	attributes.go   which attributes may be set
//	files.go        the commands for files, which the owner's delegate carries out
//	paths.go        which files those may reach
//	unshare.go      keeps a change to a spooled input from the other jobs that have it
package chirp

import (
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// The commands that are not about files. A request to get has the attribute as its name, and one to set has
// packed attributes as its text.
const (
	Get        = "get_job_attr"
	Set        = "set_job_attr"
	GetDelayed = "get_job_attr_delayed"
	SetDelayed = "set_job_attr_delayed"
	Log        = "ulog"
	WhoAmI     = "whoami"
)

// Variable is the variable that gives a job the path of condor_chirp.
const Variable = "KUNTUR_CHIRP"

// The programs that a startd keeps beside condor_chirp for the nodes of parallel jobs. An MPI chooses how to call
// the second by its name.
const (
	LauncherName = "kuntur_mpirun"
	AgentName    = "kuntur_rsh"
)

// Socket returns where a startd listens, given its condor_chirp and the directory of its scratch directories.
func Socket(program, execute string) string {
	return filepath.Join(filepath.Dir(program), fmt.Sprintf(".chirp-%08x", crc32.ChecksumIEEE([]byte(filepath.Clean(execute)))))
}

// ScratchKey is the metadata in which a job tells its startd which it is.
const ScratchKey = "scratch-bin"

// A Site is what one machine's configuration allows. A request passes that of both machines.
type Site struct {
	off          []string // the knobs that are false
	delayedNames []string
	// MaxDelayed is the most delayed updates that a job may have waiting.
	MaxDelayed int
}

// LoadSite reads the knobs.
func LoadSite(cfg *config.Config) (Site, error) {
	most, err := cfg.Int("CHIRP_DELAYED_UPDATE_MAX_ATTRS")
	site := Site{delayedNames: cfg.List("CHIRP_DELAYED_UPDATE_PREFIX"), MaxDelayed: int(most)}
	for _, knob := range []string{"ENABLE_CHIRP", "ENABLE_CHIRP_IO", "ENABLE_CHIRP_UPDATES", "ENABLE_CHIRP_DELAYED"} {
		on, failed := cfg.Bool(knob)
		if err = errors.Join(err, failed); !on {
			site.off = append(site.off, knob)
		}
	}
	return site, err
}

// Permit returns why a job may not use a command, or nil.
func (s Site) Permit(has job.Attributes, command string) error {
	proxy := has.Bool("WantIOProxy", false)
	var knob, attribute string
	var wanted bool
	switch command {
	case Get, WhoAmI:
		attribute, wanted = "WantRemoteUpdates", proxy || has.Bool("WantRemoteUpdates", false)
	case Set, Log:
		knob, attribute, wanted = "ENABLE_CHIRP_UPDATES", "WantRemoteUpdates", has.Bool("WantRemoteUpdates", proxy)
	case GetDelayed, SetDelayed:
		knob, attribute, wanted = "ENABLE_CHIRP_DELAYED", "WantDelayedUpdates", has.Bool("WantDelayedUpdates", true)
	default:
		knob, attribute, wanted = "ENABLE_CHIRP_IO", "WantRemoteIO", proxy && has.Bool("WantRemoteIO", true)
	}
	switch off := slices.IndexFunc(s.off, func(name string) bool { return name == knob || name == "ENABLE_CHIRP" }); {
	case off >= 0:
		return fmt.Errorf("the pool does not allow this: %s is false", s.off[off])
	case wanted:
		return nil
	case !has.Bool(attribute, true):
		return fmt.Errorf("the job does not allow this: its %s is false", attribute)
	}
	return errors.New("the job does not allow this; submit it with want_io_proxy = true")
}

// PermitDelayed returns why the delayed commands may not name an attribute, or nil.
func (s Site) PermitDelayed(name string) error {
	for _, pattern := range s.delayedNames {
		if fits, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)); fits {
			return nil
		}
	}
	return fmt.Errorf("%s does not match CHIRP_DELAYED_UPDATE_PREFIX, which is %s", name, strings.Join(s.delayedNames, ", "))
}
