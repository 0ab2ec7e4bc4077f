package eventlog

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
)

var formats = []Format{{}, {ads: classad.XML}, {ads: classad.JSON, utc: true}}

func rawsOf(t testing.TB, name string) (raws []Raw) {
	text, err := os.ReadFile("testdata/" + name)
	for events := NewReader(bytes.NewReader(text)); err == nil; {
		var raw Raw
		if raw, err = events.Next(); err == nil {
			raw.stamp, raw.text = slices.Clone(raw.stamp), slices.Clone(raw.text)
			raws = append(raws, raw)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return raws
}

func eventsOf(t testing.TB, name string) (events []Event) {
	for _, raw := range rawsOf(t, name) {
		events = append(events, raw.Event())
	}
	return events
}

// The XML and the JSON are what HTCondor's condor_wait -echo made of the text.
func TestAdsHaveHTCondorsAttributes(t *testing.T) {
	events := eventsOf(t, "htcondor.log")
	for _, name := range []string{"htcondor.xml", "htcondor.json"} {
		theirs := rawsOf(t, name)
		if len(theirs) != len(events) {
			t.Fatalf("%s has %d events, and the text %d", name, len(theirs), len(events))
		}
		for i, event := range events {
			if _, other := event.Body.(Other); other || strings.Contains(theirs[i].ad.String(), `"HoldCode 3"`) { // it misreads its own text
				continue
			}
			ours := Format{}.ad(event)
			// Its daemons write these, but it does not find them in text.
			ours.Delete("ToE")
			ours.Delete("CriticalError")
			if got, want := propertiesOf(ours), propertiesOf(theirs[i].ad); !slices.Equal(got, want) {
				t.Errorf("%s, event %d:\ngot  %v\nwant %v", name, i, got, want)
			}
		}
	}
}

func TestEveryBodyComesBackFromItsAd(t *testing.T) {
	all := eventsOf(t, "htcondor.log")
	for i := range all {
		if evicted, ok := all[i].Body.(Evicted); ok {
			evicted.Resources = nil
			all[i].Body = evicted
		}
	}
	all = append(all, Event{Time: all[0].Time, Body: Submit{Host: `C:\new "x" <é> &amp;`, Attributes: []Property{{"A", "1.5"}}}})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.SampledFrom(all), 1, 4).Draw(t, "events")
		var text []byte
		for _, event := range want {
			text = rapid.SampledFrom(formats).Draw(t, "format").Append(text, event)
		}
		if rapid.Bool().Draw(t, "CRLF") {
			text = append([]byte("\uFEFF"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
		}
		var log bytes.Buffer
		var got []Event
		reader := NewReader(&log)
		for piece := range slices.Chunk(text, rapid.IntRange(1, 500).Draw(t, "piece")) {
			log.Write(piece)
			more, _ := readAll(t, reader)
			got = append(got, more...)
		}
		if !slices.EqualFunc(got, want, func(a, b Event) bool {
			other, isOther := b.Body.(Other)
			return a.Time.Equal(b.Time) && a.Cluster == b.Cluster && a.Proc == b.Proc &&
				(reflect.DeepEqual(a.Body, b.Body) || isOther && a.Body.Type() == other.Number)
		}) {
			t.Fatalf("got  %+v\nwant %+v", got, want)
		}
	})
}

func TestDamagedAdsAreSkippedAndReported(t *testing.T) {
	const text = "<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n" +
		"<c>\n    <a n=\"Clus\n" +
		"<c><a n=\"EventTypeNumber\"><i>9</i></a><a n=\"Cluster\"><i>7</i></a></c>\n" +
		"{\n  \"no\": \"event\"\n}\n" +
		"{\n  broken\n}\n" +
		"{\"EventTypeNumber\": 11, \"Cluster\": 8, \"Proc\": 0}\n"
	events, bad := readAll(t, NewReader(strings.NewReader(text)))
	want := []Event{{Cluster: 7, Proc: -1, Subproc: -1, Body: Aborted{}}, {Cluster: 8, Subproc: -1, Body: Unsuspended{}}}
	if !slices.Equal(events, want) || !slices.Equal(bad, []int{4, 7, 10}) {
		t.Errorf("got %+v, with errors at %v", events, bad)
	}
}

func TestFormatOptions(t *testing.T) {
	event := Event{Time: time.Date(2024, 3, 5, 10, 0, 0, 50e6, time.FixedZone("", -5*3600)), Body: Generic{"x"}}
	for options, want := range map[string]string{
		"":                           ") 2024-03-05 10:00:00 x",
		"legacy":                     ") 03/05 10:00:00 x",
		"UTC,Sub_Second":             ") 2024-03-05 15:00:00.050Z x",
		"UTC SUB_SECOND LEGACY":      ") 03/05 10:00:00 x",
		"LEGACY, ISO_DATE, UTC !utc": ") 2024-03-05 10:00:00 x",
		"XML !XML !ISO_DATE":         ") 03/05 10:00:00 x",
		"XML LEGACY !JSON":           `<a n="EventTime"><s>2024-03-05T10:00:00.050</s></a>`,
		"XML JSON UTC":               `"EventTime": "2024-03-05T15:00:00.050Z"`,
	} {
		format, err := ParseFormat(options)
		if got := string(format.Append(nil, event)); err != nil || !strings.Contains(got, want) {
			t.Errorf("%q: got %q, %v", options, got, err)
		}
	}
	if _, err := ParseFormat("JSON YAML"); err == nil || !strings.Contains(err.Error(), `"YAML"`) {
		t.Errorf("got %v", err)
	}
}

func TestInformationRepeatsItsTrigger(t *testing.T) {
	trigger := Event{Cluster: 1, Time: time.Date(2024, 3, 5, 10, 0, 0, 0, time.UTC), Body: Released{"r"}}
	const want = `028 (001.000.000) 2024-03-05 10:00:00 Job ad information event triggered.
Cluster = 1
depth = 40
EventTime = "2024-03-05T10:00:00"
EventTypeNumber = 28
MyType = "JobReleaseEvent"
Proc = 0
Reason = "r"
Subproc = 0
TriggerEventTypeName = "ULOG_JOB_RELEASED"
TriggerEventTypeNumber = 13
...
`
	if got := string(Format{}.Inform(trigger, []Property{{"depth", "40"}}).Append(nil)); got != want {
		t.Errorf("got\n%s", got)
	}
}

func BenchmarkAds(b *testing.B) {
	all := removedJobs()[:1000]
	for name, format := range map[string]Format{"XML": formats[1], "JSON": formats[2]} {
		b.Run(name+" write and read 1000", func(b *testing.B) {
			for b.Loop() {
				var text []byte
				for _, event := range all {
					text = format.Append(text, event)
				}
				readAll(b, NewReader(bytes.NewReader(text)))
			}
		})
	}
}
