//go:build unix

package osfile

import (
	"os"
	"testing"
)

func link(t *testing.T, target, name string) { must(t, os.Symlink(target, name)) }

func shut(t *testing.T, dir string) { must(t, os.Chmod(dir, 0)) }
