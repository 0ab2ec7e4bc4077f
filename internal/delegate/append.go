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

	"github.com/kuntur-htc/kuntur/internal/transfer"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// appendLog adds events to a log and syncs it, and returns where they end. After an error, it returns
// where to look for those that were written, or nil if it wrote none.
func appendLog(request *wire.AppendLog) (*wire.LogMark, error) {
	file, err := os.OpenFile(request.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A delegate of a schedd that has died may still be in its last write. But anyone who can read the log can
	// hold a lock on it, so one is waited for only then, and not for long.
	for tries := 0; !tryLock(file) && request.Uncertain && tries < 100; tries++ {
		time.Sleep(50 * time.Millisecond)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeCharDevice != 0: // such as /dev/null
		_, err := file.Write(request.Events)
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", request.Path)
	}

	from := &wire.LogMark{File: identity(info), Offset: info.Size()}
	events, end := request.Events, from.Offset
	if request.Uncertain {
		if from.Offset = 0; request.Mark.GetFile() == from.File && request.Mark.GetOffset() <= end {
			from.Offset = request.Mark.GetOffset()
		}
		if events, end, err = unwritten(request.Path, from.Offset, events); err != nil {
			return nil, err
		}
	} else if endsMidLine(request.Path, end) {
		events = append([]byte("\n"), events...)
	}
	if len(events) > 0 {
		if _, err := file.Write(events); err != nil {
			return from, err
		}
		if end, err = file.Seek(0, io.SeekCurrent); err != nil {
			return from, err
		}
	}
	if err := file.Sync(); err != nil {
		return from, err
	}
	if info.Size() == 0 {
		transfer.SyncDir(filepath.Dir(request.Path))
	}
	return &wire.LogMark{File: from.File, Offset: end}, nil
}

// endsMidLine reports whether another writer was cut short. An event joined to its line could be neither read nor found again.
func endsMidLine(path string, size int64) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}

var eventEnd = []byte("\n...\n")

// unwritten returns what is left to write of some events, given that a first part of them may be in the log
// after an offset, with other writers' events in between. It also returns where that part ends.
func unwritten(path string, offset int64, events []byte) (rest []byte, end int64, _ error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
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
		if bytes.HasSuffix(events[:matched], eventEnd) {
			events, matched, end = events[matched:], 0, offset
		}
	}
	if matched == 0 && !lineEnded && len(events) > 0 {
		return append([]byte("\n"), events...), end, nil // something else was cut short there
	}
	return events[matched:], end, nil // a write that was cut short is taken up where it stopped
}
