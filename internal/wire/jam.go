package wire

import (
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Jammed reports whether a schedd has refused a call because it cannot write its queue, which may pass.
func Jammed(err error) bool {
	answer := status.Convert(err)
	return answer.Code() == codes.ResourceExhausted && (strings.Contains(answer.Message(), "write its queue") || strings.Contains(answer.Message(), "holds the queue"))
}
