package eventlog

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"
)

// readAll returns the events that are there, and the lines of the syntax errors.
func readAll(t interface{ Fatal(...any) }, r *Reader) (events []Event, bad []int) {
	for {
		raw, err := r.Next()
		if syntax, ok := errors.AsType[*SyntaxError](err); ok {
			bad = append(bad, syntax.Line)
			continue
		}
		if errors.Is(err, io.EOF) {
			return events, bad
		}
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, raw.Event())
	}
}

func appendAll(events []Event) (text []byte) {
	for _, event := range events {
		text = event.Append(text)
	}
	return text
}

// sample returns events that HTCondor's own tools wrote.
func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/htcondor.log")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestHTCondorsTextIsReproduced(t *testing.T) {
	text := sample(t)
	for name, source := range map[string]io.Reader{
		"plain":           strings.NewReader(text),
		"CRLF and a mark": strings.NewReader("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")),
		"byte by byte":    iotest.OneByteReader(strings.NewReader(text)),
	} {
		events, bad := readAll(t, NewReader(source))
		if got := string(appendAll(events)); got != text || bad != nil {
			t.Errorf("%s: errors at %v, and wrote\n%s", name, bad, got)
		}
		for _, event := range events {
			if other, ok := event.Body.(Other); ok && other.Number != 40 {
				t.Errorf("%s: not decoded: %+v", name, other)
			}
		}
	}
}

func TestDates(t *testing.T) {
	lima := time.FixedZone("", -5*3600)
	now := time.Date(2026, 1, 10, 12, 0, 0, 0, lima)
	for stamp, want := range map[string]string{
		"2024-03-05 10:00:00":       "2024-03-05T15:00:00Z",
		"2024-03-05T10:00:00.25Z":   "2024-03-05T10:00:00.25Z",
		"2024-03-05 10:00:00+02:00": "2024-03-05T08:00:00Z",
		"03/05/24 10:00:00":         "2024-03-05T15:00:00Z",
		"01/09 10:00:00":            "2026-01-09T15:00:00Z",
		"12/31 10:00:00Z":           "2025-12-31T10:00:00Z",
		"02/29 10:00:00":            "2024-02-29T15:00:00Z",
		"noon:ish":                  "0001-01-01T00:00:00Z",
	} {
		if got := decodeTime(stamp, now).UTC().Format(time.RFC3339Nano); got != want {
			t.Errorf("%s: got %s, want %s", stamp, got, want)
		}
	}
}

func TestDamageIsSkippedAndReported(t *testing.T) {
	const text = "junk\nmore junk\n" +
		"005 (001.000.000) 2024-03-05 10:00:00 Job terminated.\n\t(1) Normal\n" +
		"009 (002.000.000) 2024-03-05 10:00:00 Job was aborted by the user.\n...\n\n" +
		"\x00\x00013 (003.-01.000) 2024-03-05 10:00:00 Job was released.\n...\n"
	events, bad := readAll(t, NewReader(strings.NewReader(text)))
	if len(events) != 2 || events[0].Body != (Aborted{}) || events[1].Proc != -1 || !slices.Equal(bad, []int{1, 3}) {
		t.Errorf("got %+v, with errors at %v", events, bad)
	}
}

func TestAnEndlessEventIsRefused(t *testing.T) {
	text := "008 (001.000.000) 2024-03-05 10:00:00 " + strings.Repeat("x", maxEvent)
	if _, err := NewReader(strings.NewReader(text)).Next(); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

// events draws events whose free text comes from the given generator.
func events(text *rapid.Generator[string]) *rapid.Generator[Event] {
	return rapid.Custom(func(t *rapid.T) Event {
		s := func() string { return text.Draw(t, "text") }
		n := func() int { return rapid.IntRange(0, 1<<31-1).Draw(t, "number") }
		big := func() int64 { return int64(n()) * 1000 }
		usage := func() Usage { return Usage{time.Duration(n()) * time.Second, time.Duration(n()) * time.Second} }
		table := func() []Resource {
			cell := rapid.StringMatching(`([1-9][0-9]{0,12}(\.[0-9]{2})?)?`)
			return []Resource{{s(), cell.Draw(t, "cell"), strconv.Itoa(n()), "", s()}, {"Cpus", "0.25", "", cell.Draw(t, "cell"), ""}}
		}
		bodies := []func() Body{
			func() Body { return Submit{s(), s(), s(), nil} },
			func() Body { return Execute{s(), s(), []Property{{s(), s()}}} },
			func() Body { return Evicted{Reason: s(), Usage: usage(), BytesSent: big(), Resources: table()} },
			func() Body { return Evicted{Requeued: true, BySignal: true, Code: n(), CoreFile: s()} },
			func() Body { return Terminated{Code: n(), RunUsage: usage(), TotalUsage: usage(), Resources: table()} },
			func() Body {
				return Terminated{true, n(), s(), time.Unix(int64(n()), 0).UTC(), usage(), usage(), big(), big(), big(), big(), nil}
			},
			func() Body { return ImageSize{big(), int64(n() - 1), int64(n() - 1)} },
			func() Body { return ShadowException{s(), big(), big()} },
			func() Body { return Aborted{s()} },
			func() Body { return Held{s(), n(), -n()} },
			func() Body { return PostScript{s(), n()%2 == 0, n()} },
			func() Body { return Released{s()} },
			func() Body { return Disconnected{s(), s(), s()} },
			func() Body { return Reconnected{s(), s(), s()} },
			func() Body { return ReconnectFailed{s(), s()} },
			func() Body { return Submit{Host: s(), Attributes: []Property{{"A", "1"}, {"b", `"; ]"`}}} },
			func() Body { return Information{[]Property{{s(), s()}}} },
			func() Body { return Generic{s()} },
			func() Body { return Suspended{n()} },
			func() Body { return Unsuspended{} },
			func() Body { return NodeExecute{n(), Execute{s(), s(), nil}} },
			func() Body { return NodeTerminated{n(), Terminated{Code: n(), RunBytesSent: int64(n())}} },
			func() Body { return RemoteError{s(), s(), s(), n()/2 + 1, n(), n()%2 == 0} },
			func() Body { return ClusterSubmit{s(), s(), s(), nil} },
			func() Body { return ClusterRemove{n(), n(), Completion(n()%6 - 3), s()} },
			func() Body { return FactoryPaused{s(), n(), n()} },
			func() Body { return FactoryResumed{s()} },
			func() Body { return Other{40, s() + "\n\t" + s() + "\n"} },
		}
		noon := time.Date(2000, 1, rapid.IntRange(1, 20_000).Draw(t, "day"), 12, 34, 56, 0, time.Local)
		return Event{n(), n() - 1, n(), noon, rapid.SampledFrom(bodies).Draw(t, "body")()}
	})
}

func TestWhatIsWrittenIsReadWhileTheLogGrows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(events(rapid.StringMatching(`[a-zé<>.@"]{1,30}`)), 1, 5).Draw(t, "events")
		var log bytes.Buffer
		var got []Event
		reader := NewReader(&log)
		for piece := range slices.Chunk(appendAll(want), rapid.IntRange(1, 300).Draw(t, "piece")) {
			log.Write(piece)
			more, _ := readAll(t, reader)
			got = append(got, more...)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %+v\nwant %+v", got, want)
		}
	})
}

