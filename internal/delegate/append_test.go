package delegate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

func event(cluster, proc int, note string) string {
	return fmt.Sprintf("012 (%03d.%03d.000) 2026-03-05 10:00:00 Job was held.\n\t%s\n\tCode 1 Subcode 0\n...\n", cluster, proc, note)
}

// A logFile is an event log that a test writes to behind the delegate's back.
type logFile struct {
	t    rapid.TB
	path string
}

func (l logFile) text() string {
	text, _ := os.ReadFile(l.path) // one that is absent is empty
	return string(text)
}

func (l logFile) set(text string) {
	if err := os.WriteFile(l.path, []byte(text), 0o600); err != nil {
		l.t.Fatal(err)
	}
}

func (l logFile) deliver(events string, uncertain bool, mark *wire.LogMark) *wire.LogMark {
	mark, err := appendLog(&wire.AppendLog{Path: l.path, Events: []byte(events), Uncertain: uncertain, Mark: mark})
	if err != nil {
		l.t.Fatal(err)
	}
	return mark
}

func (l logFile) rest(events string) string {
	rest, _, err := unwritten(l.path, 0, []byte(events))
	if err != nil {
		l.t.Fatal(err)
	}
	return string(rest)
}

func TestAWriteIsTakenUpAtAnyByte(t *testing.T) {
	log := logFile{t, filepath.Join(t.TempDir(), "log")}
	events := event(1, 0, "...") + event(1, 1, "same") + event(1, 1, "same")
	for cut := range len(events) + 1 {
		log.set(event(9, 0, "same") + events[:cut])
		if got := log.rest(events); got != events[cut:] {
			t.Fatalf("after %q, the rest is %q", events[:cut], got)
		}
	}
}

// However often the writing is cut short, and whatever others append in between, each event ends up whole, once and in order.
func TestEventsSurviveCutsAndOtherWriters(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	notes := rapid.SampledFrom([]string{"a", "b", "...", strings.Repeat("longer than the buffer ", 3000)})
	rapid.Check(t, func(t *rapid.T) {
		var ours []string
		for proc := range rapid.IntRange(1, 4).Draw(t, "events") {
			ours = append(ours, event(1, proc, notes.Draw(t, "note")))
		}
		log, events := logFile{t, path}, strings.Join(ours, "")
		log.set("")
		for range rapid.IntRange(1, 4).Draw(t, "crashes") {
			log.set(log.text() + strings.Repeat(event(2, 0, "a"), rapid.IntRange(0, 2).Draw(t, "others before")))
			rest := log.rest(events)
			log.set(log.text() + rest[:rapid.IntRange(0, len(rest)).Draw(t, "cut")])
		}
		log.set(log.text() + strings.Repeat(event(2, 0, "b"), rapid.IntRange(0, 1).Draw(t, "others after")))
		text := log.text() + log.rest(events)
		var places []int
		for i, one := range ours {
			if count := strings.Count("\n"+text, "\n"+one); count != 1 {
				t.Fatalf("event %d is there %d times:\n%.2000s", i, count, text)
			}
			places = append(places, strings.Index(text, one))
		}
		if !slices.IsSorted(places) {
			t.Fatalf("the events are at %v", places)
		}
	})
}

func TestTheMarkTellsEqualEventsApart(t *testing.T) {
	log, same := logFile{t, filepath.Join(t.TempDir(), "log")}, event(1, 0, "again")
	first := log.deliver(same, false, nil)
	log.deliver(same, true, first)
	second := log.deliver(same, true, first) // as if the answer had been lost
	if log.text() != same+same || second.Offset != int64(2*len(same)) {
		t.Errorf("the mark is at %d of\n%s", second.Offset, log.text())
	}

	// A log that was emptied is searched from its start.
	log.set(same)
	if log.deliver(same, true, second); log.text() != same {
		t.Errorf("the log is\n%s", log.text())
	}
}

func TestEventsStartOnALineOfTheirOwn(t *testing.T) {
	const torn = "005 (002.000"
	log, events := logFile{t, filepath.Join(t.TempDir(), "log")}, event(1, 0, "a")+event(1, 1, "a")
	for _, uncertain := range []bool{false, true} {
		log.set(torn)
		log.deliver(events, uncertain, nil)
		if log.deliver(events, true, nil); log.text() != torn+"\n"+events {
			t.Errorf("with uncertain %v, the log is\n%s", uncertain, log.text())
		}
	}
}

func TestALogThatCannotBeOpenedHasNoMark(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "absent", "log")} {
		if mark, err := appendLog(&wire.AppendLog{Path: path, Events: []byte(event(1, 0, "a"))}); err == nil || mark != nil {
			t.Errorf("%s: %v, %v", path, mark, err)
		}
	}
}
