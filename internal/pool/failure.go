package pool

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// ErrNotRunning says that nothing answers where the pool should be.
var ErrNotRunning = errors.New("no pool is running")

// final wraps an error that a second try would not mend, or must not hide. It has no Unwrap, so no gRPC status shows through.
type final struct{ error }

// passing reports whether a try failed only because its daemon is away or busy.
func passing(err error) bool { return status.Code(err) == codes.Unavailable || wire.Busy(err) }

// A failure is a message for people, with the kind of fault for programs. It is no gRPC status, so nothing tries again.
type failure struct {
	error
	code codes.Code
}

func (f failure) Unwrap() error { return f.error }

// Code returns the kind of a call's error, as the daemon gave it or would have.
func Code(err error) codes.Code {
	if f, ok := errors.AsType[failure](err); ok {
		return f.code
	} else if errors.Is(err, ErrNotRunning) {
		return codes.Unavailable
	}
	return codes.Unknown
}

// plain strips gRPC's wrapping from a daemon's answer.
func plain(daemon string, err error) error {
	if last, ok := errors.AsType[final](err); ok {
		err = last.error
	}
	answer, ok := status.FromError(err)
	switch {
	case err == nil || !ok:
		return err
	case answer.Code() == codes.Canceled:
		return context.Canceled
	case answer.Code() == codes.Unavailable:
		return failure{fmt.Errorf("%s went away before it had answered in full", daemon), codes.Unavailable}
	}
	return failure{errors.New(answer.Message()), answer.Code()}
}
