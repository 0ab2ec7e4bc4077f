//go:build !linux

package scratch

func elsewhere(_ string, mkdir func() error) error { return mkdir() }
