package delegate

import (
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func rewrite(request *wire.Rewrite) error {
	// In a directory of its own, the draft cannot be taken for an output.
	dir, err := os.MkdirTemp(filepath.Dir(request.Path), ".draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "file")
	if err := os.WriteFile(draft, request.Content, 0o644); err != nil {
		return err
	}
	return osfile.Rename(draft, request.Path)
}
