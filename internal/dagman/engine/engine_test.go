package engine

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

type failer interface{ Fatalf(string, ...any) }

// A world is a schedd and a journal around an engine. What is pending happens in any order that pick chooses.
type world struct {
	*Engine
	t        failer
	settings Settings
	now      time.Time
	status   func(Step, int) int // of a script, or of a proc; [ReturnSubmitFailed] refuses a submit
	jobs     int                 // for each node
	pick     func(int) int

	record  Past // as the schedd and the journal have it
	queue   map[job.ID]Update
	pending []func() // of the engine's process, and lost with it
	running []job.ID
	steps   map[int]Step // by cluster
	story   []string
}

func newWorld(t failer, text string, settings Settings) *world {
	d, err := dag.Load([]string{"w"}, dag.Options{Read: func(string) (string, error) { return strings.ReplaceAll(text, " / ", "\n"), nil }})
	if err != nil {
		t.Fatalf("%v", err)
	}
	w := &world{
		t: t, settings: settings, now: time.Unix(1000, 0), jobs: 1, pick: func(int) int { return 0 }, status: func(Step, int) int { return 0 },
		record: Past{}, queue: map[job.ID]Update{}, steps: map[int]Step{},
	}
	w.Engine = New(w.now, d, settings, nil, nil)
	return w
}

func (w *world) crash() {
	known := slices.SortedFunc(maps.Values(w.queue), func(a, b Update) int { return a.ID.Compare(b.ID) })
	w.Engine, w.pending = New(w.now, w.DAG, w.settings, maps.Clone(w.record), known), nil
}

func (w *world) once(step Step, outcome Outcome) {
	if _, again := w.record[step]; again {
		w.t.Fatalf("%v ran twice", step)
	}
	w.record[step], w.story = outcome, append(w.story, strings.TrimSuffix(step.Node+"."+step.Part, ".JOB"))
}

func (w *world) obey(effects Effects) {
	for _, note := range effects.Notes {
		if note.What == SubmitFailed && !note.Replayed {
			w.record[Step{w.DAG.Nodes[note.Node].Name, note.Try, Jobs}] = note.Outcome
		}
	}
	for _, script := range effects.Scripts {
		w.pending = append(w.pending, func() {
			outcome := Outcome{Status: w.status(script.Step, 0)}
			w.once(script.Step, outcome)
			w.ScriptEnded(w.now, script, outcome)
		})
	}
	for _, id := range effects.Submit {
		w.submit(id, w.Step(id, Jobs))
	}
	for _, removal := range effects.Remove {
		for _, id := range removal.IDs {
			for proc := range w.jobs {
				w.end(Update{ID: job.ID{Cluster: id.Cluster, Proc: proc}, Status: job.Removed})
			}
		}
	}
}

func (w *world) submit(id dag.ID, step Step) {
	for _, link := range w.DAG.Incoming(id) {
		for _, parent := range w.DAG.Links[link].Parents {
			if state := w.Node(parent).State; state != Done && (state != Failed || !w.DAG.Links[link].Weak) {
				w.t.Fatalf("%v is submitted while its parent %s is in state %d", step, w.DAG.Nodes[parent].Name, state)
			}
		}
	}
	w.pending = append(w.pending, func() {
		if w.status(step, 0) == ReturnSubmitFailed {
			w.SubmitFailed(w.now, id, "no file")
			return
		}
		cluster := len(w.steps) + 1
		w.once(step, Outcome{Cluster: cluster, Jobs: w.jobs})
		w.steps[cluster] = step
		for proc := range w.jobs {
			j := job.ID{Cluster: cluster, Proc: proc}
			w.queue[j], w.running = Update{ID: j, Status: job.Idle, Event: NoEvent}, append(w.running, j)
		}
		w.Sized(id, w.jobs)
		w.pending = append(w.pending, func() { w.Submitted(w.now, id, cluster, w.jobs) })
	})
}

func (w *world) end(update Update) {
	if !w.queue[update.ID].Status.Ended() {
		w.queue[update.ID], w.running = update, slices.DeleteFunc(w.running, func(id job.ID) bool { return id == update.ID })
		w.pending = append(w.pending, func() { w.Job(update) })
	}
}

