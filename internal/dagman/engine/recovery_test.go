package engine

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// settle obeys the engine, and lets all but the ends of jobs happen.
func (w *world) settle() {
	for w.obey(w.Advance(w.now)); len(w.pending) > 0; w.obey(w.Advance(w.now)) {
		happen := w.pending[0]
		w.pending = w.pending[1:]
		happen()
	}
}

func (w *world) exit(cluster, code int) {
	w.end(Update{ID: job.ID{Cluster: cluster}, Status: job.Completed, Code: code})
}

func TestAnAbortThatNobodyHeardRemovesEveryJob(t *testing.T) {
	w := newWorld(t, "JOB a s / JOB b s / JOB c s / JOB d s / RETRY ALL_NODES 1 / ABORT-DAG-ON a 7", Settings{})
	w.settle()
	w.exit(3, 1)
	w.exit(4, 1)
	w.settle()
	w.exit(6, 0)
	w.exit(1, 7)
	w.crash()
	if end := w.run(func() {}); end.Exit != 7 || len(w.running) > 0 || !w.Finished(3) {
		t.Errorf("it ends with %d and the states %s, and leaves %v in the queue", end.Exit, w.states(), w.running)
	}
}

func TestNothingStartsAfterTheFinalNode(t *testing.T) {
	w := newWorld(t, "JOB a s / JOB b s / PARENT a CHILD b / FINAL f s", Settings{})
	w.settle()
	w.Halt(true)
	w.exit(1, 0)
	w.settle()
	w.crash() // and the halt file is gone
	if w.run(func() {}); fmt.Sprint(w.story, w.Status()) != "[a f] 6" {
		t.Errorf("got %v, with status %d", w.story, w.Status())
	}
}

func TestTheJobsTellWhatALostJournalHad(t *testing.T) {
	w := newWorld(t, "JOB a s / JOB n s NOOP / JOB b s / PARENT a CHILD n / PARENT n CHILD b / RETRY a 3 UNLESS-EXIT 1 / "+
		"SCRIPT PRE ALL_NODES x / SCRIPT POST ALL_NODES x", Settings{})
	w.status = func(step Step, _ int) int {
		return map[Step]int{{"a", 0, "PRE"}: 2, {"a", 1, "POST"}: 2}[step]
	}
	lost := false
	end := w.run(func() {
		if !lost && slices.Contains(w.story, "b") {
			maps.DeleteFunc(w.record, func(_ Step, outcome Outcome) bool { return outcome.Cluster == 0 })
			lost, w.story = true, nil
			w.crash()
		}
	})
	if got := fmt.Sprint(w.story, w.states(), end.Exit); got != "[b.POST]DDD0" {
		t.Errorf("got %s", got)
	}
}

func TestAJobThatIsNotReachedYetIsStillFollowed(t *testing.T) {
	w := newWorld(t, "JOB a s / JOB b s / JOB c s / WEAK PARENT a CHILD b / SCRIPT POST a x", Settings{})
	past := Past{{"a", 0, Jobs}: {Cluster: 1, Jobs: 1}, {"b", 0, Jobs}: {Cluster: 2, Jobs: 1}, {"c", 0, Jobs}: {Cluster: 3, Jobs: 1}}
	if since := New(w.now, w.DAG, Settings{}, past, []Update{{ID: job.ID{Cluster: 1}, Status: job.Completed}}).Since(); since != 2 {
		t.Errorf("it follows clusters from %d", since)
	}
}

func TestADeferredHoldScriptKeepsItsStep(t *testing.T) {
	w := newWorld(t, "JOB a s / SCRIPT DEFER 4 1 HOLD a x", Settings{})
	w.settle()
	w.Job(Update{ID: job.ID{Cluster: 1}, Status: job.Held, Holds: 1})
	first := w.Advance(w.now).Scripts[0]
	w.ScriptEnded(w.now, first, Outcome{Status: 4})
	if again := w.Advance(w.now.Add(time.Second)).Scripts[0]; again.Step != first.Step {
		t.Errorf("%v comes back as %v", first.Step, again.Step)
	}
}

func TestAHaltBeforeTheProvisionerIsReadyIsNoSuccess(t *testing.T) {
	w := newWorld(t, "PROVISIONER p s / JOB a s", Settings{})
	w.settle()
	w.Halt(true)
	if end := w.run(func() {}); end.Exit != 1 || !end.Rescue {
		t.Errorf("it ends with %+v and the states %s", end, w.states())
	}
}

func TestTheEndOfAHaltStartsScriptsBehindANoop(t *testing.T) {
	w := newWorld(t, "JOB a s / JOB n s NOOP / JOB long s / PARENT a CHILD n / SCRIPT POST n x", Settings{})
	w.settle()
	w.Halt(true)
	w.exit(1, 0)
	w.settle()
	w.Halt(false)
	if scripts := w.Advance(w.now).Scripts; len(scripts) != 1 || scripts[0].When != dag.Post {
		t.Errorf("it starts %v", scripts)
	}
}

func TestAnAbortKeepsItsStatusWhileAServiceRunsAScript(t *testing.T) {
	w := newWorld(t, "JOB a s / SERVICE v s / SCRIPT PRE v x / ABORT-DAG-ON a 7", Settings{})
	w.status = func(step Step, _ int) int { return map[string]int{"a": 7}[step.Node] }
	w.pick = func(choices int) int { return choices - 1 }
	if end := w.run(func() {}); end.Exit != 7 {
		t.Errorf("it ends with %d", end.Exit)
	}
}

func TestARemovalRunsTheFinalNodeUnlessThatIsUnderWay(t *testing.T) {
	for _, c := range []struct {
		dag     string
		started bool
		want    string
	}{
		{"JOB a s / FINAL f s", true, "[a f] 0 true []"},
		{"JOB a s DONE / FINAL f s", false, "[f] 0 true []"},
		{"JOB a s DONE / FINAL f s / SCRIPT POST f x", true, "[f] 2 true []"},
	} {
		w := newWorld(t, c.dag, Settings{})
		if c.started {
			w.settle()
		}
		w.Remove()
		if end := w.run(func() {}); fmt.Sprint(w.story, end.Exit, end.Rescue, w.running) != c.want {
			t.Errorf("%s runs %v, ends with %+v and leaves %v; want %s", c.dag, w.story, end, w.running, c.want)
		}
	}
}
