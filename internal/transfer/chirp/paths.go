package chirp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
)

// A home is the job's directory on the access point. Names are checked here, so that a refusal can say why,
// and opened through the root, so that no race leads outside.
type home struct {
	*os.Root
	named    string // its path
	resolved string // the same, without links
}

func openHome(dir string) (home, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return home{}, err
	}
	root, err := os.OpenRoot(resolved)
	return home{root, dir, resolved}, err
}

var (
	errOutside = errors.New("it is outside the job's initial directory")
	// Dotfiles hold keys, and programs that run in their owner's name.
	errHidden    = errors.New("chirp reaches no name that begins with a dot")
	errConcealed = errors.New("chirp reaches no hidden file")
)

// resolve returns the path from the root of the file that a job names, which need not exist.
// Links on the way are followed, and with follow set, so is one at the end.
func (h home) resolve(name string, follow bool) (string, error) {
	if name == "" {
		return "", syscall.ENOENT
	}
	slashed := paths.Local.Slashed(name)
	if err := paths.Local.Check(strings.TrimPrefix(slashed, paths.Local.Volume(slashed))); err != nil {
		return "", err
	}
	// Merely to look at another machine's share would have Windows log on to it in the owner's name.
	if volume := volumeOf(name); volume != "" && volume != volumeOf(h.resolved) && volume != volumeOf(h.named) {
		return "", errOutside
	}
	name = paths.Within(h.resolved, name)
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

func volumeOf(name string) string {
	return strings.ToUpper(paths.Local.Volume(paths.Local.Slashed(name)))
}

func (h home) within(resolved string) (string, error) {
	relative, err := filepath.Rel(h.resolved, resolved)
	switch {
	case err != nil || !filepath.IsLocal(relative):
		return "", errOutside
	case relative != "." && strings.Contains("/"+filepath.ToSlash(relative), "/."):
		return "", errHidden
	}
	for name := relative; name != "."; name = filepath.Dir(name) {
		if osfile.Hidden(filepath.Join(h.resolved, name)) {
			return "", errConcealed
		}
	}
	return relative, nil
}

// removeTree removes a directory and all in it, unless any of that is hidden.
func (h home) removeTree(dir string) error {
	err := fs.WalkDir(h.FS(), filepath.ToSlash(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), ".") {
			return fmt.Errorf("it holds %s, and %w", path, errHidden)
		} else if err == nil && osfile.Hidden(filepath.Join(h.resolved, path)) {
			return fmt.Errorf("it holds %s, and %w", path, errConcealed)
		}
		return err
	})
	if err != nil {
		return err
	}
	return h.RemoveAll(dir)
}
