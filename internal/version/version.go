// Package version names this build, and the platform it runs on, in HTCondor's terms.
package version

import (
	"fmt"
	"runtime"
	"strings"
)

const (
	// Kuntur is this program's own version.
	Kuntur = "0.1.0"
	// Dialect is the HTCondor release whose languages and tools Kuntur follows.
	// Clients and "if version" compare it, so it is the number that the tools report.
	Dialect = "25.7.2"

	date = "2026-12-25"
)

// Condor returns the value of the CondorVersion attribute.
func Condor() string {
	return fmt.Sprintf("$CondorVersion: %s %s BuildID: Kuntur-%s $", Dialect, date, Kuntur)
}

// Platform returns the value of the CondorPlatform attribute.
func Platform() string { return fmt.Sprintf("$CondorPlatform: %s-%s $", Arch(), OpSys()) }

// Arch returns the value of the Arch attribute.
func Arch() string {
	switch runtime.GOARCH {
	case "amd64":
		return "X86_64"
	case "386":
		return "INTEL"
	case "arm64":
		if runtime.GOOS == "linux" {
			return "aarch64"
		}
	}
	return runtime.GOARCH
}

// OpSys returns the value of the OpSys attribute.
func OpSys() string {
	if runtime.GOOS == "darwin" {
		return "macOS"
	}
	return strings.ToUpper(runtime.GOOS)
}

// ExeSuffix returns what the name of a program ends in.
func ExeSuffix() string {
	if runtime.GOOS == "windows" {
		return ".exe"
	}
	return ""
}
