package config

import "golang.org/x/sys/windows/registry"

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
