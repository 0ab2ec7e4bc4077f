package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	heartbeat = 15 * time.Second
	// writePatience is how long a reader may take nothing. Nothing is queued for it meanwhile: what feeds it waits too.
	writePatience = 30 * time.Second
)

// A stream is an answer in server-sent events. It begins with its first, so that an early failure has its HTTP status.
type stream struct {
	writer http.ResponseWriter
	cancel context.CancelFunc
	expiry time.Time // of its token, or zero

	mu          sync.Mutex
	begun, over bool
	pulse       *time.Timer
}

// openStream turns a call into a stream, and returns a context that lasts as long as its reader and its token.
func (r *request) openStream() (context.Context, error) {
	mine, all := r.caller.streams, r.server.callers.streams
	if !mine.take() {
		return nil, busy.errorf("this user has as many streams open as the limit of %d", cap(mine)).so("close some")
	} else if !all.take() {
		mine.leave()
		return nil, busy.errorf("the server has as many streams open as its limit of %d", cap(all)).so("try again later")
	}
	r.leave()
	r.leave = func() { mine.leave(); all.leave() }
	ctx, cancel := r.caller.whileValid(r.Context())
	s := &stream{writer: r.writer, cancel: cancel, expiry: r.caller.expiry}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.stream, s.pulse = s, time.AfterFunc(heartbeat, func() { _ = s.write(":\n\n") }) // a failure ends the context
	return ctx, nil
}

func (s *stream) send(name string, data any) error {
	text, err := json.Marshal(data) // which has no line break
	if err != nil {
		return err
	}
	return s.write(fmt.Sprintf("event: %s\ndata: %s\n\n", name, text))
}

func (s *stream) write(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		return context.Canceled
	}
	if !s.begun {
		s.begun = true
		s.writer.Header().Set("Content-Type", "text/event-stream")
		s.writer.Header().Set("X-Accel-Buffering", "no") // for a proxy
	}
	control := http.NewResponseController(s.writer)
	_ = control.SetWriteDeadline(time.Now().Add(writePatience)) // without one, the server's holds
	_, err := io.WriteString(s.writer, text)
	if err == nil {
		err = control.Flush()
	}
	if s.pulse.Reset(heartbeat); err != nil {
		s.over = true
		s.cancel()
	}
	return err
}

// end sends the last event. It reports false for a failure that came before the first, which is left to the caller.
func (s *stream) end(err error) bool {
	defer s.cancel()
	if err != nil && !s.expiry.IsZero() && !time.Now().Before(s.expiry) {
		err = errExpired
	}
	s.mu.Lock()
	s.over = s.over || err != nil && !s.begun
	s.mu.Unlock()
	if err == nil {
		_ = s.send("end", struct{}{}) // the reader may have gone
	} else {
		_ = s.send("error", failureOf(err).body()) // likewise
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.over = true
	s.pulse.Stop()
	return s.begun
}
