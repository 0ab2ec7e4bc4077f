package schedd

import (
	"sync"

	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// A register lets a query for a few jobs go past the writer.
type register struct {
	mu   sync.Mutex
	jobs *queue.Register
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
		r.jobs.Put(j)
	}
	for _, record := range t.batch.Saved {
		r.jobs.Put(record.Job)
	}
	for _, j := range t.batch.Archived {
		r.jobs.Drop(j)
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
