package queue

import "github.com/kuntur-htc/kuntur/internal/job"

// A Register has the jobs as of the last commit, so that whoever asks about a few need not wait for the next.
type Register struct {
	pages   map[job.ID]*page // by the id of the first
	byOwner map[string]*job.Counts
	all     job.Counts
}

const pageJobs = 256

// A page is some jobs of a cluster, by proc. Those that are not in the queue are nil.
type page struct {
	jobs    []*Job
	present int
	owners  *job.Counts
}

func pageOf(id job.ID) (first job.ID, at int) {
	at = id.Proc % pageJobs
	return job.ID{Cluster: id.Cluster, Proc: id.Proc - at}, at
}

// NewRegister returns one that has no jobs.
func NewRegister() *Register {
	return &Register{pages: map[job.ID]*page{}, byOwner: map[string]*job.Counts{}}
}

// Put takes a job that has entered the queue, or changed, and returns how it was before, or nil.
func (r *Register) Put(j *Job) *Job { return r.replace(j, j) }

// Drop takes one that has left it, and returns the same.
func (r *Register) Drop(j *Job) *Job { return r.replace(j, nil) }

func (r *Register) replace(old, j *Job) (before *Job) {
	first, at := pageOf(old.ID())
	p := r.pages[first]
	if owner := old.Cluster.Owner; p == nil {
		if r.byOwner[owner] == nil {
			r.byOwner[owner] = new(job.Counts)
		}
		p = &page{owners: r.byOwner[owner]}
		r.pages[first] = p
	}
	p.jobs = append(p.jobs, make([]*Job, max(at+1-len(p.jobs), 0))...)
	before = p.jobs[at]
	r.count(p, before, -1)
	r.count(p, j, 1)
	if p.jobs[at] = j; p.present == 0 {
		delete(r.pages, first)
	}
	return before
}

func (r *Register) count(p *page, j *Job, more int) {
	if j != nil {
		p.present += more
		p.owners[j.Status] += more
		r.all[j.Status] += more
	}
}

// A Reading is what [Queue.Snapshot] and [Queue.Totals] gave at one commit.
type Reading struct {
	Jobs      []*Job
	Mine, All job.Counts
}

// Read reports false unless the selection names only single jobs, and none whose cluster materializes late.
func (r *Register) Read(s Selection, owner string) (reading Reading, ok bool) {
	if !s.ByID() || len(s.IDs) > commandJobs {
		return Reading{}, false
	}
	for _, id := range s.IDs {
		if id.Proc < 0 {
			return Reading{}, false
		}
		first, at := pageOf(id)
		if p := r.pages[first]; p != nil && at < len(p.jobs) && p.jobs[at] != nil {
			if reading.Jobs = append(reading.Jobs, p.jobs[at]); p.jobs[at].Cluster.IsFactory() {
				return Reading{}, false
			}
		}
	}
	reading.Mine, reading.All = r.Totals(owner)
	return reading, true
}

// Totals counts one owner's jobs, and everyone's.
func (r *Register) Totals(owner string) (mine, all job.Counts) {
	if r.byOwner[owner] != nil {
		mine = *r.byOwner[owner]
	}
	return mine, r.all
}
