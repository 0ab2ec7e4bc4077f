package dagman

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/osfile"
)

const (
	journalSuffix = ".journal"
	journalFormat = 1
)

// A Record is one line of a DAG's journal, with one of its fields set. The journal has what the schedd cannot
// know: the outcomes of scripts and of submits that failed. The rest is there for tools.
type Record struct {
	Begin   *Begin   `json:"begin,omitempty"`
	Script  *Started `json:"script,omitempty"`
	Aborted []byte   `json:"aborted,omitempty"` // by this node
	Step    *Stepped `json:"step,omitempty"`
	Failed  *Failed  `json:"failed,omitempty"`
	Warning string   `json:"warning,omitempty"`
	End     *End     `json:"end,omitempty"`
}

// Begin is the first record. Another follows when a new job takes the run over.
type Begin struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	Job    string `json:"job"`              // the GlobalJobId of its DAGMan
	Rescue string `json:"rescue,omitempty"` // that the run began with
}

// Started says that a PRE or POST script runs, or has asked to be run again later.
type Started struct {
	Node     []byte `json:"node"`
	At       int64  `json:"at"`
	Deferred bool   `json:"deferred,omitempty"`
}

// Stepped is the outcome of a step.
type Stepped struct {
	Node   []byte `json:"node"` // which need not be UTF-8
	Try    int    `json:"try"`
	Part   string `json:"part"`
	Status int    `json:"status"`
	Cause  string `json:"cause,omitempty"`
	Stderr string `json:"stderr,omitempty"` // the end of a failed script's
}

// Failed says that a node has used up its tries. A recovery says so again.
type Failed struct {
	Node  []byte `json:"node"`
	Tries int    `json:"tries"`
	Part  string `json:"part"`
	Cause string `json:"cause"`
	Job   string `json:"job,omitempty"` // the first of its jobs that failed
}

// End is the last record.
type End struct {
	Exit   int    `json:"exit"`
	Rescue string `json:"rescue,omitempty"`
	Cause  string `json:"cause,omitempty"` // if no node ran
}

// A Journal is what a DAG's latest run has recorded.
type Journal struct {
	Begin    // empty if there is none
	Steps    []Stepped
	Failed   []Failed
	Scripts  map[string]Started // by node, those with no outcome yet
	Aborted  string             // by this node
	Warnings []string
	End      *End

	whole int64 // the bytes of the lines that are complete
}

// ReadJournal returns an empty one for a DAG that has never run.
func (o *Options) ReadJournal() (*Journal, error) {
	return o.ReadOn(&Journal{})
}

// ReadOn adds to a journal what has been recorded since it was read.
func (o *Options) ReadOn(j *Journal) (*Journal, error) {
	file, err := osfile.Follow(o.At(journalSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	for lines := bufio.NewReader(io.NewSectionReader(file, j.whole, math.MaxInt64-j.whole)); ; {
		// A line that a crash cut short was never acted on, and nor was any after it.
		var record Record
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) || err == nil && json.Unmarshal(line, &record) != nil {
			return j, nil
		} else if err != nil {
			return nil, err
		}
		if j.add(record); j.Format > journalFormat {
			return nil, fmt.Errorf("%s has format %d, and this Kuntur reads up to format %d; use the newer Kuntur that wrote it", o.Path(journalSuffix), j.Format, journalFormat)
		}
		j.whole += int64(len(line))
	}
}

func (j *Journal) add(record Record) {
	switch {
	case record.Begin != nil:
		j.Begin, j.Scripts = *record.Begin, map[string]Started{}
	case record.Script != nil && j.Scripts != nil:
		j.Scripts[string(record.Script.Node)] = *record.Script
	case record.Aborted != nil:
		j.Aborted = string(record.Aborted)
	case record.Step != nil:
		if record.Step.Part == dag.Pre.String() || record.Step.Part == dag.Post.String() {
			delete(j.Scripts, string(record.Step.Node))
		}
		j.Steps = append(j.Steps, *record.Step)
	case record.Failed != nil:
		j.Failed = append(j.Failed, *record.Failed)
	case record.End != nil:
		j.End = record.End
	default:
		j.Warnings = append(j.Warnings, record.Warning)
	}
}

func (j *Journal) past() engine.Past {
	past := engine.Past{}
	for _, s := range j.Steps {
		past[engine.Step{Node: string(s.Node), Try: s.Try, Part: s.Part}] = engine.Outcome{Status: s.Status, Cause: s.Cause}
	}
	return past
}

// A journalist appends records. Any goroutine may call add: a script's outcome is written the moment that it is known.
type journalist struct {
	file    *os.File
	unsaved atomic.Bool
	named   bool // its directory has been synced
	failure atomic.Pointer[error]
}

// openJournal goes on after the lines of an earlier one, if any.
func (o *Options) openJournal(earlier *Journal) (*journalist, error) {
	file, err := osfile.OpenFile(o.At(journalSuffix), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err == nil {
		err = os.Truncate(file.Name(), earlier.whole)
	}
	return &journalist{file: file}, err
}

func (j *journalist) add(record Record) {
	line, err := json.Marshal(record)
	if err == nil {
		_, err = j.file.Write(append(line, '\n'))
	}
	if err != nil {
		j.failure.CompareAndSwap(nil, &err)
	}
	if record.Step != nil || record.End != nil || record.Begin != nil && record.Begin.Rescue != "" {
		j.unsaved.Store(true)
	}
}

// sync makes the outcomes durable, before anything is done on the strength of them.
func (j *journalist) sync() error {
	if failure := j.failure.Load(); failure != nil {
		return *failure
	}
	if !j.unsaved.Swap(false) {
		return nil
	}
	if !j.named {
		_ = osfile.Sync(filepath.Dir(j.file.Name())) // not every file system can sync a directory
		j.named = true
	}
	return j.file.Sync()
}

// Failures returns the nodes that have failed, each once and in that order.
func (j *Journal) Failures() []Failed {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(j.Failed), func(f Failed) bool {
		again := seen[string(f.Node)]
		seen[string(f.Node)] = true
		return again
	})
}

// noteFailure takes the notes of a replay too, since a node may fail while no DAGMan runs.
func (r *run) noteFailure(note engine.Note) {
	switch name := r.Nodes[note.Node].Name; note.What {
	case engine.Aborted:
		r.journal.add(Record{Aborted: []byte(name)})
	case engine.NodeFailed:
		failure := r.engine.Node(note.Node).Failure
		record := &Failed{Node: []byte(name), Tries: note.Try + 1, Part: failure.Part, Cause: failure.Cause}
		if failure.Job.ID.Cluster != 0 {
			record.Job = failure.Job.ID.String()
		}
		r.journal.add(Record{Failed: record})
	}
}

func (r *run) noteScript(node *dag.Node, when dag.When, deferred bool) {
	if when != dag.Hold {
		r.journal.add(Record{Script: &Started{Node: []byte(node.Name), At: time.Now().Unix(), Deferred: deferred}})
	}
}
