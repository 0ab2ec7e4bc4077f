package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	readSize = 64 << 10
	maxEvent = 16 << 20
)

// ErrTooLong ends the reading of a log in which an event passes 16 MiB.
var ErrTooLong = errors.New("an event is longer than the limit of 16 MiB")

// A SyntaxError marks text that is not an event. The reader has skipped it, and can go on.
type SyntaxError struct {
	Line int // counted from 1
	// CutShort means that an event began there and another began before its end, as when a disk filled up.
	CutShort bool
}

func (e *SyntaxError) Error() string {
	if e.CutShort {
		return fmt.Sprintf("line %d: the event has no end", e.Line)
	}
	return fmt.Sprintf("line %d: the text is not a job event", e.Line)
}

// A Raw is a whole event of which only the start is decoded. It is valid until the next call of [Reader.Next].
type Raw struct {
	Type                   Type
	Cluster, Proc, Subproc int

	stamp, text []byte
}

// A Reader cuts a log into events.
type Reader struct {
	source io.Reader
	buf    []byte
	// Offsets in buf: the pending event starts at start, its first unseen line at next,
	// and that line has no end before searched.
	start, next, searched int

	line      int  // of the last line seen
	startLine int  // of the pending event, or 0 between events
	skipping  bool // in text that has been reported as no event
}

// NewReader returns a reader of the log in source.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// Next returns the next whole event. It returns [io.EOF] when there is none yet: a half-written event
// is kept, and a later call goes on if the source has grown. After a [*SyntaxError] it goes on too.
func (r *Reader) Next() (Raw, error) {
	for {
		if r.startLine == 0 {
			r.start = r.next
		}
		length := bytes.IndexByte(r.buf[r.searched:], '\n')
		if length < 0 {
			if err := r.fill(); err != nil {
				return Raw{}, err
			}
			continue
		}
		lineStart := r.next
		r.next = r.searched + length + 1
		r.searched = r.next
		r.line++
		switch line := r.buf[lineStart:r.next]; {
		case r.startLine == 0:
			if err := r.begin(line); err != nil {
				return Raw{}, err
			}
		case isEnd(line):
			r.startLine = 0
			raw, _ := cutHeader(r.buf[r.start:lineStart])
			return raw, nil
		case isHeader(line):
			err := &SyntaxError{Line: r.startLine, CutShort: true}
			r.start, r.startLine = lineStart, r.line
			return Raw{}, err
		}
	}
}

// begin takes a line that lies between events.
func (r *Reader) begin(line []byte) error {
	// A byte-order mark comes from an editor, and NULs from a file system that crashed in mid-append.
	text := bytes.TrimLeft(bytes.TrimPrefix(line, []byte("\uFEFF")), "\x00")
	switch {
	case isHeader(text):
		r.start += len(line) - len(text)
		r.startLine, r.skipping = r.line, false
	case !r.skipping && !isEnd(text) && len(bytes.TrimSpace(text)) > 0:
		r.skipping = true
		return &SyntaxError{Line: r.line}
	}
	return nil
}

// fill drops what has been consumed and reads more.
func (r *Reader) fill() error {
	if r.start > 0 {
		r.buf = r.buf[:copy(r.buf, r.buf[r.start:])]
		r.start, r.next = 0, r.next-r.start
	}
	r.searched = len(r.buf)
	if len(r.buf) > maxEvent {
		return ErrTooLong
	}
	r.buf = slices.Grow(r.buf, readSize)
	n, err := io.ReadAtLeast(r.source, r.buf[len(r.buf):cap(r.buf)], 1)
	r.buf = r.buf[:len(r.buf)+n]
	return err
}

func isEnd(line []byte) bool {
	return len(line) > 0 && line[0] == '.' && string(bytes.TrimRight(line, " \t\r\n")) == endMark
}

func isHeader(line []byte) bool {
	if len(line) == 0 || !isDigit(line[0]) {
		return false
	}
	_, ok := cutHeader(line)
	return ok
}

// cutHeader decodes "005 (012.003.000) DATE TIME " at the start of an event.
func cutHeader(text []byte) (raw Raw, ok bool) {
	for _, field := range [...]struct {
		target *int
		after  string
	}{{(*int)(&raw.Type), " ("}, {&raw.Cluster, "."}, {&raw.Proc, "."}, {&raw.Subproc, ") "}} {
		if *field.target, text, ok = cutNumber(text); !ok {
			return Raw{}, false
		}
		if len(text) < len(field.after) || string(text[:len(field.after)]) != field.after {
			return Raw{}, false
		}
		text = text[len(field.after):]
	}
	// The date holds no colon, so the stamp ends at the first blank after one.
	inTime := false
	for i, c := range text {
		switch {
		case c == ':':
			inTime = true
		case inTime && c <= ' ':
			raw.stamp, raw.text = text[:i], bytes.TrimPrefix(text[i:], []byte(" "))
			return raw, true
		case c == '\n':
			return Raw{}, false
		}
	}
	return Raw{}, false
}

func cutNumber(text []byte) (n int, rest []byte, ok bool) {
	sign := 1
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	const maxDigits = 18 // more could overflow
	digits := 0
	for ; digits < min(len(text), maxDigits) && isDigit(text[digits]); digits++ {
		n = n*10 + int(text[digits]-'0')
	}
	return sign * n, text[digits:], digits > 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
