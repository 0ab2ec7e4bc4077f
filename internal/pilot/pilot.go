// Package pilot keeps workers running on another system while a pool's jobs wait. It is a client like any other.
//
//	pilot.go       what a pilot is, on any system
//	controller.go  the edge around package plan; start at [Controller.Run]
//	actions.go     how a plan is carried out, and a fleet removed
//	roster.go      what the manager says; status.go, what it and the user are told
//	slurm.go       pilots as Slurm's jobs
//	kubernetes.go  pilots as Kubernetes Jobs; manifest.go, their objects; pods.go, their states
//
// It stores nothing of its own. The system knows which pilots there are, and the manager which of them have joined.
package pilot

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/allocation"
	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/pilot/plan"
	"github.com/kuntur-htc/kuntur/internal/trust"
	"github.com/kuntur-htc/kuntur/internal/why"
)

// A Backend is a system on which pilots run. A tag tells one fleet's from all others there.
type Backend interface {
	System() string
	// List returns the pilots, the oldest first, with what the system knows of them.
	List(ctx context.Context, tag string) ([]plan.Pilot, error)
	// Launch queues as many as it can.
	Launch(ctx context.Context, tag string, orders []Order) error
	// Cancel ends pilots of the latest list, and Forget clears away what some that have ended have left.
	Cancel(ctx context.Context, names []string) error
	Forget(ctx context.Context, names []string) error
	// Show returns what Launch would hand to the system.
	Show(ctx context.Context, tag string, order Order) (string, error)
}

// An Order is for one pilot.
type Order struct {
	Name, Token string
	plan.Size
}

// A Spec says what a fleet's pilots are like.
type Spec struct {
	Name               string
	Max                int
	Largest            plan.Size
	Time, Idle, Margin time.Duration
	Constraint         string   // their START, or ""
	FileSystem         string   // their FILESYSTEM_DOMAIN, or ""
	Binary             string   // where they find Kuntur
	Knobs              []string // each NAME=VALUE
}

const (
	// ownMemory is asked for beyond what a pilot offers, in MiB, for its daemons.
	ownMemory = 128
	// memoryQuantum is that of a startd's usual MODIFY_REQUEST_EXPR_REQUESTMEMORY.
	memoryQuantum = 128
	// windDown is kept at an allocation's end for stopping the jobs, and as much is allowed for at its start.
	windDown      = 15 * time.Second
	maxPilots     = 500
	maxConstraint = 8192
)

