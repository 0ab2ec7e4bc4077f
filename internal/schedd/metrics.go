package schedd

import (
	"os"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/metrics"
	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
)

// measure goes past the writer, so it works while commits do not.
func (s *schedd) measure(page metrics.Page) {
	r := &s.writer.register
	r.mu.Lock()
	_, all := r.jobs.Totals("")
	r.mu.Unlock()
	for status, state := range [...]string{
		job.Idle: "idle", job.Running: "running", job.TransferringOutput: "running", job.Held: "held",
		job.Suspended: "suspended", job.Completed: "completed", job.Removed: "removed",
	} {
		page.AddTo(metrics.Jobs, state, float64(all[status]))
	}
	select {
	case <-s.writer.jam.Load().begun:
		page.Set(metrics.QueueWritable, 0)
	default:
		page.Set(metrics.QueueWritable, 1)
	}
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(s.env.Dirs.Queue() + suffix); err == nil {
			page.AddTo(metrics.QueueSize, "", float64(info.Size()))
		}
	}
	entries, blocked := s.logs.Backlog()
	page.Set(metrics.Outbox, float64(entries))
	page.Set(metrics.BlockedLogs, float64(blocked))
}

// count adds what has just been committed to the counters.
func (t *turn) count(events []queue.Event) {
	for _, cluster := range t.batch.Clusters {
		metrics.JobsSubmitted.Add(int64(cluster.Jobs))
	}
	moved := func(input, output int64) {
		metrics.Transferred.AddTo("input", input)
		metrics.Transferred.AddTo("output", output)
	}
	for i := range events {
		switch event := events[i].Body.(type) {
		case eventlog.Execute:
			metrics.JobsStarted.Add(1)
		case eventlog.Held:
			metrics.JobsHeld.Add(1)
		case eventlog.Aborted:
			metrics.JobsFinished.AddTo("removed", 1)
		case eventlog.Evicted:
			metrics.JobsEvicted.Add(1)
			moved(event.BytesReceived, event.BytesSent)
		case eventlog.Terminated:
			outcome := "done"
			if event.BySignal || event.Code != 0 {
				outcome = "failed"
			}
			metrics.JobsFinished.AddTo(outcome, 1)
			moved(event.RunBytesReceived, event.RunBytesSent)
		}
	}
}
