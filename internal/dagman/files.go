package dagman

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/dagman/shown"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// files are those that only others read. One that cannot be written draws a warning, and stops nothing.
type files struct {
	views     []*view
	jobStates *shown.JobStates // nil if there is no such log
	replaying bool             // the log has yet to say that recovery is over
	rescue    string
	troubled  map[string]bool
}

// A view is a file that is written anew from a snapshot, while the DAG goes on.
type view struct {
	what         string
	write        func(*shown.Snapshot) error
	interval     time.Duration
	always, once bool
	stale, busy  bool
	notBefore    time.Time
	writing      sync.WaitGroup
	lastError    error // read once writing is over
}

const (
	shortestInterval = time.Second
	// restFactor is how many times as long as a write took a view then rests, so that a huge one takes little of the machine.
	restFactor = 4
)

// beginFiles follows the DAG's parse.
func (r *run) beginFiles(rescue string, recovers bool) {
	r.files = files{rescue: rescue, troubled: map[string]bool{}}
	if status := r.StatusFile; status != nil {
		interval := max(time.Duration(status.Seconds)*time.Second, shortestInterval)
		r.views = append(r.views, &view{what: "NODE_STATUS_FILE", interval: interval, always: status.Always, stale: true, write: func(s *shown.Snapshot) error {
			return rewrite(r.abs(status.File), func(w io.Writer) error { return s.WriteStatus(w, interval) })
		}})
	}
	if r.Dot != nil {
		v := &view{what: "DOT file", interval: shortestInterval, once: !r.Dot.Update, stale: recovers, write: r.drawer()}
		r.views = append(r.views, v)
		if !recovers {
			r.refresh(v, shown.Outset(time.Now(), r.DAG))
		}
	}
	if r.JobStates != "" {
		r.beginJobStates(recovers)
	}
}

func (r *run) drawer() func(*shown.Snapshot) error {
	var header string
	if r.Dot.Header != "" {
		var err error
		header, err = source.ReadFile(r.abs(r.Dot.Header))
		r.unwritten("header of the DOT file", err)
	}
	number := 0
	return func(s *shown.Snapshot) error {
		path := r.abs(r.Dot.File)
		if r.Dot.Numbered {
			for exists(fmt.Sprint(path, ".", number)) {
				number++
			}
			path = fmt.Sprint(path, ".", number)
		}
		return rewrite(path, func(w io.Writer) error { return s.WriteDot(w, header) })
	}
}

func (r *run) unwritten(what string, err error) {
	if err != nil && !r.troubled[what] {
		r.troubled[what] = true
		r.warn(fmt.Sprintf("the %s is not written: %v", what, err))
	}
}

// due returns when a view is next to be written, if it is.
func (v *view) due() (time.Time, bool) { return v.notBefore, !v.busy && (v.stale || v.always) }

func (r *run) nextView() (next time.Time) {
	for _, v := range r.views {
		if due, ok := v.due(); ok && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next
}

// show takes what the engine has just decided.
func (r *run) show(now time.Time, notes []engine.Note) {
	if r.jobStates != nil {
		r.logJobStates(now, notes)
	}
	var snapshot *shown.Snapshot
	for _, v := range r.views {
		v.stale = v.stale || len(notes) > 0 && !v.once
		if due, ok := v.due(); ok && !now.Before(due) {
			if snapshot == nil {
				snapshot = shown.Take(now, r.engine, nil)
			}
			r.refresh(v, snapshot)
		}
	}
}

func (r *run) refresh(v *view, s *shown.Snapshot) {
	v.stale, v.busy = false, true
	v.writing.Add(1)
	go func() {
		err := v.write(s)
		rest := max(v.interval, restFactor*time.Since(s.Time))
		v.lastError = err
		v.writing.Done()
		r.post(func() {
			v.busy, v.notBefore = false, time.Now().Add(rest)
			r.unwritten(v.what, err)
		})
	}()
}

// endFiles has every file whole before DAGMan's job ends.
func (r *run) endFiles(end engine.End) {
	s := shown.Take(time.Now(), r.engine, &end)
	for _, v := range r.views {
		v.writing.Wait()
		r.unwritten(v.what, v.lastError)
		if !v.once {
			r.unwritten(v.what, v.write(s))
		}
	}
	metrics := r.settings.metrics
	metrics.Began, metrics.Self = r.began, r.self.ID.Cluster
	if parent, ok := job.Of(r.self.Ad).Value("DAGManJobId").AsInt(); ok {
		metrics.Parent = int(parent)
	}
	if digits, ok := strings.CutPrefix(r.rescue, r.Path(".rescue")); ok {
		metrics.Rescue, _ = strconv.Atoi(digits) // a file of another name has no number
	}
	r.unwritten("metrics file", rewrite(r.At(".metrics"), func(w io.Writer) error { return s.WriteMetrics(w, metrics) }))
	if r.jobStates != nil {
		r.jobStates.Own(s.Time, fmt.Sprint("DAGMAN_FINISHED ", end.Exit))
		r.flushJobStates()
	}
}

func (r *run) beginJobStates(recovers bool) {
	r.jobStates, r.replaying = shown.NewJobStates(r.DAG, r.tagOf), recovers
	if path := r.abs(r.JobStates); isRegular(path) && (recovers || r.rescue != "") {
		file, err := os.Open(path)
		if err == nil {
			err = cmp.Or(r.jobStates.Read(file, recovers, r.rescue != ""), file.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			r.warn("the JOBSTATE_LOG cannot be read, so it may repeat itself: " + err.Error())
		}
	}
	now := time.Now()
	r.jobStates.Own(now, "DAGMAN_STARTED "+r.self.ID.String())
	if recovers {
		r.jobStates.Own(now, "RECOVERY_STARTED")
	}
	r.flushJobStates()
}

func (r *run) logJobStates(now time.Time, notes []engine.Note) {
	live := func() {
		if r.replaying {
			r.jobStates.Own(now, "RECOVERY_FINISHED")
			r.replaying = false
		}
	}
	for _, note := range notes {
		if !note.Replayed {
			live()
		}
		r.jobStates.Tell(now, note)
	}
	live()
	r.flushJobStates()
}

func (r *run) flushJobStates() {
	if lines := r.jobStates.Lines(); len(lines) > 0 {
		r.unwritten("JOBSTATE_LOG", appendTo(r.abs(r.JobStates), lines))
	}
}

func (r *run) tagOf(node *dag.Node) string {
	if node.Inline != nil {
		return shown.Tag(node.Inline.Text)
	}
	path := r.abs(dag.Within(node.Dir, node.Submit))
	if node.SubDAG || !isRegular(path) {
		return ""
	}
	text, _ := source.ReadFile(path) // its submit says what is wrong with it
	return shown.Tag(text)
}
