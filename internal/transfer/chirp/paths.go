package chirp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A home is the job's directory on the access point. Names are checked here, so that a refusal can say why,
// and opened through the root, so that no race leads outside.
type home struct {
	*os.Root
	resolved string // its path, without links
}

func openHome(dir string) (home, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return home{}, err
	}
	root, err := os.OpenRoot(resolved)
	return home{root, resolved}, err
}

var (
	errOutside = errors.New("it is outside the job's initial directory")
	// Dotfiles hold keys, and programs that run in their owner's name.
	errHidden = errors.New("chirp reaches no name that begins with a dot")
)

// resolve returns the path from the root of the file that a job names, which need not exist.
// Links on the way are followed, and with follow set, so is one at the end.
func (h home) resolve(name string, follow bool) (string, error) {
	if name == "" {
		return "", syscall.ENOENT
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(h.resolved, name)
	}
	dir, base := filepath.Split(filepath.Clean(name))
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		// Whether a directory elsewhere exists is none of the job's business.
		if _, refusal := h.resolve(dir, true); refusal != nil {
			return "", refusal
		}
		return "", syscall.ENOENT
	}
	resolved = filepath.Join(resolved, base)
	if target, err := filepath.EvalSymlinks(resolved); err == nil && (follow || target == h.resolved) {
		resolved = target
	} else if _, unlinked := os.Readlink(resolved); follow && unlinked == nil {
		if _, refusal := h.within(resolved); refusal != nil {
			return "", refusal
		}
		return "", syscall.ENOENT // nothing is made through a link that leads nowhere
	}
	return h.within(resolved)
}

func (h home) within(resolved string) (string, error) {
	relative, err := filepath.Rel(h.resolved, resolved)
	switch {
	case err != nil || !filepath.IsLocal(relative):
		return "", errOutside
	case relative != "." && strings.Contains("/"+filepath.ToSlash(relative), "/."):
		return "", errHidden
	}
	return relative, nil
}

// removeTree removes a directory and all in it, unless any of that is hidden.
func (h home) removeTree(dir string) error {
	err := fs.WalkDir(h.FS(), filepath.ToSlash(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), ".") {
			return fmt.Errorf("it holds %s, and %w", path, errHidden)
		}
		return err
	})
	if err != nil {
		return err
	}
	return h.RemoveAll(dir)
}
