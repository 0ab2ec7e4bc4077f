package daemon

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/rotation"
)

const usualStamp = "time=2006-01-02T15:04:05.000Z07:00 "

// logSettings is what the configuration says of a daemon's log.
type logSettings struct {
	path    string
	maxSize int64
	maxAge  time.Duration
	keep    int64
	format  string // for strftime, or "" for the usual stamp
}

func readLogSettings(cfg *config.Config, daemon string) (logSettings, error) {
	subsystem := layout.Subsystem(daemon)
	s := logSettings{path: layout.Of(cfg).LogFile(daemon), format: cfg.Get("DEBUG_TIME_FORMAT")}
	limit := "MAX_" + subsystem + "_LOG"
	if cfg.Get(limit) == "" {
		limit = "MAX_DEFAULT_LOG"
	}
	var seconds bool
	var failures [3]error
	s.maxSize, s.maxAge, failures[0] = cfg.LogLimit(limit)
	s.keep, failures[1] = cfg.Int("MAX_NUM_" + subsystem + "_LOG")
	if len(s.format) > 1 && s.format[0] == '"' {
		s.format = strings.TrimSuffix(s.format[1:], `"`)
	}
	if seconds, failures[2] = cfg.Bool("LOGS_USE_TIMESTAMP"); seconds {
		s.format = "%s"
	}
	return s, errors.Join(failures[:]...)
}

// ProbeLog makes a daemon's log if it is missing, and reports one that cannot be written.
func ProbeLog(cfg *config.Config, daemon string) error {
	file, err := OpenLog(layout.Of(cfg).LogFile(daemon))
	if err != nil {
		knob := layout.Subsystem(daemon) + "_LOG"
		return cfg.Problem(knob, knob+": "+err.Error(), "")
	}
	return file.Close()
}

// stamp returns what a line starts with.
func (s logSettings) stamp(now time.Time) string {
	if s.format == "" {
		return now.Format(usualStamp)
	}
	return strings.TrimSuffix(strftime.Format(s.format, now), " ") + " "
}

// timeOf returns the time that a line starts with, or zero if its stamp does not tell the day.
func (s logSettings) timeOf(line string) time.Time {
	const shortestStamp = len("time=2006-01-02T15:04:05.000Z ")
	word, _, _ := strings.Cut(line, " ")
	var at time.Time
	switch seconds, err := strconv.ParseInt(word, 10, 64); {
	case s.format == "%s" && err == nil:
		at = time.Unix(seconds, 0)
	case s.format == "" && len(line) >= shortestStamp:
		at, _ = time.Parse("time="+time.RFC3339, word)
	default:
		stamp, _, _ := strings.Cut(line, " level=")
		form, _ := strftime.Layout(strings.TrimSuffix(s.format, " ")) // without one, nothing is parsed
		at, _ = time.ParseInLocation(form, stamp, time.Local)
	}
	if at.Year() < 2000 {
		return time.Time{}
	}
	return at
}

// A LogFile is a daemon's own log. It is safe for concurrent use.
type LogFile struct {
	mu sync.Mutex
	logSettings
	file  *os.File
	began time.Time
}

// NewLogFile returns a log that is not rotated yet.
func NewLogFile(file *os.File) *LogFile { return &LogFile{file: file} }

// Logger returns a logger that writes to the log, and quotes users' text.
func (l *LogFile) Logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey && attr.Value.Kind() == slog.KindTime {
			return slog.Attr{} // Write stamps the line
		}
		return attr
	}}))
}

func (l *LogFile) use(settings logSettings) {
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier := l.path
	l.logSettings = settings
	if earlier == l.path {
		return
	}
	l.began = cmp.Or(l.firstTime(), time.Now())
	if earlier == "" { // the file is open already
		return
	}
	if err := l.reopen(); err != nil {
		fmt.Fprintf(l.file, "this log cannot move to %s: %v\n", l.path, err)
		l.path = earlier
	}
}

// firstTime returns the time of the log's first line, or zero.
func (l *LogFile) firstTime() time.Time {
	if info, err := os.Stat(l.path); err != nil || !info.Mode().IsRegular() {
		return time.Time{}
	}
	file, err := os.Open(l.path)
	if err != nil {
		return time.Time{}
	}
	defer file.Close()
	line, _ := bufio.NewReaderSize(file, 256).ReadSlice('\n')
	return l.timeOf(string(line))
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
	if _, err := l.file.Write(append([]byte(l.stamp(time.Now())), line...)); err != nil {
		return 0, err
	}
	return len(line), nil
}

func (l *LogFile) due() bool {
	info, err := l.file.Stat()
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 &&
		(l.maxSize > 0 && info.Size() >= l.maxSize || l.maxAge > 0 && time.Since(l.began) >= l.maxAge)
}

// turn starts a new file, unless another daemon that writes to the same one has.
func (l *LogFile) turn() error {
	own, _ := l.file.Stat() // due has done that
	named, err := os.Stat(l.path)
	switch l.began = time.Now(); {
	case err != nil || !os.SameFile(own, named):
	case l.keep > 1:
		err = rotation.Date(l.path, l.began, int(l.keep))
	default:
		err = rotation.Shift(l.path, 1)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return l.reopen()
}

// reopen goes on in the file that now has the path. A log that is standard error stays so, since the runtime reports a crash there.
func (l *LogFile) reopen() error {
	fresh, err := OpenLog(l.path)
	if err != nil {
		return err
	}
	if l.file != os.Stderr {
		l.file.Close()
		l.file = fresh
		return nil
	}
	err = process.RedirectStderr(fresh)
	l.file = os.Stderr
	return err
}

// Close closes the newest file.
func (l *LogFile) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Close()
}
