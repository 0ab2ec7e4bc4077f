package cgroup

import (
	"path/filepath"
	"slices"
	"strings"
)

// unified stands for the v2 hierarchy, which /proc/self/cgroup lists with no controller.
const unified = ""

// locate returns the directory of a process's cgroup for each controller, given its cgroup and mountinfo in /proc.
func locate(cgroups, mountinfo string) map[string]string {
	dirs := map[string]string{}
	for line := range strings.Lines(cgroups) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		for controller := range strings.SplitSeq(fields[1], ",") {
			if dir := mounted(mountinfo, controller, fields[2]); dir != "" {
				dirs[controller] = dir
			}
		}
	}
	return dirs
}

// mounted returns where a cgroup can be seen, or "". A container often has only a part of the hierarchy.
func mounted(mountinfo, controller, path string) (dir string) {
	if slices.Contains(strings.Split(path, "/"), "..") { // it is outside this cgroup namespace
		return ""
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ") // see proc_pid_mountinfo(5)
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 {
			continue
		}
		fits := system[0] == "cgroup2" && controller == unified ||
			system[0] == "cgroup" && slices.Contains(strings.Split(system[2], ","), controller)
		if below, err := filepath.Rel(unescape(mount[3]), path); fits && err == nil && filepath.IsLocal(below) {
			dir = filepath.Join(unescape(mount[4]), below) // a later mount may hide an earlier one
		}
	}
	return dir
}
