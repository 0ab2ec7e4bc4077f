package submit

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/paths"
)

// A fileKind is what "queue matching" keeps.
type fileKind int

const (
	anyFile fileKind = iota
	onlyFiles
	onlyDirs
)

// matching lists each pattern's matches in sorted order, none twice. Directories end in a slash.
func (h *Host) matching(patterns []string, kind fileKind) []string {
	var items []string
	seen, style := map[string]bool{}, paths.StyleOf(h.Dir)
	for _, pattern := range patterns {
		matches := h.glob(style.Slashed(bare(h.Dir, pattern)))
		slices.Sort(matches)
		for _, match := range matches {
			isDir := strings.HasSuffix(match, "/")
			if !seen[match] && (kind == anyFile || isDir == (kind == onlyDirs)) {
				seen[match] = true
				if last := len(match) - 1; style == paths.Windows && strings.Contains(pattern, `\`) {
					match = strings.ReplaceAll(match[:last], "/", `\`) + match[last:] // many a program there takes a slash for an option
				}
				items = append(items, match)
			}
		}
	}
	return items
}

// glob expands a pattern as a shell does. Unlike filepath.Glob, it passes over hidden
// files, knows [!x], and keeps the directories as they were spelt.
func (h *Host) glob(pattern string) []string {
	dirs := []string{""}
	if volume := paths.StyleOf(h.Dir).Volume(pattern); volume != "" && volume != pattern {
		dirs[0], pattern = volume+"/", pattern[len(volume)+1:] // a server is no directory
	}
	for {
		part, rest, more := strings.Cut(pattern, "/")
		var found []string
		for _, dir := range dirs {
			found = h.appendMatches(found, dir, part)
		}
		if !more {
			return found
		}
		dirs = slices.DeleteFunc(found, func(name string) bool { return !strings.HasSuffix(name, "/") })
		if pattern = rest; pattern == "" {
			return dirs
		}
	}
}

func (h *Host) appendMatches(found []string, dir, pattern string) []string {
	if !strings.ContainsAny(pattern, `*?[\`) {
		if pattern == "" {
			return append(found, dir+"/")
		}
		return h.appendFile(found, dir+pattern)
	}
	style := paths.StyleOf(h.Dir)
	pattern = style.Fold(strings.ReplaceAll(pattern, "[!", "[^"))
	entries, _ := h.Files.ReadDir(resolve(h.Dir, dir)) // as in a shell, an unreadable directory has no matches
	for _, entry := range entries {
		name := entry.Name()
		switch ok, _ := path.Match(pattern, style.Fold(name)); {
		case !ok || name[0] == '.' && pattern[0] != '.':
		case entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0:
			found = h.appendFile(found, dir+name)
		case entry.IsDir():
			found = append(found, dir+name+"/")
		default:
			found = append(found, dir+name)
		}
	}
	return found
}

func (h *Host) appendFile(found []string, name string) []string {
	info, err := h.Files.Stat(resolve(h.Dir, name))
	if err != nil {
		return found
	}
	if info.IsDir() {
		name += "/"
	}
	return append(found, name)
}
