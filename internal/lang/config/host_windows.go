package config

import (
	"golang.org/x/sys/windows"

	"github.com/kuntur-htc/kuntur/internal/version"
)

// detectSystem avoids GetVersionEx, which tells a program without a manifest that it is on Windows 8.
func detectSystem() system {
	found := windows.RtlGetVersion()
	v := WindowsVersion{
		Major: int64(found.MajorVersion), Minor: int64(found.MinorVersion), Build: int64(found.BuildNumber),
		ServicePackMajor: int64(found.ServicePackMajor), ServicePackMinor: int64(found.ServicePackMinor), ProductType: int64(found.ProductType),
	}
	return v.system(version.Arch())
}
