package web

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/dagman"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/web/graph"
	"github.com/kuntur-htc/kuntur/internal/why"
	"github.com/kuntur-htc/kuntur/internal/why/ask"
)

// findDAG returns the job that runs a DAG whose files the caller may have read.
func (r *request) findDAG(ctx context.Context, id job.ID) (*classad.Ad, error) {
	ad, _, err := r.find(ctx, id)
	if err != nil {
		return nil, err
	} else if _, ok := dagman.OptionsOf(ad); !ok {
		return nil, notFound.errorf("job %v does not run a DAG", id)
	}
	return ad, r.ownsFilesOf(ctx, job.Of(ad))
}

func getDAG(ctx context.Context, r *request) (any, error) {
	id, limit := r.job(), r.number("limit", 150, graph.LeastLimit, graph.MostLimit)
	ad, err := r.findDAG(ctx, id)
	if err != nil {
		return nil, err
	}
	s := r.server.dags.survey(r.caller, id, job.Of(ad).Text("GlobalJobId"))
	select {
	case <-s.done:
	case <-ctx.Done():
		return nil, unavailable.errorf("the DAG is still being read").so("try again")
	}
	if s.err != nil {
		return nil, s.err
	}
	drawing, ok := s.graph.Draw(r.query.Get("group"), limit)
	if !ok {
		return nil, notFound.errorf("the DAG has no group %q", r.query.Get("group"))
	}
	return drawing, nil
}

// dags reads one DAG at a time, since that takes as much as DAGMan does to start. Only the server's own user gets here.
type dags struct {
	reading sync.Mutex

	mu     sync.Mutex
	recent map[string]*survey // by GlobalJobId
}

type survey struct {
	done  chan struct{}
	graph *graph.Graph
	err   error
}

// survey goes on if its caller gives up, and one that took long serves for a while, so that a huge DAG is seen in the end.
func (d *dags) survey(c *caller, id job.ID, run string) *survey {
	const quick, patience = time.Second / 4, 10 * time.Minute
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.recent == nil {
		d.recent = map[string]*survey{}
	} else if s := d.recent[run]; s != nil {
		return s
	}
	s := &survey{done: make(chan struct{})}
	d.recent[run] = s
	forget := func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.recent, run)
	}
	go func() {
		defer close(s.done)
		d.reading.Lock()
		defer d.reading.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		began := time.Now()
		if s.graph, s.err = readDAG(ctx, c, id); s.err != nil || time.Since(began) < quick {
			forget()
		} else {
			time.AfterFunc(4*time.Since(began), forget)
		}
	}()
	return s
}

func readDAG(ctx context.Context, c *caller, id job.ID) (*graph.Graph, error) {
	p := c.Borrow()
	defer c.GiveBack(p)
	w, err := ask.NewAsker(p).Workflow(ctx, id)
	if err != nil {
		return nil, err
	} else if w.Engine == nil {
		return nil, wrongState.errorf("%s cannot be drawn: %s", w.Name, cmp.Or(w.Refusal, w.Trouble))
	}
	nodes := make([]graph.Node, len(w.Engine.DAG.Nodes))
	for id := range nodes {
		nodes[id] = nodeOf(w, dag.ID(id))
	}
	return graph.New(w.Name, w.Engine.DAG, nodes), nil
}

func nodeOf(w *why.Workflow, id dag.ID) graph.Node {
	view := w.Engine.Node(id)
	node := graph.Node{Cluster: w.Clusters[w.Engine.DAG.Nodes[id].Name], State: [...]graph.State{
		engine.Waiting: graph.Waiting, engine.Ready: graph.Idle, engine.Prerun: graph.Running, engine.Queued: graph.Running,
		engine.Postrun: graph.Running, engine.Done: graph.Done, engine.Failed: graph.Failed, engine.Futile: graph.Futile,
	}[view.State]}
	switch {
	case view.State != engine.Queued:
	case view.Held > 0:
		node.State = graph.Held
	case view.Idle >= view.Queued:
		node.State = graph.Idle
	}
	return node
}
