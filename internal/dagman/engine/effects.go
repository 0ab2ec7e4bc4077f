package engine

import (
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
)

// Effects is what has been decided since the last [Engine.Advance]. The notes come first.
type Effects struct {
	Notes   []Note
	Submit  []dag.ID // each to be answered by [Engine.Sized] and [Engine.Submitted], or by [Engine.SubmitFailed]
	Scripts []Script // each by [Engine.ScriptEnded]
	Remove  []Removal
	// Interrupt says to kill the scripts that run. They must still be answered.
	Interrupt bool
}

// A Removal takes jobs out of the queue.
type Removal struct {
	IDs    []job.ID
	Reason string
}

// A Note tells of one thing that happened to a node.
type Note struct {
	What     What
	Node     dag.ID
	Try      int
	When     dag.When // of a script
	Job      Update
	Outcome  Outcome
	Replayed bool // an earlier process has told of it
}

// What is the kind of a [Note].
type What uint8

// The kinds.
const (
	NodeBegins What = iota // its first try
	ScriptStarted
	ScriptEnded
	ScriptDeferred
	Submitting
	Submitted
	SubmitRefused // and will be tried again
	SubmitFailed
	JobChanged
	JobsEnded
	Retrying
	NodeDone
	NodeFailed
	Aborted
)

func (e *Engine) note(id dag.ID, note Note) {
	note.Node, note.Try, note.Replayed = id, int(e.nodes[id].try), e.replaying
	e.out.Notes = append(e.out.Notes, note)
}
