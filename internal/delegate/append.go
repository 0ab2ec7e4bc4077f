package delegate

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kuntur-htc/kuntur/internal/osfile"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// appendLog adds events to a log and syncs it, and returns where they end. After an error, it returns
// where to look for those that were written, or nil if it wrote none.
func appendLog(request *wire.AppendLog) (*wire.LogMark, error) {
	file, info, err := openLog(request)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch {
	case info.Mode()&fs.ModeCharDevice != 0: // such as /dev/null
		_, err := file.Write(request.Events)
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", request.Path)
	}
	switch site := (siteLog{request.Site, request.Path}); {
	case site.SiteLog == nil:
	case info.Size() == 0 && !site.History:
		err = site.begin(file)
	case request.Uncertain || !site.due(info, len(request.Events)):
	case !site.Settled:
		return &wire.LogMark{Due: true}, nil
	default:
		if paths.Local == paths.Windows {
			file.Close() // or it could not be renamed
		}
		if err := site.rotate(); err != nil {
			return nil, fmt.Errorf("rotate %s: %w", request.Path, osfile.Explain(request.Path, err))
		}
		return appendLog(request)
	}
	if err != nil {
		return nil, err
	}
	return writeLog(file, info, request)
}

// MergeLog appends to a log those of some events that it does not have yet. It is for tools, which are
// their user's already.
func MergeLog(path string, events []byte) error {
	for len(events) > 0 && !endsEvent(events) { // one was being written
		events = events[:len(events)-1]
	}
	_, err := appendLog(&wire.AppendLog{Path: path, Events: events, Uncertain: true})
	return err
}

func openLog(request *wire.AppendLog) (*os.File, fs.FileInfo, error) {
	file, err := osfile.OpenFile(request.Path, lockable|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, logMode(request))
	if err != nil {
		return nil, nil, osfile.Explain(request.Path, err)
	}
	// A delegate of a schedd that has died may still be in its last write. But anyone who can read the log can
	// hold a lock on it, so one is waited for only then, and not for long, or where the site asks for it.
	locked, mustLock := tryLock(file), request.Site.GetLock()
	for tries := 0; !locked && (request.Uncertain || mustLock) && tries < 100; tries++ {
		time.Sleep(50 * time.Millisecond)
		locked = tryLock(file)
	}
	info, err := file.Stat()
	if err == nil && mustLock && !locked {
		err = fmt.Errorf("another process has a lock on %s", request.Path)
	}
	if err == nil && request.Site != nil {
		if named, _ := os.Stat(request.Path); !os.SameFile(info, named) {
			err = fmt.Errorf("%s was rotated by another process", request.Path)
		}
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func writeLog(file *os.File, info fs.FileInfo, request *wire.AppendLog) (_ *wire.LogMark, err error) {
	from := &wire.LogMark{File: osfile.Identity(file, info), Offset: info.Size()}
	events, end := request.Events, from.Offset
	if request.Uncertain {
		if from.Offset = 0; request.Mark.GetFile() == from.File && request.Mark.GetOffset() <= end {
			from.Offset = request.Mark.GetOffset()
		}
	}
	switch {
	case len(events) == 0:
		return from, nil
	case request.Site.GetHistory():
		events, end, err = unwrittenRecords(request.Path, from.Offset, events)
	case request.Uncertain:
		events, end, err = unwritten(request.Path, from.Offset, events)
	case endsMidLine(request.Path, end):
		events = append([]byte("\n"), events...)
	}
	if err != nil {
		return nil, err
	}
	if len(events) > 0 {
		if _, err := file.Write(events); err != nil {
			return from, err
		}
		if end, err = file.Seek(0, afterAppend); err != nil {
			return from, err
		}
	}
	if !request.Site.GetNoSync() {
		if err := file.Sync(); err != nil {
			return from, err
		}
		if info.Size() == 0 {
			transfer.SyncDir(filepath.Dir(request.Path))
		}
	}
	return &wire.LogMark{File: from.File, Offset: end, Fresh: len(events) > 0}, nil
}

// endsMidLine reports whether another writer was cut short. An event joined to its line could be neither read nor found again.
func endsMidLine(path string, size int64) bool {
	file, err := osfile.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}

// endsEvent reports whether text ends with the last line of an event, be it text, XML or JSON.
func endsEvent(text []byte) bool {
	return bytes.HasSuffix(text, []byte("\n...\n")) || bytes.HasSuffix(text, []byte("\n</c>\n")) || bytes.HasSuffix(text, []byte("\n}\n"))
}

// unwritten returns what is left to write of some events, given that a first part of them may be in the log
// after an offset, with other writers' events in between. It also returns where that part ends.
func unwritten(path string, offset int64, events []byte) (rest []byte, end int64, _ error) {
	file, err := osfile.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	log := bufio.NewReaderSize(io.NewSectionReader(file, offset, 1<<62), 64<<10)
	// The next event is compared line by line as the log goes by, so that no size of log needs memory.
	matched, lineEnded := 0, true
	for len(events) > 0 {
		line, err := log.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, 0, err
		}
		if len(line) == 0 {
			break
		}
		offset, lineEnded = offset+int64(len(line)), line[len(line)-1] == '\n'
		if !bytes.HasPrefix(events[matched:], line) {
			matched = 0
		}
		if bytes.HasPrefix(events[matched:], line) {
			matched += len(line)
		}
		if endsEvent(events[:matched]) {
			events, matched, end = events[matched:], 0, offset
		}
	}
	if matched == 0 && !lineEnded && len(events) > 0 {
		return append([]byte("\n"), events...), end, nil // something else was cut short there
	}
	return events[matched:], end, nil // a write that was cut short is taken up where it stopped
}
