package watch

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// A book is one event log.
type book struct {
	path  string
	whole bool           // all its jobs count, and not only those of the clusters in names
	names map[int]string // of batches, by cluster
	batch string         // the name for clusters that have no other
	held  map[int64]bool // the jobs that the schedd said are; no event tells of one that is submitted so
	jobs  map[int64]entry
}

func newBook(path string) *book {
	return &book{path: path, names: map[int]string{}, held: map[int64]bool{}, jobs: map[int64]entry{}}
}

type entry struct {
	group *group
	state *int // the count of its group's that it is in
}

type group struct {
	row
	making int       // clusters that may still get jobs
	left   time.Time // when its latest job ended
	meter  speedometer
}

// A ledger turns events into rows.
type ledger struct {
	by       string              // batch, cluster or log
	showPath func(string) string // of a log
	// readAt, if set, dates the end of a job in place of its event.
	readAt func() time.Time

	named  map[string]*group
	groups []*group
}

func (l *ledger) groupOf(b *book, event eventlog.Raw) *group {
	name := strconv.Itoa(event.Cluster)
	switch l.by {
	case "log":
		name = b.path
	case "batch":
		if b.names[event.Cluster] == "" {
			b.names[event.Cluster] = cmp.Or(batchIn(event), b.batch, "ID: "+name)
		}
		name = b.names[event.Cluster]
	}
	if l.named[name] == nil {
		g := &group{row: row{ID: event.Cluster, Name: name}}
		l.named[name], l.groups = g, append(l.groups, g)
		if l.by == "log" {
			g.Name = l.showPath(name)
		}
	}
	return l.named[name]
}

// batchIn returns the name that a submit's event gives, if any.
func batchIn(event eventlog.Raw) string {
	submit, _ := event.Event().Body.(eventlog.Submit)
	for _, attribute := range submit.Attributes {
		if strings.EqualFold(attribute.Name, "JobBatchName") {
			return job.Of(job.Packed("Name = " + attribute.Value + "\n")).Text("Name")
		}
	}
	return ""
}

// note reports whether an event changes any row.
func (l *ledger) note(b *book, event eventlog.Raw) bool {
	if _, picked := b.names[event.Cluster]; !picked && !b.whole {
		return false
	}
	key := job.ID{Cluster: event.Cluster, Proc: event.Proc}.Key()
	e := b.jobs[key]
	g := e.group
	ended := g != nil && (e.state == &g.Done || e.state == &g.Failed || e.state == &g.Removed)
	switch {
	case event.Type == eventlog.TypeClusterSubmit:
		l.groupOf(b, event).making++
		return true
	case event.Type == eventlog.TypeClusterRemove:
		g = l.groupOf(b, event)
		g.making = max(g.making-1, 0)
		return true
	case event.Type == eventlog.TypeSubmit && (g == nil || ended): // a new pool counts from 1 again
		g = l.groupOf(b, event)
		if e = (entry{g, &g.Idle}); b.held[key] {
			e.state = &g.Held
		}
		g.Total, *e.state, b.jobs[key] = g.Total+1, *e.state+1, e
		return true
	case g == nil || ended:
		return false
	}
	state := l.stateAfter(g, event)
	if state == nil {
		return false
	}
	*e.state--
	*state++
	b.jobs[key] = entry{g, state}
	return true
}

// stateAfter returns nil for an event that leaves its job as it was.
func (l *ledger) stateAfter(g *group, raw eventlog.Raw) *int {
	switch raw.Type {
	case eventlog.TypeExecute, eventlog.TypeGridSubmit:
		return &g.Running
	case eventlog.TypeEvicted, eventlog.TypeReleased, eventlog.TypeShadowException, eventlog.TypeReconnectFailed:
		return &g.Idle
	case eventlog.TypeHeld:
		hold, _ := raw.Event().Body.(eventlog.Held)
		g.Cause = fmt.Sprintf("Job %d.%d was held: %s", raw.Cluster, raw.Proc, hold.Reason)
		return &g.Held
	case eventlog.TypeTerminated, eventlog.TypeAborted:
		event := raw.Event()
		if g.left = event.Time; l.readAt != nil {
			g.left = l.readAt()
		}
		if end, _ := event.Body.(eventlog.Terminated); raw.Type == eventlog.TypeAborted {
			return &g.Removed
		} else if end.BySignal || end.Code != 0 {
			return &g.Failed
		}
		return &g.Done
	}
	return nil
}

func (l *ledger) rows(now time.Time) (rows []row) {
	for _, g := range l.groups {
		r := g.row
		if r.Held == 0 {
			r.Cause = ""
		}
		if r.active()+g.making == 0 {
			r.Finished = cmp.Or(g.left, now).Truncate(time.Second).UTC()
		} else if r.perSecond = g.meter.note(now, r.ended()); r.perSecond > 0 && g.making == 0 {
			r.LeftSeconds = int(math.Ceil(float64(r.ahead()) / r.perSecond))
		}
		rows = append(rows, r)
	}
	return rows
}
