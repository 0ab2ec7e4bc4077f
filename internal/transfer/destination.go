package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A place is where an output goes.
type place struct {
	path string
	// chosen is set if the last part of the path is the sender's choice, and not the description's.
	chosen bool
}

// errDeclined marks an output that is passed over without failing the job.
var errDeclined = errors.New("declined")

// destination returns where the job's description puts an entry.
func (l *Landing) destination(entry Entry) (place, error) {
	plan, plain := l.plan, entry.Below == "" && !entry.Mode.IsDir()
	var name string
	var chosen bool
	switch {
	case plain && slices.Contains(streams(plan), entry.Item):
		if name = plan.Stdout; entry.Item == StderrName {
			name = plan.Stderr
		}
	case plan.Listed && l.listed[entry.Item] && !isStream(entry.Item) && (entry.Below == "" || isClean(entry.Below)):
		name, chosen = path.Join(arrival(plan, entry.Item), entry.Below), entry.Below != ""
		// Each directory on the way must have been sent, and so examined, before what is in it.
		if chosen && plan.Remaps[name] == "" && !l.entered[within{entry.Item, path.Dir(entry.Below)}] {
			return place{}, errDeclined
		}
	case plain && !plan.Listed && isClean(entry.Item) && path.Base(entry.Item) == entry.Item && !isSystemFile(plan, entry.Item):
		name, chosen = entry.Item, !l.inputs[entry.Item]
	default:
		return place{}, fmt.Errorf("%q is not among the job's outputs: %w", path.Join(entry.Item, entry.Below), syscall.EPERM)
	}
	to := place{target(plan, name, entry), chosen && plan.Remaps[name] == ""}
	if job.IsURL(to.path) && entry.Mode.IsDir() {
		return place{}, errDeclined // it comes for the sake of something in it that has a remap of its own
	}
	if job.IsURL(to.path) {
		return place{}, fmt.Errorf("%q is bound for a URL, and not for this machine: %w", path.Join(entry.Item, entry.Below), syscall.EPERM)
	}
	if !isStream(entry.Item) && !l.names.system.IsNull(to.path) {
		// Where a rule gives the whole name, the one to check is what it gives.
		if err := l.names.admit(cmp.Or(unmapped(plan.Remaps, name), path.Base(l.names.system.Slashed(to.path))), to.path); err != nil {
			return place{}, err
		}
	}
	return to, l.vet(to, entry)
}

// vet keeps a name that the sender chose from reaching what could act in the user's name: an existing
// hidden file, anything in an existing hidden directory, or whatever lies beyond a link.
func (l *Landing) vet(to place, entry Entry) error {
	if !to.chosen {
		return nil
	}
	info, err := os.Lstat(to.path)
	if _, unmarked := os.Lstat(l.ownName(to.path, "")); err == nil && info.IsDir() && unmarked == nil {
		return nil // this job's own, from a try that broke off
	}
	if err == nil && (strings.HasPrefix(filepath.Base(to.path), ".") || osfile.Hidden(to.path) || entry.Mode.IsDir() && !info.IsDir() && info.Mode()&linkTypes != 0) {
		if len(l.Declined) < maxLeftBehind {
			l.Declined = append(l.Declined, path.Join(entry.Item, entry.Below))
		}
		return errDeclined
	}
	return nil
}

// target returns the path or the URL for an output that would otherwise arrive under a name.
func target(plan *wire.TransferPlan, name string, entry Entry) string {
	if job.IsURL(name) { // a standard stream's
		return name
	}
	for ruled := name; plan.Urls != nil && ruled != path.Dir(ruled); ruled = path.Dir(ruled) {
		if plan.Remaps[ruled] == "" {
			continue
		}
		switch to := remap(plan.Remaps, ruled, true); {
		case !job.IsURL(to):
		case ruled != name:
			return under(to, name[len(ruled)+1:])
		case strings.HasSuffix(to, "/") && !entry.Mode.IsDir():
			return under(to, path.Base(name))
		default:
			return to
		}
		break
	}
	style := styleOf(plan)
	switch name = remap(plan.Remaps, name, entry.Mode.IsDir()); {
	case plan.OutputBase == "" || isStream(entry.Item) || style.Rooted(name):
		return style.Resolve(plan.Iwd, name)
	case job.IsURL(plan.OutputBase):
		return under(plan.OutputBase, name)
	}
	return style.Resolve(style.Resolve(plan.Iwd, plan.OutputBase), name)
}

// StreamDestination returns the path or URL at which a standard stream arrives, given its name in the job's ad.
func StreamDestination(plan *wire.TransferPlan, name string) string {
	return target(plan, name, Entry{Item: StdoutName})
}

// maxRemaps bounds rules that lead to each other.
const maxRemaps = 20

// remap applies the rule for a name, then any for its result, and so on. Failing that, it applies the rule
// for the nearest directory above it.
func remap(rules map[string]string, name string, isDir bool) string {
	if rules[name] == "" {
		for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if rules[dir] != "" {
				return remap(rules, dir, true) + strings.TrimPrefix(name, dir)
			}
		}
		return name
	}
	to := name
	for step := 0; step < maxRemaps && rules[to] != ""; step++ {
		to = rules[to]
	}
	if !isDir && strings.HasSuffix(to, "/") {
		return to + path.Base(name)
	}
	return to
}
