package config

import (
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// isRoot is for LocalSystem alone. An administrator is still a user, with a file of their own.
func isRoot() bool {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	return err == nil && user.User.Sid.IsWellKnown(windows.WinLocalSystemSid)
}

func isAdministrator() bool { return windows.GetCurrentProcessToken().IsElevated() }

// findRoot returns the root file that the registry names, or "".
func findRoot() string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `Software\Condor`, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	path, _, _ := key.GetStringValue("CONDOR_CONFIG")
	return path
}
