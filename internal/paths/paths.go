// Package paths reads paths by the rules of Unix or of Windows, whichever this machine runs. A job's ad has the
// paths of its access point, and a worker of the other kind must read them in the same way. It touches no file.
package paths

import (
	"path/filepath"
	"runtime"
	"strings"
)

// A Style is one system's way of writing paths.
type Style bool

// The styles.
const (
	Unix    Style = false
	Windows Style = true
	Local         = Style(runtime.GOOS == "windows")
)

// Null is the null device as a job's ad has it, in either style.
const Null = "/dev/null"

// StyleOf returns the style of an absolute path.
func StyleOf(absolute string) Style {
	return Style(Drive(absolute) != "" || strings.HasPrefix(absolute, `\`))
}

func (s Style) String() string {
	if s == Windows {
		return "Windows"
	}
	return "Unix"
}

// Drive returns the letter and the colon that a Windows path starts with, or "".
func Drive(path string) string {
	if len(path) >= 2 && path[1] == ':' && 'a' <= path[0]|0x20 && path[0]|0x20 <= 'z' {
		return path[:2]
	}
	return ""
}

// IsNull reports whether a name stands for the null device.
func (s Style) IsNull(name string) bool {
	return name == Null || s == Windows && (strings.EqualFold(name, "NUL") || strings.EqualFold(name, "NUL:"))
}

// Slashed returns a path with slashes between its parts. A drive is always followed by one: Windows would read "U:" as
// the directory that a process last used there, and a daemon has none.
func (s Style) Slashed(path string) string {
	if s == Unix {
		return path
	}
	path = strings.ReplaceAll(path, `\`, "/")
	if share, ok := strings.CutPrefix(path, "//?/UNC/"); ok {
		return "//" + share
	}
	if rest, ok := strings.CutPrefix(path, "//?/"); ok && Drive(rest) != "" {
		path = rest
	}
	if drive := Drive(path); drive != "" && !strings.HasPrefix(path[2:], "/") {
		return drive + "/" + path[2:]
	}
	return path
}

// Rooted reports whether a path starts from a root, and not from the directory that it is named from.
func (s Style) Rooted(path string) bool {
	return strings.HasPrefix(path, "/") || s == Windows && StyleOf(path) == Windows
}

// Volume returns the drive or the share that a slashed path starts with, or "".
func (s Style) Volume(path string) string {
	if s == Unix {
		return ""
	}
	if !strings.HasPrefix(path, "//") {
		return Drive(path)
	}
	const serverAndShare = 4 // with the two empty parts before them
	parts := strings.SplitN(path, "/", serverAndShare+1)
	return strings.Join(parts[:min(len(parts), serverAndShare)], "/")
}

// Resolve returns the path of a file that is named from a directory. It does not clean it: past a symbolic link, ".."
// cannot be cancelled.
func (s Style) Resolve(dir, name string) string {
	switch {
	case s == Unix && s.Rooted(name):
		return name
	case s == Unix:
		return strings.TrimSuffix(dir, "/") + "/" + name
	case s.IsNull(name):
		return "NUL"
	}
	switch dir, name = s.Slashed(dir), s.Slashed(name); {
	case s.Volume(name) != "" || dir == "":
	case s.Rooted(name):
		name = s.Volume(dir) + name
	default:
		name = strings.TrimSuffix(dir, "/") + "/" + name
	}
	return strings.ReplaceAll(name, "/", `\`)
}

// Within is [Style.Resolve] for this machine, with a relative name cleaned. A directory of "" is the current one.
func Within(dir, name string) string {
	switch {
	case dir != "" && !Local.Rooted(name) && !Local.IsNull(name):
		return filepath.Join(dir, name)
	case Local == Windows:
		return Local.Resolve(dir, name)
	}
	return name
}
