package daemon

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/rotation"
)

// A LogFile is a daemon's own log. It is safe for concurrent use.
type LogFile struct {
	mu      sync.Mutex
	file    *os.File
	path    string
	maxSize int64
	maxAge  time.Duration
	keep    int64
	began   time.Time
}

// NewLogFile returns a log that is not rotated yet.
func NewLogFile(file *os.File) *LogFile { return &LogFile{file: file} }

// Rotate has the log, whose name is path, rotated from now on as a subsystem's knobs say.
func (l *LogFile) Rotate(cfg *config.Config, subsystem, path string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var failures [2]error
	limit, count := "MAX_"+subsystem+"_LOG", "MAX_NUM_"+subsystem+"_LOG"
	if cfg.Get(limit) == "" {
		limit = "MAX_DEFAULT_LOG"
	}
	l.maxSize, l.maxAge, failures[0] = cfg.LogLimit(limit)
	l.keep, failures[1] = cfg.Int(count)
	l.path, l.began = path, cmp.Or(firstTime(path), time.Now())
	return errors.Join(failures[:]...)
}

// firstTime returns the time of a log's first line, or zero.
func firstTime(path string) time.Time {
	file, err := os.Open(path)
	if err != nil {
		return time.Time{}
	}
	defer file.Close()
	word, _ := bufio.NewReaderSize(file, 64).ReadSlice(' ')
	first, _ := time.Parse("time="+time.RFC3339, strings.TrimSpace(string(word)))
	return first
}

func (l *LogFile) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.due() {
		if err := l.turn(); err != nil {
			fmt.Fprintf(l.file, "this log is not rotated any more: %v\n", err)
			l.maxSize, l.maxAge = 0, 0
		}
	}
	return l.file.Write(line)
}

func (l *LogFile) due() bool {
	info, err := l.file.Stat()
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 &&
		(l.maxSize > 0 && info.Size() >= l.maxSize || l.maxAge > 0 && time.Since(l.began) >= l.maxAge)
}

// turn starts a new file. A log that is standard error stays so, since the runtime reports a crash there.
func (l *LogFile) turn() (err error) {
	if l.began = time.Now(); l.keep > 1 {
		err = rotation.Date(l.path, l.began, int(l.keep))
	} else {
		err = rotation.Shift(l.path, 1)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	fresh, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if l.file != os.Stderr {
		l.file.Close()
		l.file = fresh
		return nil
	}
	defer fresh.Close()
	return becomeStderr(fresh)
}

// Close closes the newest file.
func (l *LogFile) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Close()
}
