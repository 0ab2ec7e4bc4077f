package schedd

import (
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/schedd/overview"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// A register lets a query for a few jobs, or for counts, go past the writer.
type register struct {
	mu       sync.Mutex
	jobs     *queue.Register
	overview *overview.Overview
	changed  chan struct{} // nil unless someone waits for a change
}

func (r *register) load(q *queue.Queue) {
	jobs := q.Snapshot(queue.Selection{}, 0)
	r.jobs, r.overview = queue.NewRegister(), overview.New(time.Now(), jobs, q.Factories(queue.Selection{}))
	for _, j := range jobs {
		r.jobs.Put(j)
	}
}

// nextChange returns a channel that is closed at the next change.
func (r *register) nextChange() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.changed
}

// announce needs the lock.
func (r *register) announce() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

func (r *register) read(selection queue.Selection, owner string) (queue.Reading, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.jobs.Read(selection, owner)
}

// publish shows a commit to the register's readers and to the logs as one step, so that neither is seen to be behind the other.
func (t *turn) publish() {
	r := &t.register
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, j := range t.entered {
		r.overview.Put(t.now, r.jobs.Put(j), j)
	}
	for _, record := range t.batch.Saved {
		r.overview.Put(t.now, r.jobs.Put(record.Job), record.Job)
	}
	for _, j := range t.batch.Archived {
		r.overview.Drop(t.now, r.jobs.Drop(j), j)
	}
	for _, factory := range t.batch.Factories {
		r.overview.Factory(factory)
	}
	if len(t.entered)+len(t.batch.Saved)+len(t.batch.Archived)+len(t.batch.Factories) > 0 {
		r.overview.Committed(t.now)
		r.announce()
	}
	t.logs.Add(t.forLogs)
}

// enter adds the jobs of a submit that commits in this turn.
func (t *turn) enter(jobs []*queue.Job) {
	for _, j := range jobs {
		t.queue.Enter(queue.Record{Job: j})
	}
	t.entered = append(t.entered, jobs...)
}
