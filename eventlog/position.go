package eventlog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/rotation"
)

// A Position is a place between two events of a log. It knows its file by the content, not by the name, so it lasts
// through rotation and through a copy to another disk. The zero Position is the start of the file that has the log's name.
type Position struct {
	offset, line int64
	// The event that ends at the offset. A header does not count, since it is written over.
	length int64
	sum    uint32

	// These are zero for a file without a header. The last two count from the start of the first file.
	file          uint32 // the sum of its id
	sequence      int64
	bytes, events int64
}

const (
	positionFormat = 1
	positionLayout = "%d:%d:%d:%d:%d:%d:%d:%d:%d"
)

// MarshalText returns the position as one short word, which starts with the number of its format.
func (p Position) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, positionLayout, positionFormat, p.offset, p.line, p.length, p.sum, p.file, p.sequence, p.bytes, p.events), nil
}

// UnmarshalText reads what [Position.MarshalText] wrote.
func (p *Position) UnmarshalText(text []byte) error {
	var format int
	var q Position
	_, err := fmt.Sscanf(strings.TrimSpace(string(text))+"\n", positionLayout+"\n",
		&format, &q.offset, &q.line, &q.length, &q.sum, &q.file, &q.sequence, &q.bytes, &q.events)
	switch {
	case format > positionFormat:
		return fmt.Errorf("the position has format %d, and this program reads up to format %d", format, positionFormat)
	case err != nil || format < 1 || q.length < 0 || q.length > q.offset:
		return errors.New("the text is not a position in a job event log")
	}
	*p = q
	return nil
}

// opening returns the position after a file's header, or the zero one if it has none.
func opening(file io.ReaderAt) Position {
	const longest = 4096
	events := NewReader(io.NewSectionReader(file, 0, longest))
	raw, err := events.Next()
	if h, ok := headerIn(raw); ok && err == nil {
		return afterHeader(h, events.dropped+int64(events.next), events.line)
	}
	return Position{}
}

func headerIn(raw Raw) (rotation.Header, bool) {
	if raw.Type != TypeGeneric || raw.Cluster > 0 { // a job may write such an event too
		return rotation.Header{}, false
	}
	return rotation.ParseHeader(raw.Text())
}

func afterHeader(h rotation.Header, offset int64, line int) Position {
	p := Position{offset: offset, line: int64(line)}
	if h.ID != "" { // HTCondor loses it when it rotates XML or JSON
		p.file, p.sequence, p.bytes, p.events = crc32.ChecksumIEEE([]byte(h.ID)), h.Sequence, h.Offset+offset, h.EventOffset
	}
	return p
}

// pass moves over an event.
func (p *Position) pass(event []byte, end int64, line int) {
	if p.file != 0 {
		p.bytes, p.events = p.bytes+end-p.offset, p.events+1
	}
	p.offset, p.line, p.length, p.sum = end, int64(line), int64(len(event)), crc32.ChecksumIEEE(event)
}

// isIn reports whether the position belongs to a file, which opens at start.
func (p Position) isIn(file io.ReaderAt, start Position) bool {
	if p.file != 0 && start.file != 0 && p.file != start.file {
		return false
	}
	if p.length == 0 {
		return p.file == start.file && p.offset == start.offset
	}
	return p.stillIn(file)
}

// stillIn reports whether the last event is where it was.
func (p Position) stillIn(file io.ReaderAt) bool {
	sum := crc32.NewIEEE()
	n, _ := io.CopyN(sum, io.NewSectionReader(file, p.offset-p.length, p.length), p.length) // what cannot be read is not there
	return n == p.length && sum.Sum32() == p.sum
}

// gapTo returns what lies between the position and the start of a later file, or nil for nothing.
// Drained means that the position's file has been read to its end since it was rotated.
func (p Position) gapTo(start Position, drained bool) *GapError {
	later := p.file != 0 && start.sequence > p.sequence
	switch {
	case later && start.sequence == p.sequence+1 && (drained || start.bytes-start.offset == p.bytes):
		return nil
	case later && start.events > p.events:
		return &GapError{Missed: start.events - p.events}
	}
	return &GapError{Missed: -1}
}
