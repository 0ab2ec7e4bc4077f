package container

import (
	"cmp"
	"encoding/csv"
	"path"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// Where a container has what Kuntur brings into it.
const (
	own       = "/.kuntur"
	Programs  = own + "/bin"
	Libraries = own + "/lib"
	Lifeline  = own + "/lifeline"
)

// A Mount is a file or a directory of the machine's that a container has.
type Mount struct {
	Source, Target string
	ReadOnly       bool
	Optional       bool // it is left out if the machine lacks it
}

// option returns the value of --mount, which all but bubblewrap read as one record of CSV.
func (m Mount) option(readOnly string) string {
	fields := []string{"type=bind", "source=" + m.Source, "destination=" + m.Target}
	if m.ReadOnly {
		fields = append(fields, readOnly)
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll([][]string{fields}) // a builder takes anything
	return strings.TrimSuffix(text.String(), "\n")
}

// A User is the account that a job runs under.
type User struct {
	Name     string
	UID, GID int
	Groups   []int
	Nameless bool // the machine has no account with its id
	// Privileged says that an engine is driven with more rights than this user has.
	Privileged bool
}

// Foreign returns those of some groups that the user is not in.
func (u User) Foreign(groups []int) []int {
	return slices.DeleteFunc(slices.Clone(groups), func(id int) bool { return id == u.GID || slices.Contains(u.Groups, id) })
}

// A Box is one container.
type Box struct {
	Runtime Runtime
	User    User
	Image   string   // an absolute path, an address, or an engine's id
	Command []string // of its first process
	Mounts  []Mount
	Extra   []string // the site's options
	Network string
	GPUs    []string

	// For an engine alone:
	Name, Label      string
	Services         []Service
	Cpus, MemoryKB   int64
	KeepCapabilities bool
	SharedMemory     int64 // in bytes, or 0 for the engine's usual

	// For the others: a directory of the user's, which takes /tmp and an unpacked image.
	Work string
}

// A Place is where a job has its files on the machine.
type Place struct {
	Scratch, Dir string // the second is where it works
	Iwd          string
	Executable   string // or "" if the image has it
	ImageArrived string // where the transfer has put the image, or ""
}

// A Plan is a box for a job, and how things are called inside it.
type Plan struct {
	Box
	Dir, Executable string
}

// Plan returns a job's box, without Kuntur's own mounts and the names that only its start gives it.
func (s *Site) Plan(r *Request, runtime Runtime, user User, at Place, jobAd, slotAd *classad.Ad) (Plan, error) {
	p := Plan{Dir: path.Clean(cmp.Or(r.Target, at.Dir)), Executable: at.Executable, Box: Box{
		Runtime: runtime, User: user, Image: r.location(runtime, at), Network: r.Network, Services: r.Services, Cpus: job.Of(slotAd).Int("Cpus"),
	}}
	if at.Dir = path.Clean(at.Dir); !isMountPoint(at.Dir) && !within(at.Dir, "/dev/shm") {
		return p, refuse(job.HoldBadDirectory, "the job's directory %.200s cannot be mounted in a container; set should_transfer_files = YES", at.Dir)
	}
	mounts := []Mount{{Source: at.Scratch, Target: at.Scratch}, {Source: at.Dir, Target: at.Dir}, {Source: at.Dir, Target: p.Dir}}
	if program := path.Clean(at.Executable); at.Executable != "" && !within(program, at.Scratch) && !within(program, at.Dir) {
		p.Executable = own + "/job/" + path.Base(program)
		mounts = append(mounts, Mount{Source: at.Executable, Target: p.Executable, ReadOnly: true})
	}
	// Any other path could lead through a link of the user's to what only the engine may read. The scratch directory's cannot.
	privileged := runtime.IsEngine() && user.Privileged
	if privileged && slices.ContainsFunc(mounts, func(m Mount) bool { return m.Source != at.Scratch }) {
		return p, refuse(job.HoldBadDirectory, "%s runs as root here, so it mounts no directory of a user's; set should_transfer_files = YES", runtime.Name)
	}
	site, err := s.provide(&p.Box, classad.Env{My: slotAd, Target: jobAd})
	p.Mounts = slices.Concat(site, mounts)
	for _, m := range p.Mounts {
		if privileged && p.Dir != at.Dir && p.Dir != m.Target && within(p.Dir, m.Target) {
			return p, refuse(job.HoldBadDirectory, "container_target_dir is %.200q, which lies in %s, a directory of the machine's where %s would create it as root; choose one such as /srv",
				p.Dir, m.Target, runtime.Name)
		}
	}
	return p, err
}

func (r *Request) location(runtime Runtime, at Place) string {
	switch {
	case runtime.IsEngine() || r.Kind == Library:
		return r.Image
	case r.Kind == Registry:
		return "docker://" + r.Image
	case at.ImageArrived != "":
		return at.ImageArrived
	}
	if name := cmp.Or(r.Input, r.Image); !path.IsAbs(name) {
		return path.Join(at.Iwd, name)
	}
	return path.Clean(cmp.Or(r.Input, r.Image))
}

// Bare returns a box for a self-test, with what the site gives every job.
func (s *Site) Bare(runtime Runtime, user User, image string) (Box, error) {
	const memoryKB = 256 << 10
	b := Box{Runtime: runtime, User: user, Image: image, Cpus: 1, MemoryKB: memoryKB}
	var err error
	b.Mounts, err = s.provide(&b, classad.Env{})
	return b, err
}

// provide gives a box the site's options, and returns the site's mounts.
func (s *Site) provide(b *Box, here classad.Env) (mounts []Mount, err error) {
	if b.Runtime.IsEngine() {
		for _, v := range s.volumes {
			if holds(here, v.when) {
				mounts = append(mounts, v.Mount)
			}
		}
		if s.sharedMemory != nil {
			b.SharedMemory, _ = here.Eval(s.sharedMemory).AsInt()
		}
		if s.dropCapabilities != nil {
			drop, known := here.Eval(s.dropCapabilities).AsBool()
			b.KeepCapabilities = known && !drop
		}
		b.Extra = s.engineExtra
		return mounts, nil
	}
	for _, bind := range words(s.binds.text(here)) {
		m, err := parseBind(bind)
		if err != nil {
			return nil, refuse(job.HoldCannotExecute, "SINGULARITY_BIND_EXPR: %v", err)
		}
		m.Optional = true
		mounts = append(mounts, m)
	}
	if b.Runtime.Name == Apptainer {
		if b.Extra, err = splitOptions(s.singularityExtra.text(here)); err != nil {
			return nil, refuse(job.HoldCannotExecute, "SINGULARITY_EXTRA_ARGUMENTS: %v", err)
		}
	}
	return mounts, nil
}

// ordered returns mounts with each before those below it. Of two for one place, the later stays.
func ordered(mounts []Mount) []Mount {
	mounts = slices.Clone(mounts)
	slices.Reverse(mounts)
	slices.SortStableFunc(mounts, func(a, b Mount) int { return strings.Compare(a.Target, b.Target) })
	return slices.CompactFunc(mounts, func(a, b Mount) bool { return a.Target == b.Target })
}

// Runscript is the entry point of an image that was made for Apptainer.
const Runscript = "/.singularity.d/runscript"

// An Entry is what an image puts before a job's command line, and what it has in place of an empty one.
type Entry struct{ Entrypoint, Cmd []string }

// For returns what is left of an image's entry for a job.
func (e Entry) For(r *Request, runtime Runtime, hasExecutable bool) Entry {
	switch {
	case hasExecutable && (r.Override || !runtime.IsEngine()):
		return Entry{}
	case !runtime.IsEngine():
		return Entry{Entrypoint: []string{Runscript}}
	}
	return e
}

// Command returns what is run for a job's command line, which may be empty.
func (e Entry) Command(argv []string) []string {
	if len(argv) == 0 {
		argv = e.Cmd
	}
	return slices.Concat(e.Entrypoint, argv)
}
