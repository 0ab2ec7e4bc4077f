package config

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/internal/job/cmdline"
)

// A WindowsVersion is what RtlGetVersion says.
type WindowsVersion struct {
	Major, Minor, Build                int64
	ServicePackMajor, ServicePackMinor int64
	ProductType                        int64 // 1 for a workstation, 2 for a domain controller, 3 for another server
}

// Windows returns this machine's version of it, or nil.
func (c *Config) Windows() *WindowsVersion { return c.host.system().windows }

// Attributes yields those that only a Windows machine's ad has.
func (v *WindowsVersion) Attributes(yield func(name string, number int64) bool) {
	_ = v != nil && yield("WindowsMajorVersion", v.Major) && yield("WindowsMinorVersion", v.Minor) && yield("WindowsBuildNumber", v.Build) &&
		yield("WindowsServicePackMajorVersion", v.ServicePackMajor) && yield("WindowsServicePackMinorVersion", v.ServicePackMinor) &&
		yield("WindowsProductType", v.ProductType)
}

// product returns the name that a version was sold under. All that Go runs on call themselves 10.0, and differ in their builds.
func (v *WindowsVersion) product() (edition, release string) {
	const workstation = 1
	switch {
	case v.Major != 10 || v.Minor != 0:
		return "", fmt.Sprintf("%d.%d", v.Major, v.Minor)
	case v.ProductType == workstation && v.Build >= 22000:
		return "", "11"
	case v.ProductType == workstation:
		return "", "10"
	case v.Build >= 26100:
		return "Server ", "2025"
	case v.Build >= 20348:
		return "Server ", "2022"
	case v.Build >= 17763:
		return "Server ", "2019"
	}
	return "Server ", "2016"
}

func (v *WindowsVersion) system(machine string) system {
	edition, release := v.product()
	s := system{
		name: "Windows" + release, shortName: "Win" + release, longName: "Windows " + edition + release, windows: v,
		version: fmt.Sprintf("%d.%d", v.Major, v.Minor), kernel: "WINDOWS", machine: machine,
	}
	s.kernelRelease = fmt.Sprintf("%s.%d", s.version, v.Build)
	if v.ServicePackMajor > 0 {
		s.longName += fmt.Sprintf(" SP%d", v.ServicePackMajor)
	}
	return s
}

// ScriptRules returns how scripts are run on Windows.
func (c *Config) ScriptRules() cmdline.Rules { return c.table.ScriptRules(c.Get) }