// Check reports what is wrong with a spec, by the flags that make it.
func (s Spec) Check() error {
	switch {
	case !regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,30}[a-z0-9])?$`).MatchString(s.Name):
		return fmt.Errorf("--name takes up to 32 small letters, digits and hyphens, not %q", s.Name)
	case s.Max < 1 || s.Max > maxPilots:
		return fmt.Errorf("--max must be from 1 to %d", maxPilots)
	case s.Largest.Cpus < 1 || s.Largest.Memory < 1 || s.Largest.GPUs < 0 || max(s.Largest.Cpus, s.Largest.Memory, s.Largest.GPUs) > 1<<30:
		return errors.New("--cpus and --memory must be at least 1, --gpus at least 0, and each what a machine could have")
	case s.Time < time.Minute || s.Idle < time.Second:
		return errors.New("--time must be at least 1m, and --idle at least 1s")
	case s.Margin < 0 || s.Margin > s.usable():
		return fmt.Errorf("--margin must be from 0 to %v, which is what --time leaves for jobs", s.usable())
	case len(s.Constraint) > maxConstraint:
		return fmt.Errorf("--constraint is past the limit of %d bytes", maxConstraint)
	case trust.CheckName(cmp.Or(s.FileSystem, "none")) != nil:
		return fmt.Errorf("--filesystem-domain: %w", trust.CheckName(s.FileSystem))
	}
	for _, knob := range s.Knobs {
		if name, _, ok := strings.Cut(knob, "="); !ok || !job.IsName(name) {
			return fmt.Errorf("--knob takes NAME=VALUE, not %q", knob)
		} else if strings.EqualFold(name, "START") {
			return errors.New("give the pilots' START with --constraint, so that only those jobs are counted")
		}
	}
	_, err := s.start()
	return err
}

func (s Spec) usable() time.Duration { return s.Time - 2*windDown }

func (s Spec) limits() plan.Limits {
	return plan.Limits{Max: s.Max, Largest: s.Largest, Usable: s.usable(), Idle: s.Idle}
}

func (s Spec) start() (*classad.Expr, error) {
	expr, err := classad.ParseOld(cmp.Or(s.Constraint, "true"))
	if err != nil {
		return nil, fmt.Errorf("--constraint: %w", err)
	}
	return expr, nil
}

// NewName returns a name that no other pilot has had.
func (s Spec) NewName() string { return "pilot-" + s.Name + "-" + strings.ToLower(rand.Text()[:8]) }

// model returns what is known beforehand of the ad of the largest pilot.
func (s Spec) model() job.Packed {
	var ad job.Changes
	start, _ := s.start() // Check has parsed it
	ad.Expr("Start", start)
	ad.Text("Machine", "pilot-"+s.Name)
	ad.Text("FileSystemDomain", cmp.Or(s.FileSystem, "pilot-"+s.Name))
	ad.Text("OpSys", "LINUX")
	ad.Bool("HasFileTransfer", true)
	ad.Int("Cpus", s.Largest.Cpus)
	ad.Int("Memory", s.Largest.Memory)
	ad.Int("GPUs", s.Largest.GPUs)
	ad.Int(why.PilotSeconds, int64(s.usable()/time.Second))
	return ad.Packed()
}

// significant returns the job attributes on which it depends whether a pilot could run a job, and how large a one.
func (s Spec) significant() []string {
	ad, _ := allocation.Limit(s.model()+"Requirements = Start\n", 0, 0).Unpack(nil) // it was packed from parsed expressions
	names := match.FollowAll(ad).Target
	names.Add(match.NamesOf("RequestGPUs", "JobUniverse"))
	return names.Sorted()
}

// command returns a pilot's, but for its token, its directory and its deadline.
func (s Spec) command(order Order) []string {
	argv := []string{
		s.Binary, "join", "--name", order.Name, "--cpus", strconv.FormatInt(order.Cpus, 10), "--memory", strconv.FormatInt(order.Memory, 10),
		"--leave-idle", s.Idle.String(), "--margin", s.Margin.String(),
	}
	if s.FileSystem != "" {
		argv = append(argv, "--filesystem-domain", s.FileSystem)
	}
	return argv
}

// environment returns the variables, each NAME=VALUE, that configure a pilot.
func (s Spec) environment(order Order) []string {
	// A node's other GPUs may be in sight.
	knobs := []string{"STARTD_DETECT_GPUS=false"}
	if order.GPUs > 0 {
		knobs[0] = "STARTD_DETECT_GPUS=-properties -dirty-environment $(GPU_DISCOVERY_EXTRA)"
	}
	if start, _ := s.start(); s.Constraint != "" {
		knobs = append(knobs, "START="+macro.Escape(start.OldString()))
	}
	knobs = append(knobs, s.Knobs...)
	for i := range knobs {
		knobs[i] = "_CONDOR_" + knobs[i]
	}
	return knobs
}

const sizeFormat = "cpus=%d memory=%d gpus=%d"

// label writes down what a pilot offers, for a controller that adopts it.
func label(size plan.Size) string { return fmt.Sprintf(sizeFormat, size.Cpus, size.Memory, size.GPUs) }

func sizeOf(label string) (size plan.Size) {
	_, _ = fmt.Sscanf(label, sizeFormat, &size.Cpus, &size.Memory, &size.GPUs) // one that offers nothing is soon cancelled
	return size
}

// lastWords returns the end of what a program printed, on one line.
func lastWords(output string) string {
	const mostLines, mostBytes = 4, 600
	lines := strings.Split(strings.TrimSpace(output), "\n")
	text := strings.Join(lines[max(len(lines)-mostLines, 0):], "; ")
	return strings.ToValidUTF8(text[max(len(text)-mostBytes, 0):], "")
}
