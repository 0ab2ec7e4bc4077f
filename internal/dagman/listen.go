package dagman

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// listen starts the engine once the schedd has told all that it knows of the run, and then passes on its news.
func (r *run) listen(ctx context.Context, past engine.Past) {
	if r.wasRemoved(ctx) {
		r.post(func() { r.removed = true })
	}
	var early []engine.Update
	started := false
	request := func() *wire.FollowRequest {
		since := make(chan int, 1)
		early = nil
		if started {
			r.post(func() { since <- r.engine.Since() })
		} else {
			since <- 0
		}
		select {
		case cluster := <-since:
			return &wire.FollowRequest{Run: r.id, Since: int64(cluster), Self: r.self.ID.Key()}
		case <-ctx.Done():
			return nil
		}
	}
	err := r.line.Follow(ctx, request, func(news *wire.News) {
		if started {
			r.post(func() { r.hear(ctx, news.Jobs) })
			return
		}
		for _, cluster := range news.Clusters {
			past[r.stepOf(cluster.Key)] = engine.Outcome{Cluster: int(cluster.Id), Jobs: int(cluster.Jobs)}
		}
		for _, j := range news.Jobs {
			early = append(early, updateOf(j))
		}
		if known := early; news.CaughtUp {
			started = true
			r.post(func() { r.start(past, known) })
		}
	})
	r.post(func() { r.failure = fmt.Errorf("cannot follow the DAG's jobs: %w", err) })
}

func (r *run) start(past engine.Past, early []engine.Update) {
	settings := r.settings.Settings
	settings.Self, settings.Limits = r.self.ID.Cluster, limitsOf(r.self.Ad, settings.Limits)
	r.engine = engine.New(time.Now(), r.DAG, settings, past, early)
	r.stale = true
}

func (r *run) hear(ctx context.Context, jobs []*wire.JobNews) {
	for _, news := range jobs {
		if news.Job == r.self.ID.Key() {
			r.readLimits(ctx)
		} else {
			r.engine.Job(updateOf(news))
		}
	}
}

func updateOf(news *wire.JobNews) engine.Update {
	return engine.Update{
		ID: job.FromKey(news.Job), Status: job.Status(news.Status), Event: eventlog.Type(news.Event), BySignal: news.BySignal,
		Code: int(news.Code), Holds: int(news.Holds), Reason: news.Reason, Provisioned: news.Provisioned,
	}
}

// longestKeyedName leaves room for the rest of a submit's key.
const longestKeyedName = 200

func keyedName(node string) string {
	if len(node) > longestKeyedName {
		return fmt.Sprintf("# %x", sha256.Sum256([]byte(node)))
	}
	return node
}

func (r *run) keyOf(step engine.Step) string {
	return fmt.Sprint(r.id, " ", step.Try, " ", keyedName(step.Node))
}

// stepOf takes a key without its run, as the schedd gives it back.
func (w *Workflow) stepOf(key string) engine.Step {
	number, name, _ := strings.Cut(key, " ")
	try, _ := strconv.Atoi(number) // no node has the step of a key that is not ours
	if strings.HasPrefix(name, "# ") {
		for i := range w.Nodes {
			if node := w.Nodes[i].Name; len(node) > longestKeyedName && keyedName(node) == name {
				name = node
			}
		}
	}
	return engine.Step{Node: name, Try: try, Part: engine.Jobs}
}
