package delegate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/eventlog"
	"github.com/kuntur-htc/kuntur/internal/rotation"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func sitePath(t *testing.T) string {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not rename an open file")
	}
	return filepath.Join(t.TempDir(), "log")
}

// keep delivers as a schedd does, and returns the mark.
func (l logFile) keep(site *wire.SiteLog, events string, uncertain bool, mark *wire.LogMark) *wire.LogMark {
	request := &wire.AppendLog{Path: l.path, Events: []byte(events), Uncertain: uncertain, Mark: mark, Site: site}
	before := l.text()
	site.Settled = false
	mark, err := appendLog(request)
	if site.Settled = mark.GetDue(); site.Settled && l.text() == before {
		mark, err = appendLog(request)
	}
	if err != nil || mark.Due {
		l.t.Fatal(mark, err)
	}
	return mark
}

// cut undoes some of the last write, as if it had been interrupted.
func (l logFile) cut(bytes int) {
	if err := os.Truncate(l.path, int64(len(l.text())-bytes)); err != nil {
		l.t.Fatal(err)
	}
}

// A follower that keeps up sees each event once, in every form, wherever a write is cut and though old files are dropped.
func TestTheEventLogSurvivesCutsAndRotations(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		log := logFile{t, sitePath(outer)}
		site := &wire.SiteLog{
			MaxSize: rapid.Int64Range(1, 1500).Draw(t, "size"), Keep: rapid.Int32Range(1, 2).Draw(t, "keep"), NoSync: true,
			Format: rapid.SampledFrom([]string{"LEGACY", "XML", "JSON UTC"}).Draw(t, "format"),
		}
		format, _ := eventlog.ParseFormat(site.Format)
		var mark *wire.LogMark
		var at eventlog.Position
		for proc := 0; proc < 12; proc += 2 {
			var events []byte
			for i := range 2 {
				events = format.Append(events, eventlog.Event{Cluster: 1, Proc: proc + i, Body: eventlog.Aborted{}})
			}
			next := log.keep(site, string(events), false, mark)
			for range rapid.IntRange(0, 2).Draw(t, "crashes") {
				log.cut(rapid.IntRange(0, len(events)).Draw(t, "cut"))
				next = log.keep(site, string(events), true, mark)
			}
			var procs []int
			if procs, at = log.follow(at); !slices.Equal(procs, []int{proc, proc + 1}) {
				t.Fatalf("read %v from\n%s", procs, log.text())
			}
			mark = next
		}
	})
}

func (l logFile) follow(from eventlog.Position) (procs []int, _ eventlog.Position) {
	follower, err := eventlog.Follow(l.path, from)
	if err != nil {
		l.t.Fatal(err)
	}
	defer follower.Close()
	for {
		switch raw, err := follower.Next(); {
		case err == nil:
			procs = append(procs, raw.Proc)
		case errors.Is(err, io.EOF):
			return procs, follower.Position()
		default:
			l.t.Fatal(err)
		}
	}
}

func TestHeadersCountWhatCameBefore(t *testing.T) {
	log, site := logFile{t, sitePath(t)}, &wire.SiteLog{MaxSize: 1, Keep: 1, NoSync: true}
	for range 3 {
		log.keep(site, event(1, 0, "a")+event(1, 1, "a"), false, nil)
	}
	size := len(log.text())
	for path, want := range map[string]string{
		log.path:                fmt.Sprintf("sequence=3 size=0 events=0 offset=%d event_off=4 ", 2*size),
		log.path + rotation.Old: fmt.Sprintf("sequence=2 size=%d events=2 offset=%d event_off=2 ", size, size),
	} {
		if text := (logFile{t, path}).text(); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", path, want, text)
		}
	}
}

func record(proc int, offset string) string {
	return fmt.Sprintf("Owner = \"ann\"\nProcId = %d\n*** Offset = %s ProcId = %d\n", proc, offset, proc)
}

func TestHistoryIsTakenUpAtAnyByte(t *testing.T) {
	log, site := logFile{t, sitePath(t)}, &wire.SiteLog{History: true, NoSync: true}
	mark := log.keep(site, record(0, ""), false, nil)
	records, want := record(1, "")+record(2, ""), record(0, "0")+record(1, "25")+record(2, "76")
	log.keep(site, records, false, mark)
	for cut := range len(want) - int(mark.Offset) + 1 {
		log.cut(cut)
		if end := log.keep(site, records, true, mark); log.text() != want || end.Offset != int64(len(want)) {
			t.Fatalf("without %d bytes, the mark is at %d of\n%s", cut, end.Offset, log.text())
		}
	}

	log.set("Torn = ")
	log.keep(site, record(0, ""), true, nil)
	if log.keep(site, record(0, ""), true, nil); log.text() != "Torn = \n***\n"+record(0, "0") {
		t.Errorf("after another's half record:\n%s", log.text())
	}
}

func TestHistoryIsRotatedBySizeAndByDate(t *testing.T) {
	for name, site := range map[string]*wire.SiteLog{"size": {MaxSize: 60}, "date": {StaleBefore: time.Now().Add(time.Hour).Unix()}} {
		log := logFile{t, sitePath(t)}
		site.History, site.Keep, site.NoSync = true, 2, true
		for proc := range 5 {
			log.keep(site, record(proc, ""), false, nil)
		}
		earlier, _ := filepath.Glob(log.path + ".*")
		if len(earlier) != 2 || (logFile{t, earlier[0]}).text() != record(2, "0") || log.text() != record(4, "0") {
			t.Errorf("by %s: %v, and\n%s", name, earlier, log.text())
		}
	}
}

func TestALockedEventLogWaits(t *testing.T) {
	log := logFile{t, sitePath(t)}
	log.set("")
	reader, err := os.Open(log.path)
	if err != nil || !tryLock(reader) {
		t.Fatal(err)
	}
	defer reader.Close()
	synctest.Test(t, func(t *testing.T) {
		_, err := appendLog(&wire.AppendLog{Path: log.path, Events: []byte(event(1, 0, "a")), Site: &wire.SiteLog{Lock: true}})
		if err == nil || log.text() != "" {
			t.Errorf("got %v, and wrote %q", err, log.text())
		}
	})
	if log.keep(&wire.SiteLog{}, event(1, 0, "a"), false, nil); !strings.HasSuffix(log.text(), event(1, 0, "a")) {
		t.Errorf("without locking, it wrote %q", log.text())
	}
}

func TestAMailerIsKilledAtItsTimeLimit(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if reply := runMailer(ctx, &wire.Mail{Argv: []string{shell, "-c", "while :; do :; done"}}); reply.Exit != nil || reply.Failure == nil {
		t.Errorf("got %v", reply)
	}
}
