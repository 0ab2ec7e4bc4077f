package transfer

import (
	"fmt"
	"path"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// styleOf returns the rules of a plan's access point.
func styleOf(plan *wire.TransferPlan) paths.Style { return paths.StyleOf(plan.GetIwd()) }

// slashed returns a name of a job's ad as its plan has it, so that every machine splits it in the same way.
func slashed(style paths.Style, name string) string {
	switch {
	case style == paths.Unix || job.IsURL(name):
		return name
	case style.IsNull(name):
		return paths.Null
	}
	return style.Slashed(name)
}

// slashedList splits a list of names.
func slashedList(style paths.Style, list string) []string {
	names := splitList(list)
	for i, name := range names {
		names[i] = slashed(style, name)
	}
	return names
}

// listedOutputs returns the items that a worker may send. One on Windows reads a backslash as the job there does,
// whatever the access point.
func listedOutputs(plan *wire.TransferPlan) map[string]bool {
	listed := map[string]bool{}
	for _, item := range plan.Outputs {
		if listed[item] = true; strings.Contains(item, `\`) {
			listed[paths.Windows.Slashed(item)] = true
		}
	}
	return listed
}

// isClean reports whether a name that a sender chose leads down from a directory. A [namer] has the last word on Windows.
func isClean(name string) bool {
	return isLocal(name) && name != "." && path.Clean(name) == name && !strings.ContainsRune(name, 0)
}

// isLocal reports whether a clean path stays under the directory that it is named from.
func isLocal(name string) bool {
	return !path.IsAbs(name) && name != ".." && !strings.HasPrefix(name, "../")
}

// The remedies for a name that Windows cannot hold.
const (
	renameInput = `rename it, or keep the job off Windows with OpSys != "WINDOWS" in its requirements`
	remapOutput = "have the job use another name, or give it one with transfer_output_remaps"
	renameSaved = "have the job use another name"
)

// A namer refuses the names that a sink's system would take for something else: a path, a stream, a device or another file.
type namer struct {
	system paths.Style
	remedy string
	seen   paths.Spellings // nil if letter case is not compared
}

func newNamer(system paths.Style, remedy string) namer {
	if system == paths.Unix {
		return namer{}
	}
	return namer{system, remedy, paths.Spellings{}}
}

// admit checks a relative name, which will have some path.
func (n namer) admit(name, whole string) error {
	err := n.system.Check(name)
	if err == nil && n.seen != nil {
		err = n.seen.Add(whole)
	}
	if err != nil {
		return fmt.Errorf("%w; %s", err, n.remedy)
	}
	return nil
}

// admitPlan checks the names that a job's sandbox will need, other than those that it is sent.
func (n namer) admitPlan(plan *wire.TransferPlan) error {
	if n.system == paths.Unix {
		return nil
	}
	for _, file := range plan.Urls.GetDownloads() {
		if err := n.admit(file.Item, file.Item); err != nil {
			return err
		}
	}
	for _, item := range plan.Outputs {
		item = n.system.Slashed(item)
		if err := n.system.Check(strings.TrimPrefix(item, n.system.Volume(item))); err != nil {
			return fmt.Errorf("%w, so the job could not make that output; %s", err, n.remedy)
		}
	}
	return nil
}

// unmapped returns the end of an output's name that no rule replaces.
func unmapped(rules map[string]string, name string) string {
	for dir := name; dir != "." && dir != "/"; dir = path.Dir(dir) {
		if rules[dir] != "" {
			return strings.TrimPrefix(name[len(dir):], "/")
		}
	}
	return name
}
