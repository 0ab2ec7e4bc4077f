package classad

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// recorded holds the same ads as HTCondor 25.7.2 prints them in each format.
var recorded = map[Format]string{Old: "ads.old", New: "ads.new", JSON: "ads.json", JSONLines: "ads.jsonl", XML: "ads.xml"}

// convert writes the ads that it reads, and returns the errors apart.
func convert(t rapid.TB, text string, from, to Format) (ads string, errs []string) {
	var out strings.Builder
	w := NewWriter(&out, to)
	for ad, err := range Read(strings.NewReader(text), from) {
		if err != nil {
			errs = append(errs, err.Error())
		} else if err := w.Write(ad); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String(), errs
}

func TestEachFormatConvertsToEachOther(t *testing.T) {
	for from, source := range recorded {
		clean := readFile(t, source)
		for _, text := range []string{clean, "\ufeff\r\n" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean)} {
			for to, want := range recorded {
				for _, from := range []Format{from, Auto} {
					if got, errs := convert(t, text, from, to); got != readFile(t, want) || errs != nil {
						t.Fatalf("%s to %s: %v\n%s", source, want, errs, got)
					}
				}
			}
		}
	}
}

func TestNoAds(t *testing.T) {
	for format, name := range recorded {
		written, _ := convert(t, "", Old, format)
		if read, errs := convert(t, written, Auto, Old); read != "" || errs != nil || (written != "") != (format == XML) {
			t.Errorf("%s: wrote %q, read %q and %v", name, written, read, errs)
		}
	}
}

func TestReadingOddAndBadFiles(t *testing.T) {
	large := strings.Repeat("x", maxBytes)
	for _, c := range []struct{ text, ads, errs string }{
		{"# note\n a=1\n*** Offset = 0\nb.c = 2", `{"a": 1} {"b.c": 2}`, ""},
		{"// [\n[ a = \"]\" /* ] */ ] # [\n[ b = 2 ]", `{"a": "]"} {"b": 2}`, ""},
		{`{"a": "\ud83d\ude00/Expr(1)/", "b": 1e2, "c": "` + "\xff" + `"}`, `{"a": "😀/Expr(1)/","b": 100.0,"c": "` + "\xff" + `"}`, ""},
		{"[]", "", ""},
		{"a = 1 +\nb\n\nc = 3\n", `{"c": 3}`,
			"column 8: expected a value, but the text ends here|line 2, column 2: expected = after the attribute name, but the text ends here"},
		{"{\n [a = ],\n[b = 1]", `{"b": 1}`,
			"line 2, column 7: expected a value, but found ]|line 3, column 8: the list of ads is never closed; the file may have been cut short"},
		{"[a = 1] b", `{"a": 1}`, `column 9: expected [ to open an ad, but found "b"`},
		{"[{\n\"a\": 01}]", "", "line 2, column 7: malformed JSON: invalid character '1' after object key:value pair"},
		{`{"a": "\/Expr(1 +)\/"}`, "", "column 7: in this expression: expected a value, but the text ends here"},
		{"<c>\n<a n=\"x\"><i>one</i></a></c>", "", `line 2, column 20: <i> with "one" is not a value`},
		{"<classads><c>", "", "column 14: malformed XML: unexpected EOF"},
		{`a = "` + large, "", tooLarge},
		{`[a = "` + large, "", tooLarge},
		{`<c><a n="a"><s>` + large, "", tooLarge},
		{`<c><a n="a">` + strings.Repeat("<l>", 5000), "", tooDeep},
		{`{"a":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + "}", "", tooDeep},
	} {
		ads, errs := convert(t, c.text, Auto, JSONLines)
		ads, joined := strings.ReplaceAll(strings.TrimSpace(ads), "\n", " "), strings.Join(errs, "|")
		if ads != c.ads || !strings.HasSuffix(joined, c.errs) || (errs == nil) != (c.errs == "") {
			t.Errorf("%.60q: got %s and %s", c.text, ads, joined)
		}
	}
}

func TestAFailedReadIsReported(t *testing.T) {
	for format, name := range recorded {
		for _, format := range []Format{format, Auto} {
			var last error
			broken := io.MultiReader(strings.NewReader(readFile(t, name)[:200]), iotest.ErrReader(io.ErrClosedPipe))
			for _, err := range Read(broken, format) {
				last = err
			}
			if !errors.Is(last, io.ErrClosedPipe) {
				t.Errorf("%s: got %v", name, last)
			}
		}
	}
}

func TestAdsSurviveWriting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ad := NewAd()
		ad.SetValue("a<b> 'c\"", List(String(anyBytes(t)), Int(rapid.Int64().Draw(t, "integer"))))
		ad.Set("Expr", MustParse(anyText(t, 2)))
		text, _ := convert(t, ad.String(), New, New) // HTCondor prints "- 1" as it prints -1
		want, _ := convert(t, text, New, New)
		for _, format := range []Format{New, JSON, JSONLines, XML} {
			written, _ := convert(t, text, New, format)
			if got, errs := convert(t, written, Auto, New); got != want || got == "" {
				t.Fatalf("%s reads back as %s, %v", written, got, errs)
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, name := range recorded {
		f.Add(readFile(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for ad, err := range Read(strings.NewReader(text), Auto) {
			if err == nil {
				checkRoundTrip(t, Literal(Record(ad)))
			}
		}
	})
}

func BenchmarkFiles(b *testing.B) {
	job, _ := match(b)
	for format, name := range recorded {
		text, _ := convert(b, strings.Repeat(job.String(), 100), New, format)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				convert(b, text, format, format)
			}
		})
	}
}