func TestNoTextForgesOrBreaksAnEvent(t *testing.T) {
	pieces := []string{"\n", "\r", "\x00", "...", " ", "\xff", "\x01", "\uFFFF", "</c>", "}", "{", `"`, `\`, "005 (001.000.000) 2024-03-05 10:00:00 Job terminated.", strings.Repeat("é", 5000)}
	hostile := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(t *rapid.T) {
		event := events(hostile).Draw(t, "event")
		got, bad := readAll(t, NewReader(bytes.NewReader(rapid.SampledFrom(formats).Draw(t, "format").Append(nil, event))))
		if len(got) != 1 || bad != nil || got[0].Body.Type() != event.Body.Type() {
			t.Fatalf("read %+v, with errors at %v", got, bad)
		}
	})
}

func FuzzReader(f *testing.F) {
	for event := range strings.SplitAfterSeq(sample(f), "...\n") {
		f.Add(event)
	}
	for _, event := range eventsOf(f, "htcondor.log") {
		f.Add(string(formats[1].Append(nil, event)))
		f.Add(string(formats[2].Append(nil, event)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, _ := readAll(t, NewReader(strings.NewReader(text)))
		second, bad := readAll(t, NewReader(bytes.NewReader(appendAll(first))))
		if len(second) != len(first) || bad != nil {
			t.Errorf("%d events became %d, with errors at %v", len(first), len(second), bad)
		}
	})
}

// removedJobs returns 200,000 events.
func removedJobs() (all []Event) {
	for _, body := range []Body{Submit{Host: "<127.0.0.1:9618?alias=node.example.org>"}, Aborted{"via condor_rm (by user alice)"}} {
		for proc := range 100_000 {
			all = append(all, Event{Cluster: 1, Proc: proc, Time: time.Unix(1_700_000_000, 0), Body: body})
		}
	}
	return all
}

func BenchmarkAppend200k(b *testing.B) {
	all := removedJobs()
	text := appendAll(all)
	for b.Loop() {
		text = text[:0]
		for _, event := range all {
			text = event.Append(text)
		}
	}
}

func BenchmarkNext200k(b *testing.B) {
	text := appendAll(removedJobs())
	for b.Loop() {
		reader := NewReader(bytes.NewReader(text))
		for range 200_000 {
			if _, err := reader.Next(); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func TestANodesEventsReadBackInEveryForm(t *testing.T) {
	for _, body := range []Body{
		NodeExecute{2, Execute{Host: "<10.0.0.1:9618>", SlotName: "slot1@a"}},
		NodeTerminated{3, Terminated{Code: 4, RunBytesSent: 5, TotalBytesReceived: 6}},
	} {
		text := Event{Body: body}.Append(nil)
		if _, ended := body.(NodeTerminated); ended && !strings.Contains(string(text), "\t5  -  Run Bytes Sent By Node\n") {
			t.Errorf("the text is\n%s", text)
		}
		_, text, _ = bytes.Cut(text, []byte("00:00:00 "))
		fromText, _ := decodeBody(body.Type(), strings.TrimSuffix(string(text), "...\n"))
		if fromAd := (values{Format{}.ad(Event{Body: body})}).body(body.Type()); !reflect.DeepEqual(fromText, body) || !reflect.DeepEqual(fromAd, body) {
			t.Errorf("%+v reads back as %+v and %+v", body, fromText, fromAd)
		}
	}
}
