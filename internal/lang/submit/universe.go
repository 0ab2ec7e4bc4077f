package submit

import (
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// The values of JobUniverse.
const (
	vanillaUniverse   = job.Vanilla
	schedulerUniverse = job.Scheduler
	gridUniverse      = job.Grid
	javaUniverse      = job.Java
	parallelUniverse  = job.Parallel
	localUniverse     = job.Local
	vmUniverse        = 13
)

// universeNumber returns the JobUniverse for a name or a number, or reports why there is none.
func (b *builder) universeNumber(s setting) int64 {
	switch strings.ToLower(s.text) {
	case "vanilla", "5", "docker", "container":
	case "scheduler", "7":
		return schedulerUniverse
	case "grid", "9":
		return gridUniverse
	case "java", "10":
		return javaUniverse
	case "parallel", "11":
		return parallelUniverse
	case "local", "12":
		return localUniverse
	case "vm", "13":
		return vmUniverse
	case "mpi", "8":
		b.warn(s, "mpi is an old name, and is read as parallel", "write universe = parallel")
		return parallelUniverse
	case "standard", "1":
		b.fail(s, "the standard universe has been retired", "use vanilla, with checkpoint_exit_code if the program can save its state")
	case "pvm", "4":
		b.fail(s, "the PVM universe has been retired", "use parallel")
	case "globus":
		b.fail(s, "the Globus universe has been retired, along with GRAM", "use grid, with grid_resource = condor or batch")
	default:
		b.choice(s, "vanilla", "container", "docker", "java", "parallel", "local", "scheduler", "grid", "vm")
	}
	return vanillaUniverse
}

func (b *builder) universe() {
	s := b.get("universe")
	if !s.given() {
		s = b.knob("DEFAULT_UNIVERSE", "vanilla")
		b.admit(findCommand("universe"), s)
	}
	universe := b.universeNumber(s)
	b.set("JobUniverse", number(universe))
	if universe == gridUniverse {
		b.set("GridResource", optional(b.gridResource(b.need("grid_resource", "the grid universe"))))
	}

	docker, image := b.get("docker_image"), b.get("container_image")
	b.exclusive(image, docker)
	switch {
	case strings.EqualFold(s.text, "docker"):
		b.need("docker_image", "the docker universe")
		b.set("WantDocker", truth(true))
	case docker.given() || image.given():
		b.set("WantContainer", truth(true))
	case strings.EqualFold(s.text, "container"):
		b.need("container_image", "the container universe")
	}
}

func (b *builder) inUniverse(universe int64) bool { return b.numberOf("JobUniverse") == universe }

// runsOnWorker reports whether the job runs in a slot of this pool.
func (b *builder) runsOnWorker() bool {
	return !b.inUniverse(schedulerUniverse) && !b.inUniverse(localUniverse) && !b.inUniverse(gridUniverse)
}

// isFor reports whether the job is in the named universe, or is for that type of grid.
func (b *builder) isFor(where string) bool {
	if where == "vm" {
		return b.inUniverse(vmUniverse)
	}
	return b.inUniverse(gridUniverse) && (where == "grid" || gridType(b.textOf("GridResource")) == where)
}

// needAll reports the commands that the job's universe or grid type needs and the file lacks.
func (b *builder) needAll() {
	for i := range commands {
		if c := &commands[i]; c.required && b.isFor(c.only) {
			b.need(c.name, "a job for "+c.only)
		}
	}
}

func (b *builder) hosts() {
	s, hosts := b.get("machine_count"), int64(1)
	if b.inUniverse(parallelUniverse) {
		b.need("machine_count", "the parallel universe")
		if least, _, isRange := strings.Cut(s.text, ".."); isRange {
			b.warn(s, "a range is read as its lower end", "write one number")
			s.text = least
		}
		hosts = b.integerFrom(s, 1)
		b.set("JobRequiresSandbox", truth(true))
	} else if s.given() && s.text != "1" {
		b.warn(s, "this has no effect outside the parallel universe", "write request_cpus for cores on one machine")
	}
	b.set("MinHosts", number(hosts))
	b.set("MaxHosts", number(hosts))
	if proxy := b.get("want_io_proxy"); proxy.given() || b.inUniverse(parallelUniverse) {
		b.set("WantIOProxy", truth(b.boolean(proxy, true)))
	}
}
