package completion

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
	"github.com/kuntur-htc/kuntur/internal/tools/query"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	// patience is how long a shell is kept waiting.
	patience = time.Second
	mostJobs = 200
)

// jobs offers the user's newest batches or, after a dot, a cluster's jobs. With past, it offers finished ones too.
func jobs(ctx context.Context, typed string, past bool) ([]string, cobra.ShellCompDirective) {
	found := make(chan []string, 1)
	// Even the configuration may be on a file system that hangs, and no context would end that.
	go func() { found <- starting(typed, ask(ctx, typed, past)) }()
	var ids []string
	select {
	case ids = <-found:
	case <-time.After(patience):
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func ask(ctx context.Context, typed string, past bool) []string {
	p, _, err := query.Connect(pool.Target{})
	if err != nil {
		return nil
	}
	defer p.Close()
	if running, dormant := p.Running(ctx); dormant || !running && !p.Remote() { // a call would start it
		return nil
	}
	if before, _, dotted := strings.Cut(typed, "."); dotted {
		cluster, _ := strconv.Atoi(before)
		return procs(ctx, p, cluster, past)
	}
	return batches(ctx, p, past)
}

func batches(ctx context.Context, p *pool.Pool, past bool) (ids []string) {
	schedd, err := p.Schedd(ctx)
	if err != nil {
		return nil
	}
	request := &wire.BatchQuery{Owners: []string{schedd.Caller}, Limit: mostJobs, Members: true}
	if !past {
		request.Finished = new(false)
	}
	list, _ := p.Batches(ctx, request)
	for _, batch := range list.GetBatches() {
		clusters := batch.QueuedClusters
		if batch.Dag || len(clusters) == 0 {
			clusters = []int64{batch.Id}
		}
		for _, cluster := range clusters[:min(len(clusters), mostJobs)] {
			ids = append(ids, fmt.Sprintf("%d\t%s", cluster, why.Printable(batch.Name)))
		}
	}
	return ids
}

func procs(ctx context.Context, p *pool.Pool, cluster int, past bool) (ids []string) {
	request := pool.Query{Attributes: []string{"ClusterId", "ProcId"}, Limit: mostJobs}
	request.IDs = []job.ID{{Cluster: cluster, Proc: job.AllProcs}}
	sources := []iter.Seq2[*classad.Ad, error]{p.Jobs(ctx, request)}
	if past {
		request.Forwards = true
		sources = append(sources, p.History(ctx, request))
	}
	for _, ads := range sources {
		for ad, err := range ads {
			if err == nil {
				ids = append(ids, job.Of(ad).ID().String())
			}
		}
	}
	return ids
}
