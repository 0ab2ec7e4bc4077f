package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"

	"github.com/kuntur-htc/kuntur/internal/pool"
)

// A kind is a sort of failure, as the HTTP status that it has.
type kind int

const (
	invalid     kind = http.StatusBadRequest
	noToken     kind = http.StatusUnauthorized
	denied      kind = http.StatusForbidden
	notFound    kind = http.StatusNotFound
	wrongState  kind = http.StatusConflict
	busy        kind = http.StatusTooManyRequests
	failed      kind = http.StatusInternalServerError
	unavailable kind = http.StatusServiceUnavailable
)

func (k kind) MarshalText() ([]byte, error) {
	return []byte(map[kind]string{
		invalid: "invalid", noToken: "no_token", denied: "denied", notFound: "not_found",
		wrongState: "wrong_state", busy: "busy", failed: "failed", unavailable: "unavailable",
	}[k]), nil
}

// A failure is the one shape of the API's errors.
type failure struct {
	Kind     kind      `json:"kind"`
	Message  string    `json:"message"`
	Remedy   string    `json:"remedy,omitempty"`
	Problems []problem `json:"problems,omitempty"`
}

type problem struct {
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

func (f *failure) Error() string { return f.Message }

func (k kind) errorf(format string, args ...any) *failure {
	return &failure{Kind: k, Message: fmt.Sprintf(format, args...)}
}

func (f *failure) so(remedy string) *failure {
	f.Remedy = remedy
	return f
}

func (f *failure) body() any { return map[string]*failure{"error": f} }

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	k := failed
	switch code := pool.Code(err); {
	case errors.Is(err, context.DeadlineExceeded) || code == codes.DeadlineExceeded:
		return unavailable.errorf("the pool has not answered in time").so("try again, or see `kuntur doctor`")
	case code == codes.Unavailable:
		k = unavailable
	case code == codes.Unauthenticated:
		k = noToken
	case code == codes.PermissionDenied:
		k = denied
	case code == codes.NotFound:
		k = notFound
	case code == codes.InvalidArgument:
		k = invalid
	case code == codes.FailedPrecondition:
		k = wrongState
	case code == codes.ResourceExhausted:
		k = busy
	}
	return k.errorf("%v", err)
}

func fail(w http.ResponseWriter, f *failure) {
	if f.Kind == noToken {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	reply(w, int(f.Kind), f.body())
}

func reply(w http.ResponseWriter, status int, body any) {
	text, err := json.Marshal(body)
	if err != nil {
		fail(w, failureOf(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // the reader may have gone
}
