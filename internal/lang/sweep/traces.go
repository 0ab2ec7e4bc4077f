package sweep

import (
	"path/filepath"
	"slices"
	"strings"
)

// IsPrinted reports whether a job's stream is in a file that "kuntur run" prints, and in time deletes.
func IsPrinted(path string) bool {
	dir := filepath.ToSlash(filepath.Dir(path))
	stem := strings.TrimRight(dir, "0123456789")
	return stem != dir && (strings.HasSuffix(stem, "/kuntur/run-") || strings.HasSuffix(stem, "/kuntur-run-"))
}

// AsTyped returns a job's command without the shell that makes the directories for its outputs.
func AsTyped(argv []string) []string {
	const before = 4 // the directories
	if len(argv) <= before {
		return argv
	}
	if dirs := strings.Count(argv[2], "${"); len(argv) > before+dirs && slices.Equal(argv[:before], makingDirs(dirs)) {
		return argv[before+dirs:]
	}
	return argv
}
