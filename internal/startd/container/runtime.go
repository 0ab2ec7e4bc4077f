package container

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// The names of the runtimes.
const (
	Podman     = "Podman"
	Docker     = "Docker"
	Apptainer  = "Apptainer"
	Bubblewrap = "Bubblewrap"
)

// A Runtime is a program that runs containers, and the way in which it was found to work here.
type Runtime struct {
	Name, Program, Version string
	Options                []string // that every container needs
	Limits                 bool     // an engine takes limits on memory and processors
	Files                  bool     // Apptainer runs SIF files, as it must for any image that it pulls
	Unpacks                bool     // it cannot mount one
	Groups                 []int    // that the site's options give every container of an engine
}

// IsEngine reports whether the runtime keeps images and containers of its own.
func (r Runtime) IsEngine() bool { return r.Name == Podman || r.Name == Docker }

// isPodman is true also of a docker that is Podman under another name.
func (r Runtime) isPodman() bool {
	return r.Name == Podman || strings.HasPrefix(strings.ToLower(r.Version), "podman")
}

// Kinds returns the images that it runs.
func (r Runtime) Kinds() []Kind {
	switch {
	case r.IsEngine():
		return []Kind{EngineOnly, Registry}
	case r.Name == Bubblewrap:
		return []Kind{Directory}
	case r.Files:
		return []Kind{Directory, SIF, Registry, Library}
	}
	return []Kind{Directory}
}

// Promises returns the attributes that a runtime may give a machine.
func Promises(name string) []string {
	attributes := []string{"HasContainer"}
	for _, kind := range (Runtime{Name: name, Files: true}).Kinds() {
		attributes = append(attributes, string(kind))
	}
	return attributes
}

// Ways returns the runtime with each set of options that may make it work, the best first.
func (s *Site) Ways(r Runtime, user User) (ways []Runtime) {
	add := func(limits bool, options ...[]string) {
		r.Limits, r.Options = limits, slices.Concat(options...)
		ways = append(ways, r)
	}
	switch {
	case r.IsEngine() && user.Privileged:
		add(true)
	case r.IsEngine():
		// A rootless engine makes its user the container's root, unless it can keep the id; and may have no cgroups.
		for _, limits := range []bool{true, false} {
			if r.isPodman() && user.UID != 0 {
				add(limits, []string{keepID})
			}
			if add(limits); user.UID != 0 {
				add(limits, []string{asRoot})
			}
		}
	case r.Name == Apptainer:
		for _, private := range s.pidNamespaces {
			pids := map[bool][]string{true: {"--pid", "--no-init"}}[private]
			add(false, pids)
			add(false, pids, []string{"--userns"})
		}
	default:
		add(false)
	}
	return ways
}

// Describe returns what a runtime that works adds to the machine's ad.
func (s *Site) Describe(r Runtime) job.Packed {
	ad := classad.NewAd()
	ad.SetValue("HasContainer", classad.Bool(true))
	for _, kind := range r.Kinds() {
		ad.SetValue(string(kind), classad.Bool(true))
	}
	switch r.Name {
	case Apptainer:
		ad.SetValue("HasSingularity", classad.Bool(true))
		ad.SetValue("SingularityVersion", classad.String(r.Version))
	case Bubblewrap:
		ad.SetValue("BubblewrapVersion", classad.String(r.Version))
	default:
		ad.SetValue("DockerVersion", classad.String(r.Version))
		ad.SetValue("DockerNetworks", classad.String(strings.Join(s.networks, ",")))
		for _, v := range s.volumes {
			ad.SetValue("HasDockerVolume"+v.name, classad.Bool(true))
		}
	}
	return job.Pack(ad.All())
}

// Choose returns the first of the working runtimes that suits a request. With none and no refusal, the fault is the machine's.
// KeptAway reports whether the job stays off this machine for as long as no self-test gives it an attribute.
func (r *Request) Choose(working []Runtime, keptAway func(attribute string) bool) (*Runtime, error) {
	for _, runtime := range working {
		if slices.Contains(runtime.Kinds(), r.Kind) {
			return &runtime, nil
		}
	}
	needed := r.Kind
	if needed == Library && slices.ContainsFunc(working, func(other Runtime) bool { return other.Name == Apptainer }) {
		needed = SIF // which is what it pulls
	}
	if keptAway(string(needed)) {
		return nil, nil
	}
	return nil, refuse(job.HoldBadImage, "no runtime on this machine runs an image such as %.200s; add TARGET.%s to the job's requirements, and keep it out of STARTD_ATTRS",
		shown(r.Image), needed)
}

// Gist returns a runtime's complaint as one line, without its colours and the warnings that came first.
func Gist(said string) string {
	said = regexp.MustCompile(`\x1b\[[\d;]*m`).ReplaceAllString(said, "")
	if at := regexp.MustCompile(`(^|\s)(FATAL:|Error:|ERROR +:|Error response from daemon:)`).FindStringIndex(said); at != nil {
		said = said[at[1]:]
	}
	return strings.Join(strings.Fields(said), " ")
}
