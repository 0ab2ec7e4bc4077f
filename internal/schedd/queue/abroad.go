package queue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/match"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Host is another pool that has invited this schedd.
type Host struct {
	ID      string   // as in [wire.ForeignKey]
	Names   []string // that it goes by, the usual one first
	Domain  string   // of this schedd's users there
	Open    bool     // jobs may start there
	Revoked bool     // it has revoked this schedd
}

// Called reports whether the pool goes by a name.
func (h Host) Called(name string) bool {
	return slices.ContainsFunc(h.Names, func(own string) bool { return strings.EqualFold(own, name) })
}

// Bar returns what about a job keeps it from the pool, or "".
func (h Host) Bar(ad classad.Scope) string {
	has := job.Of(ad)
	mode, chosen := strings.ToUpper(has.Text("ShouldTransferFiles")), strings.Fields(strings.ReplaceAll(has.Text("FlockTo"), ",", " "))
	switch {
	case has.Int("JobUniverse") == job.Parallel:
		return "it is a parallel job"
	case has.Value("WantFlocking").String() == "false":
		return "its WantFlocking is false"
	case !has.Bool("WantFlocking", !isSet(ad, "WantFlocking")):
		return "its WantFlocking is not true"
	case mode != "YES" && mode != "IF_NEEDED":
		return "it has should_transfer_files = NO, and no other pool sees its files"
	case match.HasLimits(ad):
		return "it has concurrency limits, which only this pool counts"
	case isSet(ad, "FlockTo") && len(chosen) == 0:
		return `its FlockTo is not a string of names, such as "a, b"`
	case len(chosen) > 0 && !slices.ContainsFunc(chosen, h.Called):
		return "its FlockTo does not name that pool"
	}
	return ""
}

// isSet reports whether a job has an attribute as anything but the word undefined. A name without its quotes has that value too.
func isSet(ad classad.Scope, name string) bool {
	expr := ad.Lookup(classad.NameOf(name))
	value, constant := expr.Constant()
	return expr != nil && (!constant || !value.IsUndefined())
}

// alias returns what the pool calls a user or a submitter.
func (h Host) alias(name string) string {
	name, _ = account.Split(name)
	return name + "@" + h.Domain
}

// papers returns how a user's job differs in the pool. Its file system domain is one that no machine has.
func (h Host) papers(user string) *job.Changes {
	var changes job.Changes
	changes.Text("User", h.alias(user))
	changes.Text("FileSystemDomain", h.Domain+" (flocked)")
	return &changes
}

func isMatchExpr(name string) bool { return strings.HasPrefix(name, match.ExprPrefix) }

// Translate returns a user's job as the pool matches it. Two pools may use one name for different domains,
// so a job that asks about those never takes a machine there for one of its own.
func (h Host) Translate(ad job.Packed, user, uidDomain string) job.Packed {
	const usual = "TARGET.FileSystemDomain == MY.FileSystemDomain"
	changes := h.papers(user)
	requirements, _ := ad.Text("Requirements")
	for _, domain := range [][2]string{{"UidDomain", uidDomain}, {"FileSystemDomain", job.Of(ad).Text("FileSystemDomain")}} {
		for _, text := range ad.All() {
			if strings.Contains(strings.ToLower(strings.ReplaceAll(text, usual, "")), strings.ToLower(domain[0])) {
				requirements = "(" + cmp.Or(requirements, "false") + ") && (TARGET." + domain[0] + " != " + classad.String(domain[1]).String() + ")"
				break
			}
		}
	}
	changes.Raw("Requirements", cmp.Or(requirements, "false"))
	return ad.Filter(func(name string) bool { return !isMatchExpr(name) }).With(changes)
}

// ownFor returns how a job differs from its cluster, for the startd that runs it.
func (q *Queue) ownFor(w *worker, j *Job) string {
	own := j.Differences()
	if h := q.flock.host(w.host); h != nil {
		own = own.With(h.papers(j.Cluster.user))
	}
	return string(own)
}

const remotePool = "RemotePool"

// enterPool notes where a job starts, if that is in another pool.
func (q *Queue) enterPool(e *edit, w *worker) {
	if h := q.flock.host(w.host); h != nil {
		e.Text(remotePool, h.Names[0])
	}
}

// leavePool leaves LastRemotePool set only after a run in another pool.
func (q *Queue) leavePool(e *edit, w *worker) {
	if w.host != "" {
		e.retire(remotePool)
	} else if q.Flocks() {
		e.Delete("Last" + remotePool)
	}
}

// whyGone returns why a startd no longer has a run.
func (q *Queue) whyGone(w *worker) string {
	if h := q.flock.host(w.host); h != nil && h.Revoked {
		return "The pool " + h.Names[0] + " revoked this schedd, and killed the job"
	}
	return "The execute machine restarted, and no longer has the job"
}

func hostOf(startd string) string {
	host, _ := wire.SplitKey(startd)
	return host
}
