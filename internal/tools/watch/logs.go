package watch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/wait"
)

// A logSource reads event logs, as HTCondor's tool does. It needs no pool.
type logSource struct {
	books  map[string]*book // by absolute path
	ledger *ledger
	pace   time.Duration
}

func (l logSource) book(path string) *book {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if l.books[path] == nil {
		l.books[path] = newBook(path)
	}
	return l.books[path]
}

// discover adds the logs of the queued jobs that a selection picks, and warns of jobs that have none.
func (l logSource) discover(ctx context.Context, p *pool.Pool, s selection, warnings io.Writer) error {
	batches, err := list(ctx, p, s, true)
	if err != nil {
		return err
	}
	query, names := pool.Query{Attributes: []string{"ClusterId", "ProcId", "JobStatus", "Iwd", "UserLog", "DAGManNodesLog"}}, map[int]string{}
	for _, b := range batches {
		for _, id := range b.QueuedClusters {
			if s.picks(b.JobBatch) || b.asked && (b.Dag || slices.Contains(s.clusters, id)) {
				query.IDs, names[int(id)] = append(query.IDs, job.ID{Cluster: int(id), Proc: job.AllProcs}), b.Name
			}
		}
	}
	if query.IDs == nil {
		return nil
	}
	unlogged := 0
	for ad, err := range p.Jobs(ctx, query) {
		if err != nil {
			return err
		}
		has := job.Of(ad)
		cluster, nodes := int(has.Int("ClusterId")), has.Text("DAGManNodesLog")
		path := cmp.Or(nodes, has.Text("UserLog"))
		if path == "" {
			unlogged++
			continue
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(has.Text("Iwd"), path)
		}
		b := l.book(path)
		if job.Status(has.Int("JobStatus")) == job.Held {
			b.held[has.ID().Key()] = true
		}
		b.names[cluster] = names[cluster]
		if nodes != "" {
			b.whole, b.batch = true, names[cluster]
		}
	}
	if unlogged > 0 {
		fmt.Fprintf(warnings, "warning: leaving out %s with no log; without -files and -groupby, no log is needed\n", phrase.Count(unlogged, "job"))
	}
	return nil
}

func (l logSource) follow(ctx context.Context, show func(scene)) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var mu sync.Mutex // guards the ledger, the books and these two
	behind, fresh := len(l.books), true
	changed := make(chan struct{}, 1)
	if behind == 0 {
		flow.Signal(changed)
	}
	for _, b := range l.books {
		arrived := sync.OnceFunc(func() { behind-- })
		go func() {
			fail(wait.Tail(ctx, b.path, func(event eventlog.Raw) {
				mu.Lock()
				defer mu.Unlock()
				fresh = l.ledger.note(b, event) || fresh
			}, func() {
				mu.Lock()
				defer mu.Unlock()
				arrived()
				if behind == 0 && fresh {
					flow.Signal(changed)
				}
			}))
		}()
	}
	for {
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		mu.Lock()
		now := time.Now()
		latest := scene{At: now, Rows: l.ledger.rows(now)}
		fresh = false
		mu.Unlock()
		show(latest)
		flow.Pause(ctx, l.pace)
	}
}
