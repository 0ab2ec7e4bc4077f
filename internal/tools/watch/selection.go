package watch

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A selection picks the batches that any of its parts does.
type selection struct {
	everyone bool
	owners   []string
	clusters []int64
	from     int64 // all with this id or a higher one, unless it is 0
	names    []string
	namers   []string // whose batches the names are for; nil for anyone's
}

func (s selection) empty() bool {
	return !s.everyone && s.from == 0 && len(s.owners)+len(s.clusters)+len(s.names) == 0
}

// queries returns what the schedd is asked, which may be for more than is picked.
func (s selection) queries() (queries []*wire.BatchQuery) {
	if s.everyone || s.from > 0 || s.names != nil && s.namers == nil {
		queries = append(queries, &wire.BatchQuery{})
	} else if s.names != nil || s.owners != nil {
		queries = append(queries, &wire.BatchQuery{Owners: slices.Concat(s.owners, s.namers)})
	}
	if s.clusters != nil {
		queries = append(queries, &wire.BatchQuery{Clusters: s.clusters})
	}
	return queries
}

// calls returns the name by which a batch is picked, or "".
func (s selection) calls(b *wire.JobBatch) string {
	at := slices.IndexFunc(s.names, func(name string) bool { return answersTo(b, name) })
	if at < 0 || s.namers != nil && !slices.Contains(s.namers, b.Owner) {
		return ""
	}
	return s.names[at]
}

// answersTo lets a name leave out the cluster that ends it, so that a DAG is found by its file and a sweep by its program.
func answersTo(b *wire.JobBatch, name string) bool {
	return b.Name == name || b.Name == name+"+"+strconv.FormatInt(b.Id, 10)
}

func (s selection) picks(b *wire.JobBatch) bool {
	return s.everyone || slices.Contains(s.owners, b.Owner) || s.from > 0 && b.Id >= s.from || s.calls(b) != ""
}

// A listed batch is in an answer of the schedd's.
type listed struct {
	*wire.JobBatch
	asked bool // for, by one of its clusters
}

// A tracker decides which batches are rows: those that had not finished when the watch began, those that came later,
// and those that were asked for by cluster or, failing any other of that name, by name.
type tracker struct {
	selection
	begun  bool
	past   int64 // the highest id in the first answer
	rows   map[int64]row
	meters map[int64]*speedometer
}

func newTracker(s selection) *tracker {
	return &tracker{selection: s, rows: map[int64]row{}, meters: map[int64]*speedometer{}}
}

// take returns the rows after a look at the batches, of which the latest is first.
func (t *tracker) take(now time.Time, batches []listed) []row {
	present, going := make(map[int64]bool, len(batches)), map[[2]string]bool{}
	for _, b := range batches {
		present[b.Id] = true
		if !t.begun {
			t.past = max(t.past, b.Id)
		}
		if b.Finished == 0 {
			going[[2]string{b.Owner, b.Name}], going[[2]string{b.Owner, cmp.Or(t.calls(b.JobBatch), b.Name)}] = true, true
		}
	}
	for _, b := range batches {
		_, known := t.rows[b.Id]
		if label := [2]string{b.Owner, t.calls(b.JobBatch)}; !t.begun && label[1] != "" && !going[label] {
			known, going[label] = true, true
		}
		if known || b.asked || t.picks(b.JobBatch) && (b.Finished == 0 || b.Id > t.past) {
			t.rows[b.Id] = t.rowOf(now, b.JobBatch)
		}
	}
	for id, r := range t.rows {
		switch {
		case present[id] || r.over():
		case going[[2]string{r.Owner, r.Name}]: // a new schedd knows it by the first cluster that is left
			delete(t.rows, id)
		default: // it finished unseen, and has been forgotten, so how the rest ended is not known
			r.Finished, r.Idle, r.Running, r.Held, r.LeftSeconds, r.perSecond = now.Truncate(time.Second).UTC(), 0, 0, 0, 0, 0
			t.rows[id] = r
		}
	}
	t.begun = true
	return slices.SortedFunc(maps.Values(t.rows), func(a, b row) int { return cmp.Compare(a.ID, b.ID) })
}

func (t *tracker) rowOf(now time.Time, b *wire.JobBatch) row {
	const exactEnough = 30 // seconds left, for a rate to be worked out from them
	r := row{
		ID: int(b.Id), Name: b.Name, Owner: b.Owner, DAG: b.Dag, LeftSeconds: int(b.SecondsLeft),
		counts: counts{int(b.Total), int(b.Done), int(b.Failed), int(b.Removed), int(b.Idle), int(b.Running), int(b.Held)},
	}
	switch {
	case b.Finished != 0:
		r.Finished = time.Unix(b.Finished, 0).UTC()
	case !r.DAG && r.active() == 0: // its jobs are left in the queue
		r.Finished = cmp.Or(t.rows[b.Id].Finished, now.Truncate(time.Second).UTC())
	}
	if r.LeftSeconds == 0 {
		delete(t.meters, b.Id)
		return r
	}
	if t.meters[b.Id] == nil {
		t.meters[b.Id] = &speedometer{}
	}
	if r.perSecond = t.meters[b.Id].note(now, r.ended()); r.LeftSeconds >= exactEnough || r.perSecond == 0 {
		r.perSecond = float64(r.ahead()) / float64(r.LeftSeconds)
	}
	return r
}
