package queue

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/grid"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/schedd/policy"
)

// protectedNames are the attributes that only the schedd sets.
var protectedNames = []string{
	"ClusterId", "ProcId", "Owner", "User", "OsUser", "MyType", "TargetType", "GlobalJobId", "QDate",
	"JobStatus", "EnteredCurrentStatus", "JobRunCount", "RemoteHost", remotePool, chargeAttribute, "ServerTime",
	runKey, runResource, runID, runOutcome, grid.RunWorkDir,
	job.RoutedTo, job.RoutedFrom, copyWithdrawn, runLogged, eventDue,
}

func protected(name string) bool {
	return slices.ContainsFunc(protectedNames, func(p string) bool { return len(p) == len(name) && strings.EqualFold(p, name) })
}

func unprotected(name string) bool { return !protected(name) }

// Editable reports whether a user's edit, or a route's, may change an attribute.
func Editable(name string) bool { return !protected(name) && !strings.EqualFold(name, "JobUniverse") }

// An Admission turns the raw ads of one cluster into jobs. It needs no queue, so a large submit is
// checked beside the writer, not in it.
type Admission struct {
	Cluster *Cluster     // final once it has a job
	Warn    func(string) // hears of each submit requirement that only warns
	raw     *Cluster     // as it was before the site's transforms
	site    Site
	schedd  *classad.Ad
	now     time.Time
	status  job.Status // that the cluster's ad asks for
	jobs    int
	// Of a parallel cluster:
	nodes      int
	leadStatus job.Status
}

// Admit checks a cluster's ad, and gives it the protected attributes whatever it claimed for them.
func Admit(site Site, now time.Time, owner string, id int, raw job.Packed) (*Admission, error) {
	if err := raw.Check(); err != nil {
		return nil, err
	}
	status, err := initialStatus(raw, job.Idle)
	if err != nil {
		return nil, err
	}
	var set job.Changes
	set.Int("ClusterId", int64(id))
	set.Text("Owner", owner)
	set.Text("User", owner+"@"+site.UIDDomain)
	set.Int("QDate", now.Unix())
	set.Text("MyType", "Job")
	set.Text("TargetType", "Machine")
	cluster, err := RestoreCluster(site.dedicate(raw).Filter(unprotected)+set.Packed(), site.Name)
	if err != nil {
		return nil, err
	}
	return &Admission{Cluster: cluster, raw: cluster, Warn: func(string) {}, site: site, schedd: site.ad(nil), now: now, status: status}, nil
}

// Next checks the cluster's next job.
func (a *Admission) Next(raw job.Packed) (*Job, error) {
	if err := raw.Check(); err != nil {
		return nil, err
	}
	if len(raw)+a.Cluster.Size() > job.MaxAdBytes {
		return nil, fmt.Errorf("a job's ad is past the limit of %d MiB", job.MaxAdBytes>>20)
	}
	status, err := initialStatus(raw, a.status)
	if err != nil {
		return nil, err
	}
	j := RestoreJob(a.Cluster, a.jobs, status, a.now.Unix(), raw.Filter(unprotected))
	if a.site.Policy.Transforms() {
		if j, err = a.transform(j); err != nil {
			return nil, err
		}
	}
	if err := a.site.Policy.Vet(a.now, a.schedd, j, a.Warn); err != nil {
		return nil, err
	}
	if status == job.Held && !j.AwaitsInputs() {
		change := j.edit(a.now)
		change.countReason("NumHolds", job.HoldSubmitted)
		j = change.done()
	}
	if a.jobs == 0 || overrides(j.Own, "JobUniverse", "Cmd", "Iwd") {
		if err := runnable(j); err != nil {
			return nil, err
		}
	}
	if a.jobs == 0 || a.site.Shared && overrides(j.Own, "RunAsOwner", "LoadProfile", "Requirements") {
		if err := a.site.checkLogon(j); err != nil {
			return nil, err
		}
	}
	if j.findTraits()&policy.Local != 0 && job.Of(j).Int("JobUniverse") == grid.Universe {
		if _, lack := grid.Vet(j.at(a.now)); lack != nil {
			return nil, lack
		}
	}
	if err := a.checkPart(j); err != nil {
		return nil, err
	}
	a.jobs++
	return a.holdIfOversize(j), nil
}

