package container

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Bubblewrap returns the arguments with which bwrap runs a box, given its image.
//
// Nothing can be mounted where a read-only image has no place for it, and overlays need a newer bwrap than most machines have.
// So the root is a tmpfs, and so is each directory that lacks such a place; what the image has in them is mounted piece by piece.
func (b Box) Bubblewrap(image fs.FS) ([]string, error) {
	args := []string{"--unshare-pid", "--as-pid-1", "--unshare-ipc", "--cap-drop", "ALL", "--chdir", "/"}
	if b.Network == "none" {
		args = append(args, "--unshare-net")
	}
	mounts := slices.Concat([]Mount{{Source: "/proc", Target: "/proc"}, {Source: "/dev", Target: "/dev"}, {Source: "/sys", Target: "/sys", ReadOnly: true}}, b.Mounts)
	for i := range mounts {
		mounts[i].Target = resolve(image, mounts[i].Target)
	}
	mounts = ordered(mounts)
	tree, err := b.layOut(image, "/", mounts)
	if err != nil {
		return nil, err
	}
	args = append(args, tree...)
	for _, m := range mounts {
		switch {
		case m.Target == "/proc":
			args = append(args, "--proc", m.Target)
		case m.Target == "/dev" && len(b.GPUs) == 0:
			args = append(args, "--dev", m.Target)
		case within(m.Source, "/dev"):
			args = append(args, "--dev-bind", m.Source, m.Target)
		case m.ReadOnly:
			args = append(args, "--ro-bind", m.Source, m.Target)
		default:
			args = append(args, "--bind", m.Source, m.Target)
		}
	}
	args = append(args, "--remount-ro", "/", "--")
	// An image that was made for Apptainer sets its variables in scripts.
	if scripts, _ := fs.Glob(image, ".singularity.d/env/*.sh"); scripts != nil && has(image, resolve(image, "/bin/sh")) {
		args = append(args, "/bin/sh", "-c", `for script in /.singularity.d/env/*.sh; do . "$script"; done; exec "$@"`, "sh")
	}
	return append(args, b.Command...), nil
}

// layOut returns the arguments that fill a directory of the tmpfs from the image.
func (b Box) layOut(image fs.FS, dir string, mounts []Mount) (args []string, _ error) {
	entries, err := fs.ReadDir(image, path.Clean("."+dir))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		covered := slices.ContainsFunc(mounts, func(m Mount) bool { return m.Target == name })
		lacksPlace := slices.ContainsFunc(mounts, func(m Mount) bool {
			return within(m.Target, name) && !has(image, m.Target) &&
				!slices.ContainsFunc(mounts, func(above Mount) bool { return above != m && within(m.Target, above.Target) })
		})
		var more []string
		switch {
		case covered || name == own || lacksPlace && !entry.IsDir():
		case lacksPlace:
			args = append(args, "--dir", name)
			more, err = b.layOut(image, name, mounts)
		case entry.Type()&fs.ModeSymlink != 0:
			more = []string{"--symlink", "", name}
			more[1], err = fs.ReadLink(image, name[1:])
		default:
			more = []string{"--ro-bind", path.Join(b.Image, name), name}
		}
		if args = append(args, more...); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func has(image fs.FS, name string) bool {
	_, err := fs.Lstat(image, name[1:])
	return err == nil
}

// resolve follows the image's links in a path as they would be followed inside it.
func resolve(image fs.FS, name string) string {
	const mostLinks = 40
	done, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		target, err := fs.ReadLink(image, path.Clean("."+next))
		if err != nil || links == mostLinks || within(next, own) {
			done = next
			continue
		}
		if links, rest = links+1, slices.Concat(strings.Split(target, "/"), rest); path.IsAbs(target) {
			done = "/"
		}
	}
	return done
}