// run calls between before each step, and returns how the DAG ended.
func (w *world) run(between func()) End {
	for {
		between()
		w.obey(w.Advance(w.now))
		if end, over := w.Ended(); over {
			return end
		}
		switch choices := len(w.pending) + len(w.running); {
		case choices == 0 && w.NextWake().IsZero():
			w.t.Fatalf("the DAG hangs with %+v after %v", w.Counts(), w.story)
		case choices == 0:
			w.now = w.NextWake()
		default:
			if at := w.pick(choices); at < len(w.pending) {
				happen := w.pending[at]
				w.pending = slices.Delete(w.pending, at, at+1)
				happen()
			} else {
				id := w.running[at-len(w.pending)]
				w.end(Update{ID: id, Status: job.Completed, Code: w.status(w.steps[id.Cluster], id.Proc)})
			}
		}
	}
}

func (w *world) states() (states string) {
	for id := range dag.ID(len(w.nodes)) {
		states += string("wrpqPDFx"[w.Node(id).State])
	}
	return states
}

func TestStories(t *testing.T) {
	const three = "JOB a s / JOB b s / JOB c s / "
	for _, c := range []struct {
		dag      string
		fails    string // the steps that do, with status 7
		settings Settings
		want     string
	}{
		{dag: three + "PARENT a CHILD b / PARENT b CHILD c / RETRY a 1", fails: "a.JOB", want: "a a: Fxx 1"},
		{dag: three + "WEAK PARENT a CHILD b / PARENT b CHILD c", fails: "a.JOB", want: "a b c: FDD 1"},
		{dag: three + "PARENT a CHILD b / WEAK PARENT b CHILD c", fails: "a.JOB", want: "a: Fxx 1"},
		{dag: three + "PARENT a CHILD b / PARENT b CHILD c / DONE b", fails: "a.JOB", want: "a c: FDD 1"},
		{dag: "JOB a s / SCRIPT PRE a x / SCRIPT POST a x", fails: "a.JOB", want: "a.PRE a a.POST: D 0"},
		{dag: "JOB a s / SCRIPT PRE a x / SCRIPT POST a x", fails: "a.PRE", settings: Settings{AlwaysRunPost: true}, want: "a.PRE a.POST: D 0"},
		{dag: "JOB a s / SCRIPT PRE a x / SCRIPT POST a x / PRE_SKIP a 7", fails: "a.PRE", want: "a.PRE: D 0"},
		{dag: "JOB a s / RETRY a 5 UNLESS-EXIT 7", fails: "a.JOB", want: "a: F 1"},
		{dag: three + "RETRY a 5 / ABORT-DAG-ON a 7", fails: "a.JOB", settings: Settings{Limits: Limits{Jobs: 1}}, want: "a: Frr 7"},
		{dag: three + "FINAL f s / ABORT-DAG-ON a 7", fails: "a.JOB", want: "a b c f: FFFD 0"},
		{dag: "JOB a s / FINAL f s", fails: "f.JOB", want: "a f: DF 1"},
		{dag: "FINAL f s NOOP", want: ": D 0"},
		{dag: three + "PRIORITY c 1 / SERVICE v s", fails: "v.JOB", want: "v c a b: DDDF 0"},
		{dag: three + "PARENT a CHILD c", settings: Settings{Limits: Limits{Jobs: 1}, DepthFirst: true}, want: "b a c: DDD 0"},
		{dag: "JOB a s / PROVISIONER p s / FINAL f s", want: "p: wFw 1"},
	} {
		w := newWorld(t, c.dag, c.settings)
		w.status = func(step Step, _ int) int { return map[bool]int{true: 7}[step.Node+"."+step.Part == c.fails] }
		end := w.run(func() {})
		if got := fmt.Sprintf("%s: %s %d", strings.Join(w.story, " "), w.states(), end.Exit); got != c.want {
			t.Errorf("%s, where %q fails\ngives %s\nwant  %s", c.dag, c.fails, got, c.want)
		}
	}
}

func TestTolerance(t *testing.T) {
	for tolerance, want := range map[string]string{"0": "F 7,,,", "1 WAIT": "F 7,7,0,0", "2": "D 7,7,0,0", "49%": "F 7,7,,"} {
		w := newWorld(t, "JOB a s / SCRIPT POST a x $RETURN $EXIT_CODE_LIST / TOLERANCE a "+tolerance, Settings{})
		var argv []string
		w.jobs, w.status = 4, func(step Step, proc int) int {
			if step.Part == Jobs {
				return map[bool]int{true: 7}[proc < 2]
			}
			argv = w.arguments(0, dag.Post)
			return map[bool]int{true: 1}[argv[1] != "0"]
		}
		if w.run(func() {}); w.states()+" "+argv[2] != want {
			t.Errorf("TOLERANCE %s gives %s %v, want %s", tolerance, w.states(), argv, want)
		}
	}
}

