package eventlog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/rotation"
)

// A rotatingLog numbers its events by their procs.
type rotatingLog struct {
	rapid.TB
	path    string
	format  Format
	keep    int
	header  rotation.Header // with no Sequence, the files have none
	written int
}

func newLog(t *testing.T) *rotatingLog {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not rename an open file")
	}
	return &rotatingLog{TB: t, path: filepath.Join(t.TempDir(), "log"), keep: 1}
}

func (l *rotatingLog) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *rotatingLog) add(text []byte) {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	l.must(err)
	_, err = file.Write(text)
	l.must(errors.Join(err, file.Close()))
}

func (l *rotatingLog) next() []byte {
	l.written++
	return l.format.Append(nil, Event{Cluster: 1, Proc: l.written - 1, Time: time.Unix(1e9, 0), Body: Aborted{}})
}

func (l *rotatingLog) write(count int) {
	for range count {
		l.add(l.next())
	}
}

func (l *rotatingLog) begin() {
	if l.add(nil); l.header.Sequence > 0 {
		l.header.ID, l.header.EventOffset = fmt.Sprint("id", l.header.Sequence), int64(l.written)
		l.add(l.format.Append(nil, Event{Cluster: -1, Proc: -1, Subproc: -1, Body: Generic{l.header.String()}}))
	}
}

func (l *rotatingLog) rotate() {
	info, err := os.Stat(l.path)
	l.must(errors.Join(err, rotation.Shift(l.path, l.keep)))
	if l.header.Sequence > 0 {
		l.header.Sequence, l.header.Offset = l.header.Sequence+1, l.header.Offset+info.Size()
	}
	l.begin()
}

// resume follows from a position that has been through text.
func (l *rotatingLog) resume(from Position) *Follower {
	text, err := from.MarshalText()
	var read Position
	l.must(errors.Join(err, read.UnmarshalText(text)))
	f, err := Follow(l.path, read)
	l.must(err)
	return f
}

// expect reads to the end, and compares the procs and gaps.
func (l *rotatingLog) expect(f *Follower, want string) {
	l.Helper()
	var got []string
	for {
		raw, err := f.Next()
		if gap, ok := errors.AsType[*GapError](err); ok {
			got = append(got, fmt.Sprint("gap", gap.Missed))
			continue
		}
		if errors.Is(err, io.EOF) {
			break
		}
		l.must(err)
		got = append(got, fmt.Sprint(raw.Proc))
	}
	if strings.Join(got, " ") != want {
		l.Errorf("got %q, want %q", got, want)
	}
}

// However writing, rotating, reading and restarting are mixed, each event is read once or counted as missed once,
// and it is missed only if its file is gone.
func TestAFollowerAccountsForEveryEvent(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		l := newLog(outer)
		l.TB, l.header.Sequence = t, 1
		l.keep, l.format = rapid.IntRange(1, 3).Draw(t, "keep"), rapid.SampledFrom(formats).Draw(t, "format")
		l.begin()
		f, seen, firsts := l.resume(Position{}), 0, []int{0} // the first event of each file
		defer func() { f.Close() }()
		read := func(t *rapid.T) {
			raw, err := f.Next()
			gap, isGap := errors.AsType[*GapError](err)
			switch {
			case isGap && gap.Missed > 0 && seen+int(gap.Missed) <= firsts[max(len(firsts)-1-l.keep, 0)]:
				seen += int(gap.Missed)
			case err == nil && raw.Proc == seen:
				seen++
			case !errors.Is(err, io.EOF) || seen != l.written:
				t.Fatalf("after %d of %d events came %d, %v", seen, l.written, raw.Proc, err)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write":   func(*rapid.T) { l.write(2) },
			"rotate":  func(*rapid.T) { l.write(1); l.rotate(); firsts = append(firsts, l.written) },
			"read":    read,
			"restart": func(*rapid.T) { f.Close(); f = l.resume(f.Position()) },
		})
		for seen < l.written {
			read(t)
		}
	})
}

