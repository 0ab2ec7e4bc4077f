//go:build !windows

package config

import (
	"errors"
	"io/fs"
	"os"
)

func isRoot() bool { return os.Geteuid() == 0 }

func isAdministrator() bool { return isRoot() }

// findRoot returns the root file in the first standard place that has one, or "".
func findRoot() string {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	for _, path := range []string{"/etc/condor/condor_config", "/usr/local/etc/condor_config"} {
		// One that may be there but cannot be seen must fail aloud, or its users would each get a personal pool.
		if _, err := os.Stat(path); err == nil || errors.Is(err, fs.ErrPermission) {
			return path
		}
	}
	if home := condorHome(); home != "" && exists(home+"/condor_config") {
		return home + "/condor_config"
	}
	return ""
}
