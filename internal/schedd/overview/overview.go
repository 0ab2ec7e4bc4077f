// Package overview keeps count of a queue as it changes, so that looking at it costs the same however many jobs it has.
// It touches no disk, clock or network, and stores nothing.
//
//	overview.go  what a commit does to the counts
//	batch.go     one batch, and the time that it has left
//	list.go      finding batches
//	recall.go    what the history says of the time before the schedd started
//	samples.go   the queue over time
package overview

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// mostFinished is how many batches stay listed after their last job has left.
const mostFinished = 1000

// An Overview is told of every change to a job or a factory, and then of the end of the commit. One goroutine at a time uses it.
type Overview struct {
	clusters map[int]*cluster // in the queue
	last     *cluster         // most changes are to the same one as the change before
	touched  []*cluster       // that may have emptied in this commit
	named    map[label]*batch // of those that have not finished
	batches  []*batch         // by id; may still hold some that are no longer listed
	finished []*batch         // in that order
	census   map[kind]int
	listed   int

	gaps map[int]*batch // by the clusters that had lost jobs before the start, until those are recalled

	now    tally // of the jobs in the queue, and of those that have ended since the last commit
	series series
}

type label struct{ owner, name string }

type kind struct {
	owner    string
	finished bool
}

type cluster struct {
	id      int
	batch   *batch
	dagman  bool
	present int // jobs in the queue
	size    int // as submitted
	factory tally
}

// A tally counts jobs by how they stand.
type tally [standings]int

type standing int

const (
	idle standing = iota
	running
	held
	done
	failed
	removed
	standings
)

func standingOf(j *queue.Job) standing {
	switch {
	case j.Status == job.Idle:
		return idle
	case j.Status == job.Held:
		return held
	case !j.Status.Ended():
		return running
	case j.Status == job.Removed && !job.Of(j).HadCompleted():
		return removed
	case job.Of(j).ExitedBadly():
		return failed
	}
	return done
}

// New returns the overview of a queue that has just been loaded.
func New(now time.Time, jobs []*queue.Job, factories []queue.Factory) *Overview {
	o := &Overview{clusters: map[int]*cluster{}, named: map[label]*batch{}, census: map[kind]int{}, gaps: map[int]*batch{}, series: newSeries(now)}
	for _, j := range jobs {
		o.Put(now, nil, j)
	}
	for _, f := range factories {
		o.Factory(f)
	}
	for id, c := range o.clusters {
		if c.batch.dagman == nil && c.size > c.present+c.factory[idle]+c.factory[held]+c.factory[removed] {
			o.gaps[id] = c.batch
		}
		c.batch.pace = pace{}
	}
	o.now[done], o.now[failed], o.now[removed] = 0, 0, 0
	o.Committed(now)
	return o
}

// Put takes a job's new state. The old one is nil if the job is new to the queue.
func (o *Overview) Put(now time.Time, old, j *queue.Job) {
	c, is := o.clusterOf(j), standingOf(j)
	b := c.batch
	if old == nil {
		c.present++
		o.count(c, is, 1)
	} else if was := standingOf(old); was != is {
		o.count(c, was, -1)
		o.count(c, is, 1)
	} else if !c.dagman {
		return
	}
	if c.dagman && c.id == b.id {
		b.dagman = nodesOf(j)
	}
	if is != idle && is != held {
		b.pace.note(now, b.ended())
	}
}

// Drop takes the last state of a job that has left the queue.
func (o *Overview) Drop(now time.Time, old, j *queue.Job) {
	o.Put(now, old, j)
	c := o.clusterOf(j)
	c.batch.left, c.batch.lastToLeave = c.batch.left+1, j.ID()
	if c.present--; c.present == 0 {
		o.touched = append(o.touched, c)
	}
}

func (o *Overview) count(c *cluster, s standing, by int) {
	if s < done || by > 0 && !c.batch.unlisted {
		o.now[s] += by
	}
	if !c.dagman || s == held {
		c.batch.jobs[s] += by
	}
}

