package store

import (
	"cmp"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"
)

// Jobs start and end in no order, so changing their rows at once would rewrite a page or two for each. A commit appends
// its changes to the journal instead. Now and then a sweep takes them to the rows, in the order of the ids and a few with
// each commit, and drops that part of the journal. A crash in a sweep only has some of it done again.

const (
	// A sweep begins when the journal has this much, and more for each run, so that most runs have ended by then.
	leastSwept, sweptPerRun = 512 << 10, 2 << 10
	// A new schedd saves each run twice as its startd comes back, and should not have to sweep meanwhile.
	firstSweptPerRun = 5 << 10
	// changeBytes is what a change counts as, apart from its ad.
	changeBytes = 128
	// leastStep is how much of a sweep a commit does, beyond twice what it adds.
	leastStep = 32 << 10
)

// A change is a job's new row, or its place in the history.
type change struct {
	key, history, state int64
	own, worker, roster string
}

func (c change) size() int { return changeBytes + len(c.own) }

func (c change) append(to []byte) []byte {
	for _, number := range [...]int64{c.key, c.history, c.state} {
		to = protowire.AppendVarint(to, uint64(number))
	}
	return protowire.AppendString(protowire.AppendString(protowire.AppendString(to, c.own), c.worker), c.roster)
}

var errDamaged = errors.New("a row of the journal is damaged")

func decodeChanges(from []byte) (changes []change, _ error) {
	for len(from) > 0 {
		var c change
		for _, field := range [...]*int64{&c.key, &c.history, &c.state} {
			number, length := protowire.ConsumeVarint(from)
			if length < 0 {
				return nil, errDamaged
			}
			*field, from = int64(number), from[length:]
		}
		for _, field := range [...]*string{&c.own, &c.worker, &c.roster} {
			text, length := protowire.ConsumeString(from)
			if length < 0 {
				return nil, errDamaged
			}
			*field, from = text, from[length:]
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// A departure is a job that is in the history.
type departure struct{ key, seq int64 }

// journal is what the table of that name holds.
type journal struct {
	latest   map[int64]change            // of the jobs that stay, by key
	departed atomic.Pointer[[]departure] // for readers too, so it is only ever appended to or replaced
	rows     []int                       // their sizes
	lastRow  int64
	unswept  int // the size of the rows since the last sweep began
	sweep    sweep
	hasSwept bool   // since the store was opened
	buffer   []byte // for encoding
}

// A sweep is what remains to do, in this order.
type sweep struct {
	changed  []int64 // keys
	departed []departure
	rows     int
	indexed  int // how many departures the index has at its end
}

func (j *journal) departures() []departure {
	if list := j.departed.Load(); list != nil {
		return *list
	}
	return nil
}

func (j *journal) departuresByKey() []departure {
	departed := slices.Clone(j.departures())
	slices.SortFunc(departed, func(a, b departure) int { return cmp.Compare(a.key, b.key) })
	return departed
}

// note takes a row that has been committed.
func (j *journal) note(row int64, changes []change) {
	departed, size := j.departures(), 0
	for _, c := range changes {
		size += c.size()
		if c.history == 0 {
			j.latest[c.key] = c
		} else {
			delete(j.latest, c.key)
			departed = append(departed, departure{c.key, c.history})
		}
	}
	j.departed.Store(&departed)
	j.rows, j.lastRow, j.unswept = append(j.rows, size), row, j.unswept+size
}

func (j *journal) read(db *sql.DB) error {
	j.latest = map[int64]change{}
	rows, err := db.Query("SELECT seq, changes FROM journal ORDER BY seq")
	if err != nil {
		return err
	}
	var row int64
	var encoded sql.RawBytes
	return each(rows, func() error {
		changes, err := decodeChanges(encoded)
		j.note(row, changes)
		return err
	}, &row, &encoded)
}

func (j *journal) beginSweepIfDue(runs int) {
	perRun := sweptPerRun
	if !j.hasSwept {
		perRun = firstSweptPerRun
	}
	if j.sweep.rows > 0 || j.unswept < leastSwept+runs*perRun {
		return
	}
	departed := j.departuresByKey()
	j.hasSwept = true
	j.sweep, j.unswept = sweep{slices.Sorted(maps.Keys(j.latest)), departed, len(j.rows), len(departed)}, 0
}

// A step is the part of a sweep that one commit does.
type step struct {
	changed, departed, rows int
}

func (j *journal) nextStep(room int) (s step) {
	for ; room > 0 && s.changed < len(j.sweep.changed); s.changed++ {
		room -= j.latest[j.sweep.changed[s.changed]].size()
	}
	for ; room > 0 && s.departed < len(j.sweep.departed); s.departed++ {
		room -= changeBytes
	}
	for ; room > 0 && s.rows < j.sweep.rows; s.rows++ {
		room -= j.rows[s.rows] / 4 // dropping is cheap
	}
	return s
}

// swept takes a step that has been committed.
func (j *journal) swept(s step) {
	for _, key := range j.sweep.changed[:s.changed] {
		delete(j.latest, key)
	}
	j.sweep.changed, j.sweep.departed = j.sweep.changed[s.changed:], j.sweep.departed[s.departed:]
	j.rows, j.sweep.rows = j.rows[s.rows:], j.sweep.rows-s.rows
	if s.rows > 0 && j.sweep.rows == 0 {
		rest := slices.Clone(j.departures()[j.sweep.indexed:])
		j.departed.Store(&rest)
		j.sweep = sweep{}
	}
}

func (t *transaction) writeJournal(j *journal, changes []change) (done func()) {
	size := 0
	for _, c := range changes {
		size += c.size()
	}
	s := j.nextStep(leastStep + 2*size)
	t.sweep(j, s)
	if len(changes) == 0 {
		return func() { j.swept(s) }
	}
	encoded := slices.Grow(j.buffer[:0], size)
	for _, c := range changes {
		encoded = c.append(encoded)
	}
	t.exec("INSERT INTO journal VALUES (?, ?)", j.lastRow+1, encoded)
	if size < leastSwept {
		j.buffer = encoded
	}
	return func() {
		j.swept(s)
		j.note(j.lastRow+1, changes)
	}
}

func (t *transaction) sweep(j *journal, s step) {
	var changed, indexed []any
	for _, key := range j.sweep.changed[:s.changed] {
		if c, stays := j.latest[key]; stays {
			changed = append(changed, c.key, c.state, c.own, c.worker, []byte(c.roster))
		}
	}
	t.execRows("REPLACE INTO jobs VALUES %s", "(?,?,?,?,?)", changed)
	departed := j.sweep.departed[:s.departed]
	for _, d := range departed {
		indexed = append(indexed, d.key, d.seq)
	}
	t.execRows("INSERT OR IGNORE INTO history_by_id VALUES %s", "(?,?)", indexed)
	for len(departed) > 0 {
		first, count := departed[0].key, 1
		for count < len(departed) && departed[count].key == first+int64(count) {
			count++
		}
		t.exec("DELETE FROM jobs WHERE id >= ? AND id < ?", first, first+int64(count))
		departed = departed[count:]
	}
	if s.rows > 0 {
		t.exec("DELETE FROM journal WHERE seq <= ?", j.lastRow-int64(len(j.rows)-s.rows))
	}
}
