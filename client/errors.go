package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

// The kinds of failure, for [errors.Is]. An error's own text has the cause and the remedy.
var (
	// ErrUnavailable says that the pool is not running, cannot be started, or cannot be reached.
	ErrUnavailable = errors.New("the pool is not available")
	// ErrDenied says that the caller has no identity there, or not the right to do this.
	ErrDenied = errors.New("permission denied")
	// ErrInvalid says that a description or another argument is wrong. Nothing was changed.
	ErrInvalid = errors.New("the request is not valid")
	// ErrNotFound says that there is no such job or schedd.
	ErrNotFound = errors.New("not found")
	// ErrState says that a job's state does not allow this.
	ErrState = errors.New("its state does not allow that")
	// ErrClosed says that [Client.Close] has been called.
	ErrClosed = errors.New("the client is closed")
)

// A JobError is why one job was left alone. A call that fails for several returns them joined, as by [errors.Join].
type JobError struct {
	Job JobID
	Err error
}

func (e *JobError) Error() string { return fmt.Sprintf("job %v: %v", e.Job, e.Err) }

// Unwrap returns Err.
func (e *JobError) Unwrap() error { return e.Err }

// A fault has a cause's words, and is of one of the kinds.
type fault struct {
	message string
	kind    error
}

func (f fault) Error() string { return f.message }
func (f fault) Unwrap() error { return f.kind }

var errNotQueued = fault{"not in the queue", ErrNotFound}

func invalid(format string, args ...any) error {
	return fault{fmt.Sprintf(format, args...), ErrInvalid}
}

// classify gives an error from within its kind.
func classify(err error) error {
	if problems, ok := errors.AsType[source.Problems](err); ok {
		var lines []string
		for _, problem := range problems {
			lines = append(lines, inOwnTerms(problem))
		}
		return invalid("%s", strings.Join(lines, "\n"))
	}
	switch pool.Code(err) {
	case codes.Unavailable:
		return fault{err.Error(), ErrUnavailable}
	case codes.PermissionDenied, codes.Unauthenticated:
		return fault{err.Error(), ErrDenied}
	case codes.NotFound:
		return fault{err.Error(), ErrNotFound}
	case codes.InvalidArgument:
		return fault{err.Error(), ErrInvalid}
	case codes.DeadlineExceeded: // the schedd may notice first
		return context.DeadlineExceeded
	default:
		return err
	}
}
