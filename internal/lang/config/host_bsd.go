//go:build !linux && !windows

package config

import (
	"runtime"
	"strings"

	hostinfo "github.com/shirou/gopsutil/v4/host"

	"github.com/kuntur-htc/kuntur/internal/version"
)

func detectSystem() system {
	s := system{name: version.OpSys(), kernel: strings.ToUpper(runtime.GOOS[:1]) + runtime.GOOS[1:]}
	_, _, s.version, _ = hostinfo.PlatformInformation()
	s.kernelRelease, _ = hostinfo.KernelVersion()
	s.machine, _ = hostinfo.KernelArch()
	s.longName = s.name + " " + s.version
	return s
}