func TestAFollowerKeepsItsWayWhileFilesAreRenamed(t *testing.T) {
	const count = 120
	l := newLog(t)
	l.keep, l.header.Sequence = count, 1
	l.begin()
	f := l.resume(Position{})
	defer f.Close()
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for range count / 3 {
			l.write(3)
			l.rotate()
		}
	})
	for seen := 0; seen < count && !t.Failed(); {
		switch raw, err := f.Next(); {
		case err == nil && raw.Proc == seen:
			seen++
		case !errors.Is(err, io.EOF):
			t.Fatalf("after %d events came %d, %v", seen, raw.Proc, err)
		}
	}
}

func TestAFollowerOfALogWithoutHeaders(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*rotatingLog)
		want   string
	}{
		"grown": {func(l *rotatingLog) { l.write(1) }, "2"},
		"rotated twice": {func(l *rotatingLog) {
			l.keep = 5
			l.write(1)
			l.rotate()
			l.write(1)
			l.rotate()
			l.write(1)
		}, "2 3 4"},
		"emptied":            {func(l *rotatingLog) { l.must(os.Truncate(l.path, 0)) }, "gap-1"},
		"emptied and grown":  {func(l *rotatingLog) { l.must(os.Truncate(l.path, 0)); l.write(3) }, "gap-1 2 3 4"},
		"replaced":           {func(l *rotatingLog) { l.must(os.Remove(l.path)); l.write(3) }, "gap-1 2 3 4"},
		"replaced by a copy": {func(l *rotatingLog) { l.must(os.Remove(l.path)); l.written = 0; l.write(3) }, "2"},
		"copied and emptied": {func(l *rotatingLog) {
			l.write(1)
			text, err := os.ReadFile(l.path)
			l.must(errors.Join(err, os.WriteFile(l.path+".1", text, 0o600), os.Truncate(l.path, 0)))
			l.write(1)
		}, "2 3"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLog(t)
			l.write(2)
			open := l.resume(Position{})
			defer open.Close()
			l.expect(open, "0 1")
			c.change(l)
			resumed := l.resume(open.Position())
			defer resumed.Close()
			l.expect(open, c.want)
			l.expect(resumed, c.want)
		})
	}
}

func TestAFollowerWaitsOutHalfAnEventAndHalfARotation(t *testing.T) {
	l := newLog(t)
	l.header.Sequence = 1
	l.begin()
	f, event := l.resume(Position{}), l.next()
	defer f.Close()
	l.add(event[:20])
	l.expect(f, "")
	l.must(os.Truncate(l.path, f.Position().offset))
	l.expect(f, "")
	l.add(event)
	l.must(rotation.Shift(l.path, l.keep))
	l.expect(f, "0")
	l.add(nil)
	l.expect(f, "")
	l.header.Sequence++
	l.begin()
	l.write(1)
	l.expect(f, "1")
}

func FuzzPosition(f *testing.F) {
	f.Add("1:300:3:60:7:0:0:0:0", "009 (001.000.000) 2024-03-05 10:00:00 Job was aborted.\n...\n")
	f.Add("1:0:0:0:0:5:1:0:0", "008 (-01.-01.-01) 03/05 10:00:00 Global JobLog: id=x sequence=3 event_off=9\n...\n{\n")
	f.Add("2:new", "")
	path := filepath.Join(f.TempDir(), "log")
	f.Fuzz(func(t *testing.T, position, log string) {
		var from Position
		if from.UnmarshalText([]byte(position)) != nil {
			return
		}
		l := &rotatingLog{TB: t, path: path}
		l.must(os.WriteFile(path, []byte(log), 0o600))
		follower := l.resume(from)
		defer follower.Close()
		for calls := 0; ; calls++ {
			if _, err := follower.Next(); errors.Is(err, io.EOF) {
				return
			} else if calls > len(log)+1 {
				t.Fatalf("the log has no end: %v", err)
			}
		}
	})
}

func TestAPositionOfALaterFormatIsRefused(t *testing.T) {
	for text, want := range map[string]string{"2:other": "has format 2", "1:2": "not a position", "": "not a position", "1:0:0:0:0:0:0:0:0:0": "not a position"} {
		if err := new(Position).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
