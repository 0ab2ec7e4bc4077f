package transfer

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// Directions tell a receiver that is not a [Landing] where a job's outputs go, given their names in the sandbox.
type Directions struct {
	Dir   string            // for a name that has no rule
	Rules map[string]string // whole paths, for names and the directories above them
	Made  []string          // the directories that may have to be made for Dir to exist, the highest first
}

// DirectionsOf returns where a [Landing] would put the outputs that are not bound for URLs.
func DirectionsOf(plan *wire.TransferPlan) Directions {
	d := Directions{Dir: plan.Iwd, Rules: map[string]string{}}
	if plan.OutputBase != "" && !job.IsURL(plan.OutputBase) {
		d.Dir = styleOf(plan).Resolve(plan.Iwd, plan.OutputBase)
		for dir := path.Clean(styleOf(plan).Slashed(plan.OutputBase)); dir != "." && dir != "/" && !strings.HasSuffix(dir, ":"); dir = path.Dir(dir) {
			d.Made = slices.Insert(d.Made, 0, styleOf(plan).Resolve(plan.Iwd, dir))
		}
	}
	for name := range plan.Remaps {
		d.Rules[name] = target(plan, name, Entry{Item: name})
	}
	for name, file := range map[string]string{StdoutName: plan.Stdout, StderrName: plan.Stderr} {
		if file != "" {
			d.Rules[name] = StreamDestination(plan, file)
		}
	}
	maps.DeleteFunc(d.Rules, func(from, to string) bool { return job.IsURL(to) || from == to })
	return d
}

// HiddenByChoice reports whether an output would be, or be in, a hidden file at the top of the job's directory that the job's
// description does not name. A [Landing] lets none such replace what exists.
func HiddenByChoice(plan *wire.TransferPlan, entry Entry) bool {
	name := NameInSandbox(plan, entry)
	top, _, _ := strings.Cut(name, "/")
	if name == "." || !strings.HasPrefix(top, ".") || plan.Remaps[name] != "" || plan.Remaps[top] != "" {
		return false
	}
	if plan.Listed {
		return arrival(plan, entry.Item) == "."
	}
	for _, item := range plan.Inputs {
		if path.Clean(item) == name {
			return false
		}
	}
	return true
}
