package submit

import (
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

func (b *builder) inContainer() bool { return b.isTrue("WantDocker") || b.isTrue("WantContainer") }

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
	b.set("ContainerImageSource", text(origin))
	if transferred {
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
