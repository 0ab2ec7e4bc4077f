// Package backend is what the gridmanager needs of a type of grid resource.
package backend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A Backend is one resource, for one user, in a process that has that user's credentials.
//
// The process may be killed at any moment, so each call may be repeated, by a Backend that remembers nothing.
// Calls come from many goroutines, but a run is in only one at a time. An error that is not a [*Refusal] means that
// the resource is out of reach: the run waits, and the error's text says why. A Backend bounds its own calls to the
// resource by GridSettings.CallSeconds, and not its transfers.
type Backend interface {
	// Submit queues the run, with its input files, and returns the resource's id for it: one word. After an error that is
	// not a [*Refusal] or [Undone], it is called again only if Follow finds the run [Absent]. Even so the first may yet
	// arrive, and the job must not run twice for one key.
	Submit(ctx context.Context, run Run) (id string, _ error)
	// Follow says how each run stands, in their order. One without an ID is looked for by its key.
	// With no runs it tests whether the resource answers.
	Follow(ctx context.Context, runs []Run) ([]Sighting, error)
	// Cancel asks for runs to end, including those without an ID. It is repeated until each is [Over] or [Absent].
	Cancel(ctx context.Context, runs []Run) error
	// Collect brings back the files of a run that is [Over] and still wanted, syncs them, and may complete its end.
	Collect(ctx context.Context, run Run, end *wire.Finished) error
	// Forget removes what is left of a run whose outcome the schedd has committed. It may never have been submitted.
	Forget(ctx context.Context, run Run) error
}

// A Run is one try of a job. A release or a retry makes another.
type Run struct {
	Job job.ID
	Key string      // letters, digits, "." and "_"; no other run anywhere has it
	ID  string      // "" until it is known
	Ad  *classad.Ad // not to be changed
	// Missed says that it was looked for in vain, so a submit may still be on its way.
	Missed bool
}

// Phase is how far a run has come.
type Phase int

// The phases. A run that has an ID and is then Absent was lost, and its job is held.
const (
	Absent Phase = iota
	Waiting
	Running
	Over
)

// A Sighting is a run as its resource has it.
type Sighting struct {
	Phase   Phase
	ID      string
	Reason  string    // why it is Waiting, in the resource's words
	Started time.Time // zero if it has not
	Host    string
	// End is for a run that is Over: an Exit, or else a Failure, which holds the job. With neither the job runs again.
	End *wire.Finished
}

// A Refusal is an error that trying again would not mend. It holds the job.
type Refusal struct {
	Code    job.HoldCode
	Subcode int32
	Reason  string
}

func (r *Refusal) Error() string { return r.Reason }

// TransferRefusal is the refusal for a failure to move files, one way or the other as the code says.
func TransferRefusal(code job.HoldCode, what string, err error) error {
	if known, ok := errors.AsType[*Refusal](err); ok {
		return known
	}
	if _, tooLarge := errors.AsType[transfer.TooLarge](err); tooLarge {
		code = map[job.HoldCode]job.HoldCode{job.HoldInputTransfer: job.HoldInputTooLarge, job.HoldOutputTransfer: job.HoldOutputTooLarge}[code]
	}
	return &Refusal{Code: code, Subcode: osfile.Errno(err), Reason: fmt.Sprintf("%s: %v", what, err)}
}

// Undone marks an error of Submit after which the resource certainly does not have the run, so that a hold or a
// removal need not wait for the resource to come back.
type Undone struct{ Cause error }

func (u Undone) Error() string { return u.Cause.Error() }
func (u Undone) Unwrap() error { return u.Cause }
