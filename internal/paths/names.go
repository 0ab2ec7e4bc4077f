package paths

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unicode/utf16"
	"unicode/utf8"
)

// The limits of Windows, in UTF-16 units. That for a path leaves room for the directory that it is under.
const (
	longestName = 255
	longestPath = 32000
)

// Forbidden has the printing characters that no name on Windows may have, apart from the slash.
const Forbidden = `<>:"\|?*`

// CannotHold begins the text of each [Objection].
const CannotHold = "Windows cannot hold the name "

// An Objection says why Windows cannot hold a name.
type Objection struct{ Name, Cause string }

func (o Objection) Error() string {
	quoted := "%q"
	if utf8.ValidString(o.Name) && !strings.ContainsFunc(o.Name, isControl) {
		quoted = `"%s"` // or its backslashes would be doubled
	}
	return fmt.Sprintf(CannotHold+quoted+", %s", o.Name, o.Cause)
}

// Unwrap gives a hold its subcode.
func (Objection) Unwrap() error { return syscall.EINVAL }

func isControl(r rune) bool { return r < ' ' }

// Windows 11 allows most of these with an extension, but the same job must also run on earlier ones.
var device = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i)(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(?:COM|LPT)[1-9¹²³]) *(?:\.|$)`)
})

// Check returns an [Objection] if a system cannot hold a relative path, which has slashes between its parts.
func (s Style) Check(path string) error {
	if s == Unix {
		return nil
	}
	for part := range strings.SplitSeq(path, "/") {
		if cause := objection(part); cause != "" {
			return Objection{path, cause}
		}
	}
	if units(path) > longestPath {
		return Objection{path[:strings.IndexByte(path, '/')] + "/...", fmt.Sprintf("whose path is longer than %d characters", longestPath)}
	}
	return nil
}

func objection(name string) string {
	switch forbidden := strings.IndexAny(name, Forbidden); {
	case name == "" || name == "." || name == "..":
		return ""
	case !utf8.ValidString(name):
		return "which is not UTF-8 (if a submit file has the name, save that file as UTF-8)"
	case strings.ContainsFunc(name, isControl):
		return "which has a control character"
	case forbidden >= 0:
		return "which has the character " + name[forbidden:forbidden+1]
	case strings.HasSuffix(name, ".") || strings.HasSuffix(name, " "):
		return "since it drops a dot or a space from the end of a name"
	case units(name) > longestName:
		return fmt.Sprintf("which is longer than %d characters", longestName)
	}
	if found := device().FindStringSubmatch(name); found != nil {
		return "since " + strings.ToUpper(found[1]) + " is a device there"
	}
	return ""
}

func units(text string) (count int) {
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}

// Fold returns the same text for all the spellings of one name.
func (s Style) Fold(name string) string {
	if s == Windows {
		return strings.ToUpper(name)
	}
	return name
}

// Spellings finds paths that are different files to Unix and one file to Windows.
type Spellings map[string]string

// Add notes a path, and returns an [Objection] if an earlier one differs from it only by letter case.
func (s Spellings) Add(path string) error {
	folded := Windows.Fold(path)
	if earlier, ok := s[folded]; ok && earlier != path {
		return Objection{path, fmt.Sprintf(`which differs from "%s" only by letter case`, earlier)}
	}
	s[folded] = path
	return nil
}

// IsWindowsScript reports whether a file has the name of a script that only Windows runs.
func IsWindowsScript(name string) bool {
	return slices.Contains([]string{".bat", ".cmd", ".ps1", ".vbs"}, strings.ToLower(filepath.Ext(name)))
}
