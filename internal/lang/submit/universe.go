package submit

import (
	"path"
	"path/filepath"
	"strconv"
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

func (b *builder) inContainer() bool { return b.isTrue("WantDocker") || b.isTrue("WantContainer") }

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

func (b *builder) container() {
	if b.has("RemoteIwd") && !b.options.DryRun && (b.inContainer() || b.inUniverse(javaUniverse) || b.inUniverse(localUniverse) || b.inUniverse(schedulerUniverse)) {
		b.warn(b.get("remote_initialdir"), "this has no effect on a container, Java, local or scheduler job", "")
	}
	if !b.inContainer() {
		return
	}
	if b.inUniverse(schedulerUniverse) || b.inUniverse(localUniverse) {
		b.refuse(b.get("container_image").or(b.get("docker_image")), "a container on the access point", "use the vanilla universe")
	}
	b.containerServices()
	if b.isTrue("WantDocker") {
		return
	}
	image := unquote(b.get("container_image").text)
	name := strings.TrimRight(image, "/")
	switch {
	case b.has("DockerImage") || scheme(image) == "docker":
		b.set("WantDockerImage", truth(true))
	case strings.HasSuffix(image, ".sif"):
		b.set("WantSIF", truth(true))
	default:
		b.set("WantSandboxImage", truth(true))
	}
	if image == "" {
		return
	}
	origin, transferred := b.imageSource(image)
	if b.set("ContainerImageSource", text(origin)); transferred {
		b.set("ContainerImageFullPath", text(image))
		image = path.Base(filepath.ToSlash(name))
	}
	b.set("ContainerImage", text(image))
}

// checkImage looks for an image that is an input. A name with a tag is most likely a registry's.
func (b *builder) checkImage(image string) {
	if !b.runsOnWorker() {
		return
	}
	s, tagged := b.get("container_image"), strings.Contains(path.Base(filepath.ToSlash(image)), ":")
	if tagged && b.fileChecks() == warned && isPlainFile(image) && b.measure(b.inJobDir(image)).err != nil {
		b.warn(s, "there is no file or directory "+quote(image), "for an image in a registry, write docker://"+image)
		return
	}
	b.checkReadable(s, image)
}

// imageSource says where a container image comes from, and whether it travels with the job's inputs.
func (b *builder) imageSource(image string) (origin string, transferred bool) {
	if origin = scheme(image); isAmong(origin, "docker oras library") {
		return origin, false
	}
	if b.has("TransferContainer") && !b.isTrue("TransferContainer") {
		return "local", false
	}
	for _, shared := range splitList(b.knob("CONTAINER_SHARED_FS", "/cvmfs").text) {
		if strings.HasPrefix(image, shared) {
			return "local", false
		}
	}
	if origin == "" {
		origin = "cedar"
	}
	return origin, true
}

func (b *builder) containerServices() {
	names := b.get("container_service_names")
	b.set("ContainerServiceNames", optional(names.text))
	for _, service := range splitList(names.text) {
		s := b.need(strings.ToLower(service)+"_container_port", "the service "+service)
		if port, err := strconv.ParseUint(s.text, 10, 16); err == nil && port > 0 && isIdentifier(service) {
			b.set(service+"_ContainerPort", number(int64(port)))
		} else if s.given() {
			b.fail(s, "a service needs a plain name, and a port from 1 to 65535", "")
		}
	}
}

func (b *builder) virtualMachine() {
	if !b.inUniverse(vmUniverse) {
		return
	}
	b.needAll()
	kind := b.get("vm_type")
	if b.choice(kind, "kvm", "xen") == 1 {
		b.xen()
	}
	b.set("JobVMType", text(strings.ToLower(kind.text)))
	memory := b.get("vm_memory").or(b.get("request_memory"))
	if !memory.given() {
		b.need("vm_memory", "a virtual machine")
	}
	megabytes, _ := b.size(memory, mebibyte)
	b.set("JobVMMemory", number(megabytes))
	cpus := b.integerFrom(b.get("vm_vcpus").or(b.get("request_cpus")), 1)
	b.set("JobVM_VCPUS", number(cpus))

	checkpoint, networking := b.boolean(b.get("vm_checkpoint"), false), b.boolean(b.get("vm_networking"), false)
	b.set("JobVMCheckpoint", truth(checkpoint))
	b.set("JobVMNetworking", truth(networking))
	b.set("JobVMVNCConsole", truth(b.boolean(b.get("vm_vnc"), false)))
	if networking {
		b.set("JobVMNetworkingType", optional(b.get("vm_networking_type").text))
	}
	if checkpoint && networking && !b.get("when_to_transfer_output").given() {
		b.fail(b.get("vm_checkpoint"), "a checkpoint breaks the connections of vm_networking", "write when_to_transfer_output = ON_EXIT_OR_EVICT to have both")
	}
	disks := b.get("vm_disk")
	for _, disk := range splitFiles(disks.text) {
		if fields := len(splitAt(disk, ":")); fields != 3 && fields != 4 {
			b.fail(disks, quote(disk)+" is not FILE:DEVICE:PERMISSION[:FORMAT]", "")
		}
	}
}

func (b *builder) xen() {
	switch kernel := b.need("xen_kernel", "a Xen machine"); strings.ToLower(kernel.text) {
	case "vmx":
		b.set("JobVMHardwareVT", truth(true))
	case "included", "":
		b.exclusive(b.get("xen_initrd"), kernel)
	default:
		b.need("xen_root", "a Xen kernel in a file")
	}
}
