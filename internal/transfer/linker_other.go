//go:build !linux

package transfer

import (
	"io/fs"
	"os"
)

// A linker links nothing here, so every output is copied.
type linker struct{}

func newLinker(string) *linker { return nil }

func (*linker) link(*os.File, string, fs.FileMode) bool { return false }
