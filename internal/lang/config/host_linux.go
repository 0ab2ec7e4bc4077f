package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// These ask the kernel directly: gopsutil's cpu and host packages read /proc as the program starts.

func memoryBytes() uint64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // Totalram has 32 bits on some processors
}

// countCores returns the number of physical cores, or 0 if it is unknown.
func countCores() int {
	files, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list")
	cores := map[string]bool{}
	for _, file := range files {
		if threads, err := os.ReadFile(file); err == nil {
			cores[string(threads)] = true
		}
	}
	return len(cores)
}

func detectSystem() system {
	release, _ := os.ReadFile("/etc/os-release") // a bare container has none
	s := parseRelease(string(release))
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		s.kernel = unix.ByteSliceToString(name.Sysname[:])
		s.kernelRelease = unix.ByteSliceToString(name.Release[:])
		s.machine = unix.ByteSliceToString(name.Machine[:])
	}
	return s
}

func parseRelease(text string) system {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(value, `"'`)
	}
	name, _, _ := strings.Cut(cmp.Or(fields["NAME"], "LINUX"), " ")
	switch fields["ID"] {
	case "rhel":
		name = "RedHat"
	case "amzn":
		name = "AmazonLinux"
	case "scientific":
		name = "SL"
	}
	longName, _, _ := strings.Cut(cmp.Or(fields["PRETTY_NAME"], name), " (")
	return system{name: name, longName: longName, version: fields["VERSION_ID"]}
}
