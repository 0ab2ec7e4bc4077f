package overview

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// longestName keeps a list of batches small, whatever users call them.
const longestName = 256

type batch struct {
	id int
	label
	submitted, finished int64
	unlisted            bool // it finished too long ago, or is a routed copy's

	clusters    job.Spans
	open        int    // how many of them are in the queue
	size        int    // jobs, as submitted
	jobs        tally  // of which done is not used: those are the rest, so that they need not be remembered
	left        int    // how many have gone to the history
	lastToLeave job.ID // if it is known
	dagman      *nodes // or nil
	pace        pace
}

// nodes is what a DAGMan's job says of its DAG.
type nodes struct {
	total, done, failed, futile int
	self                        standing
}

func nodesOf(j *queue.Job) *nodes {
	count := func(name string) int { return int(min(max(job.Of(j).Int(name), 0), math.MaxInt32)) }
	return &nodes{count("DAG_NodesTotal"), count("DAG_NodesDone"), count("DAG_NodesFailed"), count("DAG_NodesFutile"), standingOf(j)}
}

func (b *batch) kind() kind { return kind{b.owner, b.finished != 0} }

func (b *batch) take(cluster, size int) {
	b.clusters, b.size = b.clusters.With(cluster), b.size+size
}

// ended counts the jobs, or the nodes, that have run their course.
func (b *batch) ended() int {
	if b.dagman != nil {
		return b.dagman.done + b.dagman.failed
	}
	return b.size - b.jobs[idle] - b.jobs[running] - b.jobs[held] - b.jobs[removed]
}

func (b *batch) message(now time.Time) *wire.JobBatch {
	m := &wire.JobBatch{
		Id: int64(b.id), Name: b.name[:min(len(b.name), longestName)], Owner: b.owner, Dag: b.dagman != nil, Submitted: b.submitted, Finished: b.finished,
		Total: int64(b.size), Done: int64(max(b.ended()-b.jobs[failed], 0)), Failed: int64(b.jobs[failed]), Removed: int64(b.jobs[removed]),
		Idle: int64(b.jobs[idle]), Running: int64(b.jobs[running]), Held: int64(b.jobs[held]),
	}
	ahead, prefix := b.jobs[idle]+b.jobs[running], "ID: "
	if n := b.dagman; n != nil {
		m.Total, m.Done, m.Failed, m.Removed = int64(n.total), int64(n.done), int64(n.failed), 0
		ahead, prefix = n.total-n.done-n.failed-n.futile, "DAG: "
		switch {
		case n.self == removed:
			m.Total = max(m.Total, 1)
			m.Removed = max(m.Total-m.Done-m.Failed, 0)
		case n.self == failed && n.total == 0: // it could not even be read
			m.Total, m.Failed = 1, 1
		}
	}
	m.Name = cmp.Or(m.Name, prefix+strconv.Itoa(b.id))
	if b.finished == 0 && m.Idle+m.Running > 0 {
		m.SecondsLeft = b.pace.secondsFor(now, ahead)
	}
	return m
}

// A pace is how fast a batch has gone between two marks, which move on so that only the recent past counts.
type pace struct{ from, next, latest mark }

type mark struct {
	millis int64
	ended  int
}

func (p *pace) note(now time.Time, ended int) {
	const window, enough = 30_000, 10
	here := mark{now.UnixMilli(), ended}
	switch {
	case p.from.millis == 0:
		*p = pace{here, here, here}
	case ended > p.latest.ended:
		if p.latest = here; here.millis-p.next.millis >= window && ended-p.next.ended >= enough {
			p.from, p.next = p.next, here
		}
	}
}

// secondsFor returns how long so many more would take, or 0 if there is no telling.
func (p pace) secondsFor(now time.Time, ahead int) int64 {
	took, ended := float64(p.latest.millis-p.from.millis), p.latest.ended-p.from.ended
	if ended <= 0 || ahead <= 0 {
		return 0
	}
	// Jobs often end in waves, so a silence tells nothing until it is as long as all that was measured.
	silence := float64(now.UnixMilli() - p.latest.millis)
	millis := max(took, silence) / float64(ended) * float64(ahead)
	return int64(max(math.Ceil((millis-min(silence, took))/1000), 1))
}
