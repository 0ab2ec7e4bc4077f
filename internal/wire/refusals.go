package wire

import (
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Jammed reports whether a schedd has refused a call because it cannot write its queue, which may pass.
func Jammed(err error) bool {
	answer := status.Convert(err)
	return answer.Code() == codes.ResourceExhausted && (strings.Contains(answer.Message(), "write its queue") || strings.Contains(answer.Message(), "holds the queue"))
}

const busyPrefix = "the schedd is busy: "

// ErrBusy returns the answer to a call of which nothing was done, and which is to be made again after a pause.
func ErrBusy(why string) error { return status.Error(codes.ResourceExhausted, busyPrefix+why) }

const fullQueue = "its queue is full"

// ErrFull is [ErrBusy] for a submit that no earlier try has queued, so that it may safely be given up.
func ErrFull(limit int) error {
	return ErrBusy(fmt.Sprintf("%s until it has fewer than %d jobs (FULL_QUEUE_JOBS)", fullQueue, limit))
}

// Full reports whether an answer came from [ErrFull].
func Full(err error) bool {
	return Busy(err) && strings.HasPrefix(status.Convert(err).Message(), busyPrefix+fullQueue)
}

// Busy reports whether an answer came from [ErrBusy].
func Busy(err error) bool {
	answer := status.Convert(err)
	return answer.Code() == codes.ResourceExhausted && strings.HasPrefix(answer.Message(), busyPrefix)
}
