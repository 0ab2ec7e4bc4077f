package main

import (
	"encoding/xml"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/bench/internal/results"
)

const header = "seconds,completed,schedd_rss_bytes,goroutines,descriptors,wal_bytes\n"

type picture struct {
	Panels []struct {
		Texts []string `xml:"text"`
		Bars  []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
		Line struct {
			Points string `xml:"points,attr"`
		} `xml:"polyline"`
	} `xml:"g"`
}

func draw(t *testing.T, args string) (p picture, _ error) {
	t.Chdir(t.TempDir())
	short, rate := results.Figure{Name: "short", What: "Short <jobs>", Unit: "ms"}, results.Figure{Name: "rate", Unit: "/s", Goal: 5000, AtLeast: true}
	first, second := &results.Report{}, &results.Report{}
	first.Add(short, "A", 10)
	first.Add(rate, "A", 2500)
	second.Add(short, "A", 99)
	second.Add(short, "B", 40)
	for _, err := range []error{
		first.Save("1.json"), second.Save("2.json"), new(results.Report).Save("empty.json"),
		os.WriteFile("soak.csv", []byte(header+"0,0,0,7,9,0\n1200,5,300000000,7,9,0\n"), 0o644),
		os.WriteFile("bad.csv", []byte(header+"0,0,0,7,9,0\n5,5,NaN,7,9,0\n"), 0o644),
		os.WriteFile("narrow.csv", []byte("seconds\n0\n5\n"), 0o644),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	svg := &strings.Builder{}
	if err := run(strings.Fields(args), svg); err != nil {
		return p, err
	}
	return p, xml.Unmarshal([]byte(svg.String()), &p)
}

func TestBarsAreInProportion(t *testing.T) {
	p, err := draw(t, "--bars B:Other,A --figures short,rate:Speed 1.json 2.json")
	if err != nil || len(p.Panels) != 2 {
		t.Fatalf("got %v and %v", p, err)
	}
	short, rate := p.Panels[0], p.Panels[1]
	if want := []string{"Short <jobs>", "ms", "Other", "40.0", "A", "10.0"}; !slices.Equal(short.Texts, want) || rate.Texts[0] != "Speed" {
		t.Errorf("the texts are %q and %q, want %q and the title Speed", short.Texts, rate.Texts, want)
	}
	if full := short.Bars[0].Width; short.Bars[1].Width != full/4 || rate.Bars[0].Width != full/2 {
		t.Errorf("the bars are %v and %v, want a whole one, a quarter, and half of the way to the goal", short.Bars, rate.Bars)
	}
}

func TestLinesStartFromZero(t *testing.T) {
	p, err := draw(t, "soak.csv")
	if err != nil || len(p.Panels) != len(gauges) {
		t.Fatalf("got %v and %v", p, err)
	}
	if memory := p.Panels[0]; memory.Line.Points != "48.0,110.0 400.0,27.5" || !slices.Contains(memory.Texts, "400") || !slices.Contains(memory.Texts, "20 minutes") {
		t.Errorf("300 MB after 20 minutes, on a scale up to 400, is drawn as %v", memory)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"": "name the reports", "--bars C 1.json": `no bar "C"`, "--figures long 1.json": `no figure "long"`, "empty.json": "nothing to draw",
		"1.json soak.csv": "not a benchmark's report", "bad.csv": `line 3 has "NaN"`, "narrow.csv": "no column schedd_rss_bytes",
	} {
		if _, err := draw(t, args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", args, err, want)
		}
	}
}
