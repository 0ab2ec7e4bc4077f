package engine

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

const none dag.ID = -1

// mostSubmitting is how many submits may await their commit, which they then share.
const mostSubmitting = 64

// A Script is an order to run one.
type Script struct {
	Node dag.ID
	When dag.When
	Step Step
	Argv []string
	// Cluster is set for a POST script, which may expect the cluster's events to be in their logs.
	Cluster int
}

type throttles struct {
	ready      line
	categories []category
	serial     int64
	queued     int // nodes
	submitting int
	sizing     dag.ID // whose submit has not said how many jobs it makes
	expected   int    // jobs of submits under way
	highest    int    // cluster so far
	nextSubmit time.Time

	waiting     [3][]Script
	scripts     [3]int    // that run
	sleepers    []sleeper // by time
	busy        int       // ordinary nodes with a script running or jobs submitted
	waitingPost int
}

type category struct {
	queued int
	parked line // ready, but for its limit
}

type sleeper struct {
	until time.Time
	Script
}

// submitAgain is what a sleeper wakes for, if not for a script.
const submitAgain = dag.Hold + 1

func newThrottles(d *dag.DAG) throttles {
	return throttles{categories: make([]category, len(d.Categories)), sizing: none}
}

// A line is a heap of nodes, by priority and then by when they joined it.
type line []place

type place struct {
	priority int64
	serial   int64
	node     dag.ID
}

func (l line) Len() int      { return len(l) }
func (l line) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l *line) Push(p any)   { *l = append(*l, p.(place)) }

func (l line) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(l[j].priority, l[i].priority), cmp.Compare(l[i].serial, l[j].serial)) < 0
}

func (l *line) Pop() any {
	last := (*l)[len(*l)-1]
	*l = (*l)[:len(*l)-1]
	return last
}

func (e *Engine) queueSubmit(id dag.ID, first bool) {
	const aboveAll = 1 << 32
	e.serial++
	p := place{int64(e.DAG.Nodes[id].Priority), e.serial, id}
	if first {
		p.serial = -p.serial
	}
	if e.DAG.Nodes[id].Kind != dag.Work {
		p.priority = aboveAll
	}
	heap.Push(&e.ready, p)
}

func (e *Engine) startSubmit() {
	for len(e.ready) > 0 && e.sizing == none && e.submitting < mostSubmitting && !e.halted && !e.now.Before(e.nextSubmit) {
		id := e.ready[0].node
		spec := &e.DAG.Nodes[id]
		limits := &e.Limits
		full := reached(e.queued, limits.Jobs) || reached(e.counts.Idle+e.counts.Held+e.expected, limits.Idle)
		if full && spec.Kind == dag.Work && e.mayStart(id) {
			return
		}
		switch p, c := heap.Pop(&e.ready), &e.categories[spec.Category]; {
		case !e.mayStart(id):
		case spec.Noop:
			e.skipJobs(id)
			e.work()
		case reached(c.queued, e.DAG.Categories[spec.Category].MaxJobs):
			heap.Push(&c.parked, p)
		default:
			e.enter(id)
			e.sizing, e.nodes[id].floor, e.nextSubmit = id, e.highest, e.now.Add(e.SubmitDelay)
			e.submitting++
			e.note(id, Note{What: Submitting})
			e.out.Submit = append(e.out.Submit, id)
		}
	}
}

func reached(count, limit int) bool { return limit > 0 && count >= limit }

// enter counts a node as submitted, and leave as no longer.
func (e *Engine) enter(id dag.ID) {
	e.set(id, Queued)
	e.categories[e.DAG.Nodes[id].Category].queued++
	e.occupy(id, 1)
	if e.DAG.Nodes[id].Kind == dag.Work {
		e.queued++
	}
}

func (e *Engine) leave(id dag.ID) {
	c := &e.categories[e.DAG.Nodes[id].Category]
	if c.queued--; len(c.parked) > 0 {
		heap.Push(&e.ready, heap.Pop(&c.parked))
	}
	e.occupy(id, -1)
	if e.DAG.Nodes[id].Kind == dag.Work {
		e.queued--
	}
}

func (e *Engine) occupy(id dag.ID, more int) {
	if e.DAG.Nodes[id].Kind == dag.Work {
		e.busy += more
	}
}

func (e *Engine) queueScript(script Script) {
	if script.When == dag.Post {
		e.waitingPost++
	}
	e.waiting[script.When] = append(e.waiting[script.When], script)
}

func (e *Engine) startScripts() {
	for _, when := range []dag.When{dag.Post, dag.Hold, dag.Pre} {
		for len(e.waiting[when]) > 0 && !reached(e.scripts[when], e.Scripts[when]) && (when != dag.Pre || !e.halted) {
			script := e.waiting[when][0]
			e.waiting[when] = e.waiting[when][1:]
			if when == dag.Post {
				e.waitingPost--
			}
			if e.mayStart(script.Node) {
				e.startScript(script)
			}
		}
	}
}

func (e *Engine) startScript(script Script) {
	id := script.Node
	e.scripts[script.When]++
	if script.When == dag.Hold {
		e.counts.HoldScripts++
	} else {
		e.occupy(id, 1)
	}
	script.Argv = e.arguments(id, script.When)
	if script.When == dag.Post {
		script.Cluster = e.nodes[id].cluster
	}
	e.note(id, Note{What: ScriptStarted, When: script.When})
	e.out.Scripts = append(e.out.Scripts, script)
}

func (e *Engine) sleep(script Script, pause time.Duration) {
	s := sleeper{e.now.Add(pause), script}
	at, _ := slices.BinarySearchFunc(e.sleepers, s, func(a, b sleeper) int { return cmp.Or(a.until.Compare(b.until), -1) })
	e.sleepers = slices.Insert(e.sleepers, at, s)
	if s.When == dag.Post {
		e.waitingPost++
	}
}

func (e *Engine) wake() {
	for ; len(e.sleepers) > 0 && !e.now.Before(e.sleepers[0].until); e.sleepers = e.sleepers[1:] {
		s := e.sleepers[0]
		if s.When == dag.Post {
			e.waitingPost--
		}
		if s.When == submitAgain {
			e.queueSubmit(s.Node, true)
		} else {
			e.queueScript(s.Script)
		}
	}
}

// NextWake returns when [Engine.Advance] has something to do even if nothing happens, or the zero time.
func (e *Engine) NextWake() (due time.Time) {
	if len(e.ready) > 0 && e.now.Before(e.nextSubmit) {
		due = e.nextSubmit
	}
	if len(e.sleepers) > 0 && (due.IsZero() || e.sleepers[0].until.Before(due)) {
		due = e.sleepers[0].until
	}
	return due
}
