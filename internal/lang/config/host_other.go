//go:build !linux

package config

import (
	"runtime"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	hostinfo "github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/kuntur-htc/kuntur/internal/version"
)

func memoryBytes() uint64 {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	return memory.Total
}

// countCores returns the number of physical cores, or 0 if it is unknown.
func countCores() int {
	count, _ := cpu.Counts(false)
	return count
}

func detectSystem() system {
	s := system{name: version.OpSys(), kernel: strings.ToUpper(runtime.GOOS[:1]) + runtime.GOOS[1:]}
	_, _, s.version, _ = hostinfo.PlatformInformation()
	s.kernelRelease, _ = hostinfo.KernelVersion()
	s.machine, _ = hostinfo.KernelArch()
	if runtime.GOOS == "windows" {
		s.name, s.version, s.kernel, s.machine = "Windows", s.kernelRelease, version.OpSys(), version.Arch()
	}
	s.longName = s.name + " " + s.version
	return s
}
