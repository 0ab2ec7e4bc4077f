package container

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// The two ways in which a rootless engine runs a container under its user's id.
const (
	keepID = "--userns=keep-id"
	asRoot = "--user=0:0"
)

// Run returns the arguments with which an engine runs a box until its first process ends, and then removes it.
func (b Box) Run() []string {
	args := []string{
		"run", "--rm", "--name=" + b.Name, "--label=" + b.Label, "--pull=never", "--sig-proxy=false", "--log-driver=none", "--no-healthcheck",
		"--stop-timeout=0", "--security-opt=no-new-privileges", "--workdir=/", "--entrypoint=" + b.Command[0],
		// An image may ask for every GPU in this variable.
		"--env=NVIDIA_VISIBLE_DEVICES=" + cmp.Or(strings.Join(b.GPUs, ","), "void"),
	}
	option := func(format string, values ...any) { args = append(args, fmt.Sprintf(format, values...)) }
	if !slices.Contains(b.Runtime.Options, asRoot) {
		option("--user=%d:%d", b.User.UID, b.User.GID)
	}
	if len(b.Runtime.Options) == 0 { // otherwise the container's groups are not the machine's
		for _, group := range b.User.Groups {
			option("--group-add=%d", group)
		}
	}
	if !b.KeepCapabilities {
		option("--cap-drop=all")
	}
	if b.Runtime.Limits {
		option("--cpu-shares=%d", min(max(b.Cpus, 1), 256)*1024)
	}
	if b.Runtime.Limits && b.MemoryKB > 0 {
		option("--memory=%dk", b.MemoryKB)
		option("--memory-swap=%dk", b.MemoryKB)
	}
	if b.SharedMemory > 0 {
		option("--shm-size=%d", b.SharedMemory)
	}
	if b.Network != "" {
		option("--network=%s", b.Network)
	}
	for _, service := range b.Published() {
		option("--publish=%d", service.Port)
	}
	if b.Runtime.isPodman() {
		for _, id := range b.GPUs {
			option("--device=nvidia.com/gpu=%s", id)
		}
	} else if len(b.GPUs) > 0 {
		option(`--gpus="device=%s"`, strings.Join(b.GPUs, ",")) // it is CSV too
	}
	for _, m := range ordered(b.Mounts) {
		option("--mount=%s", m.option("readonly"))
	}
	return slices.Concat(args, b.Runtime.Options, b.Extra, []string{b.Image}, b.Command[1:])
}

// Published returns the services that get a port of the engine's choice. The others have the machine's own ports, or none.
func (b Box) Published() []Service {
	if !b.Runtime.IsEngine() || b.Network == "host" || b.Network == "none" {
		return nil
	}
	return b.Services
}

// HostPort reads what an engine's port command printed.
func HostPort(printed string) (port int64, ok bool) {
	line, _, _ := strings.Cut(printed, "\n")
	port, err := strconv.ParseInt(strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:]), 10, 32)
	return port, err == nil
}

// Qualified returns an image's name with its registry, which is Docker Hub unless it says otherwise. Podman assumes none.
func Qualified(name string) string {
	switch first, _, nested := strings.Cut(name, "/"); {
	case !nested:
		return "docker.io/library/" + name
	case !hasTransport(name) && (first == "localhost" || strings.ContainsAny(first, ".:")):
		return name
	}
	return "docker.io/" + name
}

// hasTransport reports whether Podman would read a name as that of a file, or a store, of the machine's.
func hasTransport(name string) bool {
	const transports = "atomic containers-storage dir docker docker-archive docker-daemon oci oci-archive ostree sif tarball"
	first, _, found := strings.Cut(name, ":")
	return found && slices.Contains(strings.Fields(transports), first)
}

// LocalNames returns the names under which an engine may have an image already.
func LocalNames(name string) []string {
	if hasTransport(name) {
		return []string{Qualified(name)}
	}
	return slices.Compact([]string{name, Qualified(name)})
}

// Inspect returns the arguments that make an engine print what [ParseImage] reads.
func Inspect(name string) []string {
	return []string{"image", "inspect", "--format={{json .ID}} {{json .Config}}", name}
}

// ParseImage returns an image's id, and its entry.
func ParseImage(printed string) (id string, entry Entry, err error) {
	values := json.NewDecoder(strings.NewReader(printed))
	if err = values.Decode(&id); err == nil {
		err = values.Decode(&entry)
	}
	if err != nil || !isReference(id) {
		return "", entry, fmt.Errorf("its description cannot be read, or is too long: %.100q", printed)
	}
	return id, entry, nil
}

// EmptyImage returns an archive that an engine can import, for a self-test that needs no registry. It has
// only a directory, whose name keeps its id apart from that of any other.
func EmptyImage(name string) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	_ = writer.WriteHeader(&tar.Header{Name: path.Base(name) + "/", Typeflag: tar.TypeDir, Mode: 0o755}) // a buffer takes anything
	_ = writer.Close()
	return archive.Bytes()
}
