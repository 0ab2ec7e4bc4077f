// Package container decides how a job runs in a container. It is pure: ads, settings and what the self-tests found go in,
// and command lines or a refusal come out.
//
//	site.go        what the configuration says
//	request.go     what one job asks for
//	imposed.go     how a machine keeps off the jobs that it could not put in its own image
//	runtime.go     the programs that run containers, and which suits a job
//	box.go         what a container holds, whatever runs it
//	engine.go      the command lines of Podman and Docker; also apptainer.go and bubblewrap.go
//
// No command line has a job's arguments or variables. A runtime only starts the program of package agent, which is told them.
package container

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A Kind is a sort of image. Its value is the attribute of a machine that can run it.
type Kind string

// The kinds.
const (
	Directory  Kind = "HasSandboxImage"
	SIF        Kind = "HasSIF"
	Registry   Kind = "HasDockerURL"
	EngineOnly Kind = "HasDocker"      // in a registry, for the docker universe
	Library    Kind = "HasSingularity" // at an oras:// or library:// address
)

// A Refusal is why a job is held.
type Refusal struct {
	Code   job.HoldCode
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

func refuse(code job.HoldCode, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// A Service is a port that a job listens on.
type Service struct {
	Name string
	Port int64
}

// A Request is the container that a job is to have.
type Request struct {
	Kind     Kind
	Image    string // a registry's name for it, an address, or a path that may be relative
	Input    string // the item of the job's inputs that brings it, or ""
	Imposed  bool   // by the site
	Target   string // where the job's directory appears, or "" for its own path
	Network  string // "" for the runtime's usual one
	Services []Service
	Pull     bool // even if the machine has the image
	Override bool // the executable replaces the image's entry point
}

// Request returns the container for a job, or nil if it runs in none.
func (s *Site) Request(jobAd, slotAd *classad.Ad) (*Request, error) {
	has, here := job.Attributes{My: jobAd, Target: slotAd}, classad.Env{My: slotAd, Target: jobAd}
	docker := has.Bool("WantDocker", false)
	var r *Request
	switch {
	case docker || has.Bool("WantContainer", false):
		r = ownImage(has, docker)
	case holds(here, s.singularityJob):
		r = &Request{Image: s.singularityImage.text(here), Imposed: true}
		if r.Image == "" {
			return nil, refuse(job.HoldBadImage, "SINGULARITY_JOB wants this job in a container, but SINGULARITY_IMAGE_EXPR gives it no image; name one with container_image")
		}
	case holds(here, s.useDefault):
		r = &Request{Image: s.defaultImage.text(here), Imposed: true}
	default:
		return nil, nil
	}
	if r.Kind == "" {
		r.Kind, r.Image = kindOf(r.Image)
	}
	r.Target = cmp.Or(has.Text("ContainerTargetDir"), s.targetDir)
	r.Pull, r.Override = strings.EqualFold(has.Text("DockerPullPolicy"), "always"), has.Bool("DockerOverrideEntrypoint", has.Bool("InteractiveJob", false))
	if network := has.Text("DockerNetworkType"); !slices.Contains([]string{"nat", "bridge"}, strings.ToLower(network)) {
		r.Network = network
	}
	if plain := strings.ToLower(r.Network); plain == "none" || plain == "host" {
		r.Network = plain
	}
	for _, name := range words(has.Text("ContainerServiceNames")) {
		r.Services = append(r.Services, Service{name, has.Int(name + "_ContainerPort")})
	}
	return r, s.check(r, has)
}

func holds(env classad.Env, expr *classad.Expr) bool { return expr != nil && env.Eval(expr).IsTrue() }

func words(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' || c == '\t' })
}

func ownImage(has job.Attributes, docker bool) *Request {
	named := strings.TrimPrefix(has.Text("DockerImage"), "docker://")
	switch {
	case docker:
		return &Request{Kind: EngineOnly, Image: named}
	case named != "":
		return &Request{Kind: Registry, Image: named}
	}
	r := &Request{Image: has.Text("ContainerImage"), Input: strings.TrimRight(has.Text("ContainerImageFullPath"), "/")}
	// The spool has an input under its last name.
	if inputs := strings.Split(has.Text("TransferInput"), ","); r.Input != "" && !slices.Contains(inputs, r.Input) && slices.Contains(inputs, r.Image) {
		r.Input = r.Image
	}
	return r
}

func kindOf(image string) (Kind, string) {
	switch scheme, rest, _ := strings.Cut(image, "://"); {
	case rest != "" && scheme == "docker":
		return Registry, rest
	case rest != "" && (scheme == "oras" || scheme == "library"):
		return Library, image
	case strings.HasSuffix(image, ".sif"):
		return SIF, image
	}
	return Directory, image
}

// isReference reports whether a name can mean nothing to a runtime but an image in a registry.
func isReference(name string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9][\w.:/@-]{0,500}$`).MatchString(name) && !strings.Contains(name, ":/")
}

func (s *Site) check(r *Request, has job.Attributes) error {
	switch policy := has.Text("DockerPullPolicy"); {
	case r.Image == "":
		return refuse(job.HoldBadImage, "the job is to run in a container, but no image is named; name one with container_image")
	case r.inRegistry() && !isReference(r.Image):
		return refuse(job.HoldBadImage, "%.200q cannot be the name of an image in a registry; write one such as debian:12 or quay.io/lab/tool:1.0", r.Image)
	case !r.inRegistry() && r.Kind != Library && strings.Contains(r.Image, "://"):
		return refuse(job.HoldBadImage, "the image %.200s must be downloaded, and so needs transfer_container = true", shown(r.Image))
	case r.Target != "" && !isMountPoint(r.Target):
		return refuse(job.HoldBadDirectory, "container_target_dir is %.200q; it must be an absolute path such as /srv, outside /proc, /sys and /dev", r.Target)
	case r.Network != "" && r.Network != "none" && r.Network != "host" && !slices.Contains(s.networks, r.Network):
		return refuse(job.HoldCannotExecute, "docker_network_type is %.200q, which this machine's DOCKER_NETWORKS lacks; none, host and nat are always there", r.Network)
	case policy != "" && !r.Pull && !strings.EqualFold(policy, "missing"):
		return refuse(job.HoldCannotExecute, "docker_pull_policy is %.200q; it can be always or missing", policy)
	}
	for _, service := range r.Services {
		if !job.IsName(service.Name) || service.Port < 1 || service.Port > 65535 {
			return refuse(job.HoldCannotExecute, "the service %.200q of container_service_names needs a plain name, and a port from 1 to 65535", service.Name)
		}
	}
	return nil
}

// shown keeps a URL's secrets out of a message.
func shown(image string) string {
	if job.IsURL(image) {
		return job.URL(image).String()
	}
	return image
}

func (r *Request) inRegistry() bool { return r.Kind == Registry || r.Kind == EngineOnly }

func isMountPoint(dir string) bool {
	dir = path.Clean(dir)
	return path.IsAbs(dir) && dir != "/" && !slices.ContainsFunc([]string{"/proc", "/sys", "/dev", own}, func(kept string) bool { return within(dir, kept) })
}

// within reports whether a clean path is a directory or lies below it.
func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// Unusable returns the refusal of a job whose image a sound runtime could not start, given what the runtime said.
func (r *Request) Unusable(complaint string) error {
	name, remedy := r.Image, "Check container_image; an image that is not transferred must be on the execute machine, where the job's account can read it"
	switch {
	case r.Imposed:
		remedy = "The machine's configuration chose it, by SINGULARITY_IMAGE_EXPR or DEFAULT_CONTAINER_IMAGE"
	case r.inRegistry() || r.Kind == Library:
		remedy = "Check its name and tag, and that the execute machine can reach its registry"
	case r.Input != "":
		name, remedy = shown(r.Input), "Check that container_image names a SIF file or an unpacked image"
	}
	if strings.Contains(complaint, "destination /dev doesn't exist") {
		remedy = "An unpacked image needs a directory named dev, which may be empty"
	}
	return refuse(job.HoldBadImage, "the container image %.300s cannot be used: %s. %s", name, strings.TrimSuffix(complaint, "."), remedy)
}
