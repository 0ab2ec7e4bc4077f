package submit

import (
	"path/filepath"
	"slices"
	"strings"
)

// isDAG reports whether a file that is no description defines a node: in its first statement or, if it is named like a DAG, in any.
func isDAG(file, text string) bool {
	named := strings.EqualFold(filepath.Ext(file), ".dag")
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		defines := len(words) >= 3 && !strings.ContainsAny(words[1], "=:") &&
			slices.Contains([]string{"JOB", "NODE", "SPLICE", "SUBDAG", "SUBMIT-DESCRIPTION"}, strings.ToUpper(words[0]))
		if defines || !named {
			return defines
		}
	}
	return false
}

// isScript reports whether a file names an interpreter other than this tool.
func isScript(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return strings.HasPrefix(first, "#!") && !strings.Contains(first, "submit") && !strings.Contains(first, "kuntur")
}
