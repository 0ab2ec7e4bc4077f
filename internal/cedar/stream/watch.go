package stream

import (
	"errors"
	"os"
	"time"
)

// Watch calls gone, in another goroutine, if the peer hangs up before it sends more. Until stop the stream may be written, but not read.
func (s *Stream) Watch(gone func()) (stop func()) {
	over := make(chan struct{})
	go func() {
		defer close(over)
		if _, err := s.reader.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			gone()
		}
	}()
	return func() {
		_ = s.conn.SetDeadline(time.Unix(1, 0)) // a closed connection has ended the read too
		<-over
		_ = s.conn.SetDeadline(time.Time{})
	}
}
