//go:build !linux

package scratch

// Elsewhere calls mkdir. Only Linux takes advice on where a directory should go.
func Elsewhere(_ string, mkdir func() error) error { return mkdir() }
