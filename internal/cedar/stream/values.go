package stream

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
)

// MaxText is the longest string, and the largest ad.
const MaxText = 16 << 20

// NoText stands for a string that is absent.
const NoText = "\xad"

// take returns the next bytes, which last until the next read, or nil after an error. Memory is spent only on what has arrived.
func (s *Stream) take(n int) (taken []byte) {
	if s.fill() && n <= len(s.unread) {
		taken, s.unread = s.unread[:n], s.unread[n:]
		return taken
	}
	for len(taken) < n {
		if !s.fill() {
			s.Malformed("a message ends too soon")
			return nil
		}
		part := min(n-len(taken), len(s.unread))
		taken, s.unread = append(taken, s.unread[:part]...), s.unread[part:]
	}
	return taken
}

// Int reads an integer of any width, or a truth value.
func (s *Stream) Int() int64 {
	if data := s.take(8); data != nil {
		return int64(binary.BigEndian.Uint64(data))
	}
	return 0
}

// Count reads an integer that must lie between 0 and a limit.
func (s *Stream) Count(what string, most int) int {
	n := s.Int()
	if n < 0 || n > int64(most) {
		s.Malformed("%s is %d, and the limit is %d", what, n, most)
		return 0
	}
	return int(n)
}

// Byte reads one byte.
func (s *Stream) Byte() byte {
	if data := s.take(1); data != nil {
		return data[0]
	}
	return 0
}

// Bytes reads a length of at most a limit, and then that many bytes.
func (s *Stream) Bytes(most int) []byte {
	if n := s.Count("a length", most); n > 0 {
		return bytes.Clone(s.take(n))
	}
	return nil
}

// Text reads a string. One that is absent is empty.
func (s *Stream) Text() (text string) {
	if s.opener == nil {
		text = s.textToNUL()
	} else if n := s.Count("a string's length", MaxText); n > 0 {
		text, _, _ = strings.Cut(string(s.take(n)), "\x00")
	}
	if text == NoText {
		return ""
	}
	return text
}

func (s *Stream) textToNUL() string {
	var text []byte
	for s.fill() && len(text) < MaxText {
		part, rest, found := bytes.Cut(s.unread, []byte{0})
		if text, s.unread = append(text, part...), rest; found {
			return string(text)
		}
	}
	s.Malformed("a string has no end")
	return ""
}

// PutInt writes integers.
func (s *Stream) PutInt(values ...int64) {
	var data [8]byte
	for _, value := range values {
		binary.BigEndian.PutUint64(data[:], uint64(value))
		_, _ = s.Write(data[:]) // the error stays
	}
}

// PutBytes writes a length, and then the bytes.
func (s *Stream) PutBytes(data []byte) {
	s.PutInt(int64(len(data)))
	_, _ = s.Write(data) // the error stays
}

// PutText writes one string, given in parts. The protocol has no way to write a NUL in one, so a space stands for that.
func (s *Stream) PutText(parts ...string) {
	if s.sealer != nil {
		length := 1
		for _, part := range parts {
			length += len(part)
		}
		s.PutInt(int64(length))
	}
	for _, part := range parts {
		if part = strings.ReplaceAll(part, "\x00", " "); len(s.open)+len(part) < sentFrame {
			s.open = append(s.open, part...)
		} else {
			_, _ = io.WriteString(s, part) // the error stays
		}
	}
	_, _ = s.Write([]byte{0})
}