// Seal notes how many jobs a cluster was submitted with. No reader may have seen the cluster yet.
func (c *Cluster) Seal(jobs int) {
	var total job.Changes
	total.Int("TotalSubmitProcs", int64(jobs))
	c.Lean, _ = c.Packed().With(&total).Lean() // it has been parsed before
}

// Announcement returns the job's first event.
func (a *Admission) Announcement(j *Job) Event {
	return Event{Event: j.event(a.now, a.site.submitted(j)), Job: j}
}

func (s Site) address() string {
	if s.Address == nil {
		return ""
	}
	return s.Address()
}

// submitted returns the first event of a job, or of a factory.
func (s Site) submitted(j *Job) eventlog.Body {
	has := job.Of(j)
	body := eventlog.Submit{Host: s.address(), Notes: has.Text("SubmitEventNotes"), UserNotes: has.Text("SubmitEventUserNotes")}
	if j.proc == job.AllProcs {
		return eventlog.ClusterSubmit(body)
	}
	return body
}

func initialStatus(raw job.Packed, otherwise job.Status) (job.Status, error) {
	switch text, ok := raw.Text("JobStatus"); {
	case !ok:
		return otherwise, nil
	case text == "1":
		return job.Idle, nil
	case text == "5":
		return job.Held, nil
	default:
		return 0, fmt.Errorf("a job starts idle (1) or held (5), not with JobStatus = %.20s", text)
	}
}

func overrides(own job.Packed, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { _, ok := own.Text(name); return ok })
}

// runnable reports why no startd could ever run a job.
func runnable(ad classad.Scope) error {
	_, fixed := ad.Lookup(classad.NameOf("JobUniverse")).Constant()
	switch has := job.Of(ad); {
	case !fixed:
		return errors.New("the attribute JobUniverse must be a number, and not an expression")
	case !slices.Contains([]int64{job.Vanilla, job.Java, job.Parallel, job.Scheduler, job.Local, grid.Universe}, has.Int("JobUniverse")):
		return fmt.Errorf("JobUniverse is %v, and only the vanilla (5), scheduler (7), grid (9), java (10), parallel (11) and local (12) universes are supported yet", has.Value("JobUniverse"))
	case has.Text("Cmd") == "" && !has.Bool("WantContainer", false) && !has.Bool("WantDocker", false): // an image may have an entry point
		return errors.New("the attribute Cmd must be a string that names the executable")
	case paths.Windows.Rooted(has.Text("Iwd")) && paths.StyleOf(has.Text("Iwd")) != paths.Local:
		return fmt.Errorf("the job's directory, %s, is not a path of %v, which this schedd runs on; submit with -spool", has.Text("Iwd"), paths.Local)
	case !filepath.IsAbs(has.Text("Iwd")):
		return errors.New("the attribute Iwd must be a string that holds an absolute path")
	}
	return nil
}

// checkLogon refuses a job of a shared pool for which Windows would have to log its owner on. That takes a stored password.
// A job that could also run on Unix is let in, and each Windows machine turns it away.
func (s Site) checkLogon(ad classad.Scope) error {
	const cause = " needs the owner's password on Windows, and a shared pool cannot store credentials yet; remove it, or use a personal pool, whose jobs are their owner's already"
	switch has := job.Of(ad); {
	case !s.Shared:
	case has.Bool("LoadProfile", false):
		return errors.New("load_profile" + cause)
	case has.Bool("RunAsOwner", false) && (job.NeedsWindows(ad.Lookup(classad.NameOf("Requirements"))) || runtime.GOOS == "windows" && !has.SeeksSlots()):
		return errors.New("run_as_owner" + cause)
	}
	return nil
}

// holdIfOversize holds a new job whose inputs are already past its ceiling.
func (a *Admission) holdIfOversize(j *Job) *Job {
	has := job.Of(j)
	most, bounded := a.site.Ceilings.InputMB(has)
	if !bounded || j.IsCompanion() || j.Status != job.Idle {
		return j
	}
	size := has.Int("TransferInputSizeMB")
	if !has.Bool("TransferExecutable", true) { // it is counted all the same
		size = min(size, (has.Int("DiskUsage")-has.Int("ExecutableSize")+1023)/1024)
	}
	if size <= most {
		return j
	}
	change := j.edit(a.now)
	change.hold(job.HoldInputTooLarge, 0, fmt.Sprintf("Its inputs come to %d MiB, which is past the limit of %d MiB; raise max_transfer_input_mb", size, most))
	return change.done()
}
