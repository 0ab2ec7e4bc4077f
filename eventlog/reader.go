package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kuntur-htc/kuntur/classad"
)

const (
	readSize = 64 << 10
	maxEvent = 16 << 20

	// An ad starts and ends in the first column, unless it is all on one line.
	xmlStart, xmlEnd   = "<c>", "</c>"
	jsonStart, jsonEnd = "{", "}"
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

// A Raw is a whole event of which only the start is decoded. It is valid until the next call of [Reader.Next] or
// [Follower.Next]; what its methods return stays valid.
type Raw struct {
	Type                   Type
	Cluster, Proc, Subproc int

	stamp, text []byte
	ad          *classad.Ad // instead of text, for XML and JSON
}

// A Reader cuts a log into events. Each may be text, XML or JSON. It is not safe for concurrent use.
type Reader struct {
	source io.Reader
	buf    []byte
	// Offsets in buf: the pending event starts at start, its first unseen line at next,
	// and that line has no end before searched.
	start, next, searched int
	dropped               int64 // how many bytes of the source lie before buf

	header header // of the pending event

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
			if r.startLine != 0 && r.header.ads != classad.Auto && bytes.HasSuffix(bytes.TrimSpace(line), r.header.adEnd()) {
				return r.takeAd()
			}
		case r.header.ads != classad.Auto && bytes.HasPrefix(line, r.header.adEnd()):
			return r.takeAd()
		case r.header.ads == classad.Auto && isEnd(line):
			r.startLine = 0
			return r.header.of(r.buf[r.start:lineStart]), nil
		case r.header.interruptedBy(line):
			err := &SyntaxError{Line: r.startLine, CutShort: true}
			r.next, r.searched, r.line, r.startLine = lineStart, lineStart, r.line-1, 0
			return Raw{}, err
		}
	}
}

func (r *Reader) takeAd() (Raw, error) {
	line := r.startLine
	r.startLine = 0
	if raw, ok := rawOfAd(r.last(), r.header.ads); ok {
		return raw, nil
	}
	return Raw{}, &SyntaxError{Line: line}
}

// last returns the whole of the event that [Reader.Next] has just returned.
func (r *Reader) last() []byte { return r.buf[r.start:r.next] }

// begin takes a line that lies between events.
func (r *Reader) begin(line []byte) error {
	// A byte-order mark comes from an editor, and NULs from a file system that crashed in mid-append.
	text := line
	if !isDigit(line[0]) {
		text = bytes.TrimLeft(line, "\uFEFF\x00")
	}
	switch {
	case r.header.parse(text) || r.header.parseAd(text):
		r.start += len(line) - len(text)
		r.startLine, r.skipping = r.line, false
	case !r.skipping && !isEnd(text) && !isFraming(text):
		r.skipping = true
		return &SyntaxError{Line: r.line}
	}
	return nil
}

// isFraming reports whether a line is blank, or one of those that open and close a file of XML ads.
func isFraming(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || slices.ContainsFunc([]string{"<?xml ", "<!DOCTYPE classads ", "<classads>", "</classads>"},
		func(start string) bool { return bytes.HasPrefix(line, []byte(start)) })
}

// fill drops what has been consumed and reads more.
func (r *Reader) fill() error {
	if r.start > 0 {
		r.buf = r.buf[:copy(r.buf, r.buf[r.start:])]
		r.start, r.next, r.dropped = 0, r.next-r.start, r.dropped+int64(r.start)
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

// A header is the start of an event: "005 (012.003.000) DATE TIME", or the opening of an ad.
type header struct {
	numbers            [4]int
	stampFrom, stampTo int
	ads                classad.Format // Auto for text
}

// parseAd is parse for XML and JSON.
func (h *header) parseAd(line []byte) bool {
	switch {
	case bytes.HasPrefix(line, []byte(xmlStart)):
		*h = header{ads: classad.XML}
	case bytes.HasPrefix(line, []byte(jsonStart)):
		*h = header{ads: classad.JSON}
	default:
		return false
	}
	return true
}

func (h *header) adEnd() []byte {
	if h.ads == classad.XML {
		return []byte(xmlEnd)
	}
	return []byte(jsonEnd)
}

// interruptedBy reports whether a line starts another event. In text, what looks like the start of an ad is just text.
func (h *header) interruptedBy(line []byte) bool {
	var other header
	return other.parse(line) || h.ads != classad.Auto && other.parseAd(line)
}

// parse reports whether the line starts an event. If not, h is unchanged.
func (h *header) parse(line []byte) bool {
	if len(line) == 0 || !isDigit(line[0]) {
		return false
	}
	var numbers [4]int
	rest, ok := line, false
	for i, after := range [...]string{" (", ".", ".", ") "} {
		numbers[i], rest, ok = cutNumber(rest)
		if !ok || len(rest) < len(after) || rest[0] != after[0] || rest[len(after)-1] != after[len(after)-1] {
			return false
		}
		rest = rest[len(after):]
	}
	// The date holds no colon, so the stamp ends at the first blank after one.
	end := bytes.IndexByte(rest, ':')
	if end < 0 {
		return false
	}
	for rest[end] > ' ' { // the line ends in a newline
		end++
	}
	from := len(line) - len(rest)
	*h = header{numbers: numbers, stampFrom: from, stampTo: from + end}
	return true
}

// of returns the event that the header starts.
func (h *header) of(event []byte) Raw {
	return Raw{
		Type: Type(h.numbers[0]), Cluster: h.numbers[1], Proc: h.numbers[2], Subproc: h.numbers[3],
		stamp: event[h.stampFrom:h.stampTo], text: bytes.TrimPrefix(event[h.stampTo:], []byte(" ")),
	}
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
