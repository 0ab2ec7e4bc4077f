package delegate

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/rotation"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A siteLog is the global event log or the history file. It is rotated only when the schedd has committed that all in
// it was delivered, so whatever is sent again after a crash can be in the newest file alone.
type siteLog struct {
	*wire.SiteLog
	path string
}

// logMode returns the mode for a new log. A site's tells of everyone's jobs, so only those who may list its
// directory may read it: all users pass through the spool.
func logMode(request *wire.AppendLog) fs.FileMode {
	if request.Site == nil {
		return 0o666
	}
	dir, err := os.Stat(filepath.Dir(request.Path))
	if err != nil {
		return 0o600
	}
	return 0o600 | dir.Mode()&0o044
}

func (s siteLog) due(info fs.FileInfo, coming int) bool {
	size := info.Size()
	if s.History {
		size += int64(coming) - 1
	}
	return info.Size() > 0 && (s.MaxSize > 0 && size >= s.MaxSize || info.ModTime().Unix() < s.StaleBefore)
}

func (s siteLog) rotate() error {
	if s.History {
		return rotation.Date(s.path, time.Now(), int(s.Keep))
	}
	if err := s.completeHeader(); err != nil {
		return err
	}
	return rotation.Shift(s.path, int(s.Keep))
}

func (s siteLog) headerEvent(h rotation.Header) []byte {
	format, _ := eventlog.ParseFormat(s.Format) // the schedd has checked it
	return format.Append(nil, eventlog.Event{Cluster: -1, Proc: -1, Subproc: -1, Time: time.Unix(h.Created, 0), Body: eventlog.Generic{Info: h.String()}})
}

// begin writes the header of an empty event log, which goes on from that of the newest rotated file.
func (s siteLog) begin(file *os.File) error {
	h := rotation.Header{Created: time.Now().Unix(), ID: rand.Text(), Sequence: 1, Keep: int64(s.Keep)}
	if earlier, err := os.Open(rotation.Numbered(s.path, 1, int(s.Keep))); err == nil {
		defer earlier.Close()
		was, err := survey(earlier)
		if err != nil {
			return err
		}
		h.Sequence, h.Offset, h.EventOffset = was.Sequence+1, was.Offset+was.Size, was.EventOffset+was.Events
	}
	_, err := file.Write(s.headerEvent(h))
	if err != nil {
		_ = os.Truncate(s.path, 0) // for the next try; if this fails too, the file does without a header
	}
	return err
}

// survey returns a file's header, or a zero one, with its true size and number of events.
func survey(file *os.File) (h rotation.Header, _ error) {
	info, err := file.Stat()
	if err != nil {
		return h, err
	}
	events := eventlog.NewReader(file)
	for first, count := true, int64(0); ; first = false {
		raw, err := events.Next()
		if isHeader := false; first && err == nil && raw.Type == eventlog.TypeGeneric {
			if h, isHeader = rotation.ParseHeader(raw.Text()); h.Size == info.Size() {
				return h, nil
			} else if isHeader {
				continue
			}
		}
		switch {
		case err == nil:
			count++
		case errors.Is(err, io.EOF) || errors.Is(err, eventlog.ErrTooLong):
			h.Size, h.Events = info.Size(), count
			return h, nil
		case !errors.As(err, new(*eventlog.SyntaxError)):
			return h, err
		}
	}
}

// completeHeader puts the file's size and number of events in its header, unless that is another writer's or in another format.
func (s siteLog) completeHeader() error {
	file, err := osfile.OpenFile(s.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	complete, err := survey(file)
	blank := complete
	blank.Size, blank.Events = 0, 0
	expected := s.headerEvent(blank)
	found := make([]byte, len(expected))
	if _, _ = file.ReadAt(found, 0); err == nil && bytes.Equal(found, expected) { // a short read leaves zeros
		_, err = file.WriteAt(s.headerEvent(complete), 0)
	}
	return err
}

// The schedd ends each record of the history with a line that starts so. The number that follows is where the
// previous such line starts, which is only known here.
const banner = "*** Offset = "

// fence ends text that is no whole record.
const fence = "\n***\n"

// A historyEnd is what a history file holds after some offset.
type historyEnd struct {
	records  map[[sha256.Size]byte]int64 // where each ends, by the sum of its ad
	previous int64                       // where the last banner starts
	tail     []byte                      // what follows that line
	size     int64
}

func readHistoryEnd(path string, from int64) (*historyEnd, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h := &historyEnd{records: map[[sha256.Size]byte]int64{}, previous: lastBanner(file, from), size: from}
	for lines := bufio.NewReader(io.NewSectionReader(file, from, 1<<62)); err == nil; {
		var line []byte
		if line, err = lines.ReadBytes('\n'); err == nil && bytes.HasPrefix(line, []byte(banner)) {
			h.records[sha256.Sum256(h.tail)], h.previous, h.tail = h.size+int64(len(line)), h.size, h.tail[:0]
		} else if h.tail = append(h.tail, line...); string(line) == fence[1:] {
			h.tail = h.tail[:0]
		}
		h.size += int64(len(line))
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return h, nil
}

// unwrittenRecords is [unwritten] for the history. It also completes the banners.
func unwrittenRecords(path string, offset int64, records []byte) (rest []byte, end int64, _ error) {
	h, err := readHistoryEnd(path, offset)
	if err != nil {
		return nil, 0, err
	}
	for len(records) > 0 {
		ad, after, _ := bytes.Cut(records, []byte("\n"+banner))
		ad = records[:min(len(ad)+1, len(records))]
		var summary []byte
		summary, records, _ = bytes.Cut(after, []byte("\n"))
		if known, ok := h.records[sha256.Sum256(ad)]; ok {
			end = known
			continue
		}
		record := fmt.Appendf(nil, "%s%s%d%s\n", ad, banner, h.previous, summary)
		missing, takenUp := bytes.CutPrefix(record, h.tail) // a write that was cut short goes on where it stopped
		if !takenUp {
			missing = append([]byte(fence), record...) // and anything else is fenced off
		}
		rest, h.size, h.tail = append(rest, missing...), h.size+int64(len(missing)), nil
		h.previous = h.size - int64(len(record)-len(ad))
	}
	return rest, end, nil
}

// lastBanner returns where the line that ends at an offset starts, if it is a banner, and otherwise 0.
func lastBanner(file io.ReaderAt, end int64) int64 {
	const longest = 1024
	start := max(end-longest, 0)
	text := make([]byte, end-start)
	_, _ = file.ReadAt(text, start) // a short read leaves zeros
	if i := bytes.LastIndex(text, []byte("\n"+banner)); i >= 0 {
		return start + int64(i) + 1
	}
	return 0
}
