package fleet

import (
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// Counts are a fleet's totals since it started.
type Counts struct {
	Started, Running int
	Reruns           int // starts of a job that had started before
	Exited           int
	Completed        int // of those that exited, the ones that the schedd has acknowledged
	Losses           int // of connections
	LastLoss         error
}

// A Ledger is the machines' own account of what they ran.
type Ledger struct {
	mu          sync.Mutex
	counts      Counts
	completed   map[int64]bool // by the key of each job that has started
	byCluster   map[int]int    // how many have completed
	longestIdle time.Duration
}

func (l *Ledger) noteStart(key int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.completed == nil {
		l.completed, l.byCluster = map[int64]bool{}, map[int]int{}
	}
	if _, before := l.completed[key]; before {
		l.counts.Reruns++
	}
	l.completed[key] = false
	l.counts.Started++
	l.counts.Running++
}

func (l *Ledger) noteEnd() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.Running--
}

func (l *Ledger) noteExit() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.Exited++
}

func (l *Ledger) noteAcknowledged(key int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.completed[key] = true
	l.byCluster[job.FromKey(key).Cluster]++
	l.counts.Completed++
}

func (l *Ledger) noteIdle(idled time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.longestIdle = max(l.longestIdle, idled)
}

func (l *Ledger) noteLoss(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.Losses++
	l.counts.LastLoss = err
}

// Counts returns the totals so far.
func (l *Ledger) Counts() Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts
}

// CompletedIn returns how many jobs of a cluster have completed.
func (l *Ledger) CompletedIn(cluster int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byCluster[cluster]
}

// TakeLongestIdle returns the longest that a claim has waited for the schedd to use it or give it back, and starts afresh.
func (l *Ledger) TakeLongestIdle() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	longest := l.longestIdle
	l.longestIdle = 0
	return longest
}

// CompletedJobs returns the set of jobs whose exits the schedd has acknowledged.
func (l *Ledger) CompletedJobs() map[job.ID]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	jobs := make(map[job.ID]bool, l.counts.Completed)
	for key, completed := range l.completed {
		if completed {
			jobs[job.FromKey(key)] = true
		}
	}
	return jobs
}
