package pool

import (
	"errors"

	"google.golang.org/grpc/codes"
)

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