func TestAHaltedDAGFinishesItsPostScriptsAndEnds(t *testing.T) {
	w := newWorld(t, "JOB a s / JOB b s NOOP / SCRIPT POST a x / PARENT a CHILD b", Settings{})
	end := w.run(func() { w.Halt(len(w.story) > 0) })
	if got := fmt.Sprint(w.story, w.states(), w.Status(), end.Exit, end.Rescue); got != "[a a.POST]Dr6 1 true" {
		t.Errorf("got %s", got)
	}
}

func TestALongChainNeedsNoStack(t *testing.T) {
	const nodes = 100_000
	var text strings.Builder
	for i := range nodes {
		fmt.Fprintf(&text, "JOB n%d s NOOP\nPARENT n%[1]d CHILD n%d\n", i, i+1)
	}
	for first, want := range map[int]State{0: Done, 1: Futile} {
		w := newWorld(t, text.String()+fmt.Sprintf("JOB n%d s NOOP\nSCRIPT PRE n0 x", nodes), Settings{})
		w.status = func(Step, int) int { return first }
		if w.run(func() {}); w.Node(nodes).State != want {
			t.Errorf("the last node is in state %d, want %d", w.Node(nodes).State, want)
		}
	}
}

// In any order of events and through any crashes, a DAG keeps to its throttles, runs nothing twice, and ends as it would have anyway.
func TestCrashesChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, text := rapid.IntRange(1, 8).Draw(t, "nodes"), "MAXJOBS narrow 1\n"
		for i := range nodes {
			text += fmt.Sprintf("JOB n%d s\n", i)
			lines := []string{"SCRIPT PRE n%d x", "SCRIPT POST n%d x", "RETRY n%d 2", "CATEGORY n%d narrow", "PRIORITY n%d 3"}
			for parent := range i {
				lines = append(lines, fmt.Sprintf("PARENT n%d CHILD n%%d", parent), fmt.Sprintf("WEAK PARENT n%d CHILD n%%d", parent))
			}
			for _, line := range rapid.SliceOfN(rapid.SampledFrom(lines), 0, 4).Draw(t, "lines") {
				text += fmt.Sprintf(line+"\n", i)
			}
		}
		if rapid.Bool().Draw(t, "final") {
			text += "FINAL f s\nSCRIPT POST f x\n"
		}
		limit, seed := rapid.IntRange(0, 3), rapid.Int().Draw(t, "seed")
		settings := Settings{SubmitAttempts: 2, Limits: Limits{Jobs: limit.Draw(t, "jobs"), Idle: limit.Draw(t, "idle"), Scripts: [3]int{limit.Draw(t, "pre"), 1}}}
		calm, stormy := newWorld(t, text, Settings{}), newWorld(t, text, settings)
		calm.status = func(step Step, _ int) int {
			status := [8]int{1, ReturnSubmitFailed}[crc32.ChecksumIEEE(fmt.Append(nil, seed, step))>>8%8]
			return max(status, map[bool]int{true: status}[step.Part == Jobs])
		}
		stormy.status, stormy.pick = calm.status, func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "next") }
		want, crashes := calm.run(func() {}), 0
		got := stormy.run(func() {
			if crashes < 5 && rapid.IntRange(0, 5).Draw(t, "crash") == 0 {
				crashes++
				stormy.crash()
			}
			narrow, work := 0, 0
			for _, id := range stormy.running {
				node, _ := stormy.DAG.Find(stormy.steps[id.Cluster].Node)
				narrow, work = narrow+int(stormy.DAG.Nodes[node].Category), work+1
			}
			if narrow > 1 || settings.Jobs > 0 && work > settings.Jobs || settings.Idle > 0 && work > settings.Idle {
				t.Fatalf("%v are in the queue", stormy.running)
			}
		})
		slices.Sort(calm.story)
		if slices.Sort(stormy.story); got.Exit != want.Exit || stormy.states() != calm.states() || !slices.Equal(stormy.story, calm.story) {
			t.Fatalf("%s\nends with %d %s %v\nand not   %d %s %v", text, got.Exit, stormy.states(), stormy.story, want.Exit, calm.states(), calm.story)
		}
	})
}
