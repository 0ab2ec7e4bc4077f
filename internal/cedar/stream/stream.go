// Package stream reads and writes the messages of HTCondor's wire protocol. Start at [Stream].
//
//	stream.go   frames, and their limits
//	seal.go     their encryption
//	values.go   numbers and strings
//	ads.go      ads, which travel in the old syntax; draft.go, one that is coming; shared.go, many that are going
//	watch.go    noticing that a peer has gone
//
// A message is a run of values, cut into frames anywhere. It does not say what its values are: each command's dialogue does.
package stream

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"time"
)

const (
	headerBytes = 5 // whether the frame ends its message, and its length
	maxFrame    = 1 << 20
	// sentFrame is the size at which a long message is cut, and at which short ones that wait are sent.
	sentFrame = 64 << 10
)

// Unlimited is the [Stream.Allowance] of a peer that may send any amount.
const Unlimited = math.MaxInt64

// ErrMalformed is the cause of every error about what a peer has sent.
var ErrMalformed = errors.New("the peer does not follow HTCondor's protocol")

// A Conn is what a stream needs of a connection.
type Conn interface {
	io.ReadWriter
	SetDeadline(time.Time) error
}

// A Stream serves one goroutine. After its first error it reads zeros and writes nothing, so a dialogue can be written
// straight down, and must look at [Stream.Err] before it acts on what it has read, and in each loop.
type Stream struct {
	// Patience bounds each wait for the peer, if it is not zero.
	Patience time.Duration
	// Allowance is how many more bytes the peer may send.
	Allowance int64

	conn   Conn
	reader *bufio.Reader
	err    error

	frame, unread []byte // the frame that is being read, and what is left of it
	ended         bool   // it is the last of its message
	open          []byte // the frame that is being written, without its header
	queued        []byte // whole frames that are not sent yet

	heard, said hash.Hash // of what has passed in the clear
	opener      *seal     // nil until [Stream.Encrypt]
	sealer      *seal
}

// New returns a stream with no limits but those of the protocol.
func New(conn Conn) *Stream {
	return &Stream{Allowance: Unlimited, conn: conn, reader: bufio.NewReader(conn), heard: sha256.New(), said: sha256.New()}
}

// Err returns the first error. It is [io.EOF] if the peer hung up between two frames.
func (s *Stream) Err() error { return s.err }

// Fail ends the stream, unless it has ended.
func (s *Stream) Fail(err error) {
	if s.err == nil {
		s.err, s.unread = err, nil
	}
}

// Malformed ends the stream for something that the peer has sent.
func (s *Stream) Malformed(format string, args ...any) {
	s.Fail(fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...)))
}

func (s *Stream) wait() {
	if s.Patience > 0 {
		_ = s.conn.SetDeadline(time.Now().Add(s.Patience)) // a closed connection fails the next call too
	}
}

// fill reports whether the message has another byte.
func (s *Stream) fill() bool {
	for len(s.unread) == 0 && !s.ended && s.err == nil {
		s.readFrame()
	}
	return len(s.unread) > 0
}

func (s *Stream) readFrame() {
	if s.Flush() != nil { // the peer may be waiting for that
		return
	}
	s.wait()
	var header [headerBytes]byte
	if _, err := io.ReadFull(s.reader, header[:]); err != nil {
		s.Fail(err)
		return
	}
	size := int(binary.BigEndian.Uint32(header[1:]) & math.MaxInt32)
	switch s.Allowance -= int64(headerBytes + size); {
	case header[0] > 1 || header[1] != 0 || size > maxFrame:
		s.Malformed("a frame begins with %x", header)
		return
	case s.Allowance < 0:
		s.Malformed("it has sent more than it may")
		return
	}
	if cap(s.frame) < size {
		s.frame = make([]byte, size)
	}
	s.frame = s.frame[:size]
	if _, err := io.ReadFull(s.reader, s.frame); err != nil {
		s.Fail(fmt.Errorf("a frame breaks off: %v", err)) //nolint:errorlint // it must not pass for io.EOF
		return
	}
	if s.unread, s.ended = s.frame, header[0] == 1; s.opener == nil {
		s.heard.Write(header[:])
		s.heard.Write(s.frame)
	} else if plain, ok := s.opener.open(header[:], s.frame); ok {
		s.unread = plain
	} else {
		s.Malformed("a frame fails its integrity check")
	}
}

// Read reads the bytes of the current message, and returns [io.EOF] at its end.
func (s *Stream) Read(buffer []byte) (int, error) {
	if !s.fill() && s.err == nil {
		return 0, io.EOF
	} else if errors.Is(s.err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	}
	n := copy(buffer, s.unread)
	s.unread = s.unread[n:]
	return n, s.err
}

// More reports whether the current message has more, waiting for the peer if it must.
func (s *Stream) More() bool { return s.fill() }

// Done passes over what is left of the current message, which newer clients may have made longer.
func (s *Stream) Done() error {
	for s.fill() {
		s.unread = nil
	}
	s.ended = false
	return s.err
}

// Write adds bytes to the message that is being written.
func (s *Stream) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0 && s.err == nil; {
		if len(s.open) >= sentFrame {
			s.endFrame(0)
		}
		n := min(len(rest), sentFrame-len(s.open))
		s.open, rest = append(s.open, rest[:n]...), rest[n:]
	}
	if s.err != nil {
		return 0, s.err
	}
	return len(data), nil
}

// End ends the message that is being written. It leaves at the next read or [Stream.Flush], or when enough has gathered.
func (s *Stream) End() error {
	s.endFrame(1)
	return s.err
}

// Stall sends a frame that adds nothing to the message that is being written. A peer that waits for that message starts its clock anew.
func (s *Stream) Stall() error {
	s.endFrame(0)
	return s.Flush()
}

func (s *Stream) endFrame(last byte) {
	if s.err != nil {
		return
	}
	if start := len(s.queued); s.sealer == nil {
		s.queued = append(binary.BigEndian.AppendUint32(append(s.queued, last), uint32(len(s.open))), s.open...)
		s.said.Write(s.queued[start:])
	} else if sealed, ok := s.sealer.seal(s.queued, last, s.open); ok {
		s.queued = sealed
	} else {
		s.Fail(errors.New("the connection has used up its nonces"))
	}
	if s.open = s.open[:0]; len(s.queued) >= sentFrame {
		_ = s.Flush() // the error stays
	}
}

// Flush sends the messages that have been ended.
func (s *Stream) Flush() error {
	if len(s.queued) > 0 && s.err == nil {
		s.wait()
		if _, err := s.conn.Write(s.queued); err != nil {
			s.Fail(err)
		}
		s.queued = s.queued[:0]
	}
	return s.err
}
