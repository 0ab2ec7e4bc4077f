// Package submit turns a submit description file into job ads.
//
// [Parse] reads the file once, along with the items of its queue statements (queue.go, items.go).
// [Description.Generate] then streams the jobs to a [Sink], as often as it is asked to.
//
// The table in commands.go lists every command. Most rows say all there is to say: an attribute, a
// kind of value, and whether a pool can run it yet. The rest are read by the rules that rules.go
// puts in order. A builder (builder.go) notes which commands (inputs.go) and attributes (cells.go)
// each rule reads, so that a later job costs only the rules whose inputs changed.
//
// What HTCondor's own submit sends to a schedd is checked by [Foreign], and expanded by [Digest].
package submit

import (
	"io"
	"os"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

// A Sink takes the jobs of a description.
type Sink interface {
	// NewCluster returns the number of the next cluster.
	NewCluster() (id int, err error)
	// Cluster comes once, before the cluster's first job, with all of that job's attributes but ProcId.
	Cluster(id int, shared *classad.Ad) error
	// Job gives the next job as its differences from shared, where an attribute that it must
	// lack is undefined. The ad is valid only during the call.
	Job(own *classad.Ad) error
}

// A Host is the machine that a description is submitted from.
type Host struct {
	Dir     string // the working directory, as an absolute path
	Environ []string
	Now     time.Time
	Files   FileSystem
	Stdin   io.Reader // for "queue from -"; nil if it is not to be had
	// Knob returns the expanded value of a configuration knob, or "".
	Knob func(name string) string
	// RawKnob is Knob without expansion, which templates need.
	RawKnob func(name string) string

	sealed bool
}

// HostOf returns this machine, as it is now, with no standard input.
func HostOf(cfg *config.Config, dir string) Host {
	return Host{
		Dir: dir, Environ: os.Environ(), Now: time.Now(), Files: LocalFiles(), Knob: cfg.Get,
		RawKnob: func(name string) string {
			if d, ok := cfg.Definition(name); ok {
				return d.Raw()
			}
			return ""
		},
	}
}

// SealedHostOf is [HostOf] for a description that another user wrote. Whatever would read a file, run a command or
// look at the environment is refused, and no file is checked.
func SealedHostOf(cfg *config.Config, dir string) Host {
	host := HostOf(cfg, dir)
	host.Environ, host.Files, host.sealed = []string{}, unseenFiles{}, true
	return host
}

// Options holds what the command line adds to a file.
type Options struct {
	Before []string // statements read before the file
	Append []string // statements read before each queue statement
	Queue  string   // a whole queue statement, for a file that has none
	Items  *Items   // for that statement, which is then a plain count

	// DryRun accepts every command. Without it, those that no pool can run yet are refused.
	DryRun         bool
	MaxJobs        int // 0 for no limit but [job.MaxPerSubmit]
	SingleCluster  bool
	Spool          bool // the schedd keeps the inputs and outputs
	AllowCRLF      bool // in the #! line of the executable
	SkipFileChecks bool
	CheckLogs      bool // even so
	Offered        bool // the macros of Before and Append need not be used
	ToggleUnused   bool // reverses WARN_ON_UNUSED_SUBMIT_FILE_MACROS
}