// Factory takes the state of a cluster whose jobs enter a few at a time.
func (o *Overview) Factory(f queue.Factory) {
	c := o.clusters[f.Cluster.ID]
	if c == nil {
		c = o.clusterOf(f.Job())
	}
	latent := tally{idle: f.Total - f.Next, removed: max(c.size-f.Total, 0)}
	if f.Paused {
		latent[idle], latent[held] = 0, latent[idle]
	}
	for s := range latent {
		c.batch.jobs[s] += latent[s] - c.factory[s]
	}
	c.factory, o.touched = latent, append(o.touched, c)
}

// Committed ends a commit.
func (o *Overview) Committed(now time.Time) {
	for _, c := range o.touched {
		if c.present+c.factory[idle]+c.factory[held] > 0 || o.clusters[c.id] == nil {
			continue
		}
		delete(o.clusters, c.id)
		if c.batch.open--; c.batch.open == 0 && !c.batch.unlisted {
			o.finish(c.batch, now.Unix())
		}
	}
	clear(o.touched)
	o.touched, o.last = o.touched[:0], nil
	o.series.add(now, o.now)
	o.now[done], o.now[failed], o.now[removed] = 0, 0, 0
}

func (o *Overview) clusterOf(j *queue.Job) *cluster {
	id := j.Cluster.ID
	if o.last != nil && o.last.id == id {
		return o.last
	}
	if o.last = o.clusters[id]; o.last == nil {
		o.last = o.enter(j)
	}
	return o.last
}

// enter gives a new cluster its batch, by what its first job says.
func (o *Overview) enter(j *queue.Job) *cluster {
	has := job.Of(j)
	c := &cluster{id: j.Cluster.ID, dagman: runsDAG(has), size: int(has.Int("TotalSubmitProcs"))}
	if isCopy(has) {
		c.batch = &batch{unlisted: true}
	} else if parent := o.clusters[int(has.Int("DAGManJobId"))]; parent != nil && parent.dagman && parent.batch.owner == j.Cluster.Owner {
		c.batch = parent.batch
	} else {
		c.batch = o.batchFor(j, o.named)
	}
	c.batch.take(c.id, c.size)
	c.batch.open++
	o.clusters[c.id] = c
	return c
}

// isCopy reports whether the job router made a job. Its original shows its state, and so stands for both.
func isCopy(has job.Attributes) bool { return has.Text(job.RoutedFrom) != "" }

func runsDAG(has job.Attributes) bool {
	if has.Int("JobUniverse") != job.Scheduler {
		return false
	}
	arguments, _ := has.Arguments() // with bad quotes, it runs nothing
	return slices.ContainsFunc(arguments, func(word string) bool { return strings.EqualFold(word, "-dag") })
}

// batchFor returns the batch that has a job's name, or else a new one. A DAG always gets a new one.
func (o *Overview) batchFor(j *queue.Job, named map[label]*batch) *batch {
	has := job.Of(j)
	name, dag := label{j.Cluster.Owner, has.Text("JobBatchName")}, runsDAG(has)
	if b := named[name]; b != nil && !dag {
		return b
	}
	name.name = strings.Clone(name.name) // or it would keep the whole ad
	b := &batch{id: j.Cluster.ID, label: label{strings.Clone(name.owner), name.name}, submitted: has.Int("QDate")}
	if dag {
		b.dagman = nodesOf(j)
	} else if name.name != "" {
		named[name] = b
	}
	o.batches = slices.Insert(o.batches, o.position(b.id), b)
	o.census[b.kind()]++
	o.listed++
	return b
}

// position returns the index of the first batch whose id is not below one.
func (o *Overview) position(id int) int {
	at, _ := slices.BinarySearchFunc(o.batches, id, func(b *batch, id int) int { return cmp.Compare(b.id, id) })
	return at
}

func (o *Overview) finish(b *batch, when int64) {
	if o.named[b.label] == b {
		delete(o.named, b.label)
	}
	o.census[b.kind()]--
	b.finished = when
	if len(b.name) > longestName {
		b.name = strings.Clone(b.name[:longestName])
	}
	o.census[b.kind()]++
	o.finished = append(o.finished, b)
	if len(o.finished) <= mostFinished {
		return
	}
	oldest := o.finished[0]
	o.finished, oldest.unlisted, oldest.clusters = o.finished[1:], true, nil
	o.census[oldest.kind()]--
	if o.listed--; len(o.batches) > 2*o.listed {
		o.batches = slices.DeleteFunc(o.batches, func(b *batch) bool { return b.unlisted })
	}
}
