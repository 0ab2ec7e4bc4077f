package dagman

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

const (
	// reportPace is the least time between two updates of the job's ad and of the summary in dagman.out.
	reportPace = 200 * time.Millisecond
	// haltPace is how often a halted DAG looks whether it still is. Directories on network file systems cannot be watched.
	haltPace = 250 * time.Millisecond
)

// loop is the part of a run that its goroutines share. Only functions that come through the inbox touch the engine.
type loop struct {
	inbox    chan func()
	done     <-chan struct{}
	failure  error
	scripts  context.Context // ends when those that run are to be killed, and submits that wait given up
	kill     context.CancelFunc
	running  sync.WaitGroup // scripts
	removals sync.WaitGroup
	warned   map[string]bool
	halted   bool
	removed  bool // DAGMan's own job
	reporter
	files
}

func (l *loop) post(f func()) {
	select {
	case l.inbox <- f:
	case <-l.done:
	}
}

// follow feeds the engine until the DAG has ended.
func (r *run) follow(ctx context.Context, earlier *Journal, rescue string, recovers bool) (*End, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer r.running.Wait() // so that any that has just finished is in the journal
	defer cancel()
	r.inbox, r.done, r.warned = make(chan func(), 1024), ctx.Done(), map[string]bool{}
	r.scripts, r.kill = context.WithCancel(ctx)
	for _, warning := range r.Warnings {
		r.warn(warning.Error())
	}
	runtime.GOMAXPROCS(1) // from here on, work comes in small steps, and waking another thread for each costs more than it does
	r.beginFiles(rescue, recovers)
	go r.listen(ctx, earlier.past())
	alarm := time.NewTimer(time.Hour)
	for {
		select {
		case f := <-r.inbox:
			f()
		case <-r.self.Removed:
			r.out.printf("Received SIGUSR1")
			r.removed = true
		case <-alarm.C:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		for range len(r.inbox) {
			(<-r.inbox)()
		}
		switch {
		case r.failure != nil:
			return nil, r.failure
		case r.engine == nil:
			continue
		case r.removed:
			r.engine.Remove()
		}
		now := time.Now()
		if err := r.advance(ctx, now); err != nil {
			return nil, err
		}
		if end, over := r.engine.Ended(); over {
			return r.conclude(ctx, end)
		}
		alarm.Reset(r.nextWake(now))
	}
}

func (r *run) nextWake(now time.Time) time.Duration {
	wait := time.Hour
	for _, due := range []time.Time{r.engine.NextWake(), r.nextReport(), r.nextView()} {
		if !due.IsZero() {
			wait = min(wait, due.Sub(now))
		}
	}
	if r.halted {
		return min(wait, haltPace)
	}
	return wait
}

func (r *run) advance(ctx context.Context, now time.Time) error {
	if halted := r.has(".halt"); halted != r.halted {
		r.out.printf("%s %s", map[bool]string{true: "DAG is halted by", false: "DAG goes on, with no"}[halted], r.Path(".halt"))
		r.halted = halted
		r.engine.Halt(halted)
	}
	effects := r.engine.Advance(now)
	for _, note := range effects.Notes {
		r.tell(now, note)
	}
	if err := r.journal.sync(); err != nil {
		return ownFile(err)
	}
	if effects.Interrupt {
		r.kill()
		r.scripts, r.kill = context.WithCancel(ctx)
	}
	for _, removal := range effects.Remove {
		r.remove(ctx, removal)
	}
	for _, script := range effects.Scripts {
		r.startScript(script)
	}
	for _, id := range effects.Submit {
		r.startSubmit(ctx, id)
	}
	r.show(now, effects.Notes)
	r.report(ctx, now, len(effects.Notes) > 0)
	r.out.flush()
	return nil
}

func (r *run) tell(now time.Time, note engine.Note) {
	r.noteFailure(note)
	if note.Replayed {
		return
	}
	node := &r.Nodes[note.Node]
	r.out.note(now, node, note)
	switch note.What {
	case engine.NodeBegins:
		if node.SavePoint != "" {
			if err := r.writeSavePoint(now, node.SavePoint); err != nil {
				r.warn(fmt.Sprintf("the save point of node %s is not written: %v", node.Name, err))
			}
		}
	case engine.SubmitFailed:
		r.journal.add(Record{Step: &Stepped{Node: []byte(node.Name), Try: note.Try, Part: engine.Jobs, Cause: note.Outcome.Cause}})
	case engine.ScriptEnded:
		r.logPost(now, node, note)
	}
}

// warn says each thing once, and not too many.
func (r *run) warn(warning string) {
	const most = 100
	if !r.warned[warning] && len(r.warned) < most {
		r.warned[warning] = true
		r.out.printf("Warning: %s", warning)
		r.journal.add(Record{Warning: warning})
	}
}

func (r *run) remove(ctx context.Context, removal engine.Removal) {
	r.out.printf("Removing the jobs of %d nodes: %s", len(removal.IDs), removal.Reason)
	r.removals.Go(func() {
		reason := removal.Reason[:min(len(removal.Reason), job.MaxReason)]
		if err := r.line.Act(ctx, pool.Action{Verb: pool.Remove, Selection: pool.Selection{IDs: removal.IDs}, Reason: reason}); err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "cannot remove the nodes' jobs:", err)
		}
	})
}
