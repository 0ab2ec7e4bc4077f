package report

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

func printerFor(out *bufio.Writer, args ...string) (Printer, error) {
	var output Output
	if err := (cli.Syntax{Flags: output.Flags()}).Parse(&cli.Call{Args: args}); err != nil {
		return nil, err
	}
	return output.Printer(out), nil
}

// printed returns what the flags print for one ad.
func printed(args ...string) (string, error) {
	ad, err := classad.ParseAd(`[S = "a\"b"; I = -42; R = 1234.56789; B = true; E = I + 1; U = undefined; City = "Huánuco"]`)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	out := bufio.NewWriter(&text)
	printer, err := printerFor(out, args...)
	if err != nil {
		return "", err
	}
	printer.Add(ad)
	err = printer.Close()
	out.Flush()
	return text.String(), err
}

func TestFormat(t *testing.T) {
	for _, c := range []struct{ format, operand, want string }{
		{"[%d]", "R", "[1234]"},
		{"[%d]", "B", "[1]"},
		{"[%d]", "S", ""},
		{"[%5d]", "Absent", "     "},
		{"%05d", "I", "-0042"},
		{"%+lld", "I * -100000000000", "+4200000000000"},
		{"%x", "I", "ffffffd6"},
		{"%lx", "I", "ffffffffffffffd6"},
		{"%u", "I", "4294967254"},
		{"%#o", "8", "010"},
		{"%c", "65", "A"},
		{"%f", "I", "-42.000000"},
		{"%g", "R", "1234.57"},
		{"%g", "100000", "100000"},
		{"%G", "1000000", "1E+06"},
		{"%.2e", "R", "1.23e+03"},
		{"%5f", `real("inf")`, "  inf"},
		{"%s", "S", `a"b`},
		{"%s", "E", "I + 1"},
		{"%s", "U", "undefined"},
		{"%s", "I + 1", "-41"},
		{"%s", "Absent", ""},
		{"%-10s|", "City", "Huánuco  |"},
		{"%.3s|", "City", "Hu|"},
		{"%v", "E", "-41"},
		{"%v", "Absent", "undefined"},
		{"%8V", "S", `  "a\"b"`},
		{"%r", "E", "I + 1"},
		{"%T", "93784", "  1+02:03:04"},
		{"%%%d%%", "I", "%-42%"},
		{`a\tb\x41\101\0\\\q\'\`, "", "a\tbAA\x00\\\\q'\\"},
	} {
		if got, err := printed("-format", c.format, c.operand); got != c.want || err != nil {
			t.Errorf("-format %s %s: got %q, %v; want %q", c.format, c.operand, got, err, c.want)
		}
	}
}

func TestAutoformat(t *testing.T) {
	for letters, want := range map[string]string{
		"":     "a\"b -41\n",
		"V":    "\"a\\\"b\" -41\n",
		"r":    "\"a\\\"b\" I + 1\n",
		",t":   "a\"b,\t-41\n",
		"l,":   "S = a\"b, E = -41\n",
		"n":    "a\"b\n -41\n",
		"lrng": "\nS = \"a\\\"b\"\nE = I + 1\n",
		"lh":   "S   E  \na\"b -41\n",
	} {
		if got, err := printed("-af:"+letters, "S", "E"); got != want || err != nil {
			t.Errorf("-af:%s: got %q, %v; want %q", letters, got, err, want)
		}
	}
}

func TestBadFormatsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"-format %d%d I":                   "takes one value",
		"-format 100% I":                   "unknown conversion",
		"-format %99999999999999999999d I": "limit of 65536",
		"-format %d 1+":                    `"1+" is not an attribute`,
		"-af:jzh I":                        "'z' is not one of",
		"-long:yaml":                       `"yaml" is not one of`,
		"-wide:huge":                       "not a width",
	} {
		if _, err := printed(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

func TestOnlyWhatIsPrintedIsAskedFor(t *testing.T) {
	for args, want := range map[string][]string{
		"-af:j Owner Memory/Cpus": {"ClusterId", "ProcId", "Owner", "Memory", "Cpus"},
		"-format text Owner":      {},
		"-json -attributes A,B":   {"A", "B"},
		"-long":                   nil,
		"-af eval(Name)":          nil,
	} {
		printer, err := printerFor(nil, strings.Fields(args)...)
		if err != nil {
			t.Fatal(err)
		}
		if got := printer.Needs(); !slices.Equal(got, want) || (got == nil) != (want == nil) {
			t.Errorf("%s: got %#v, want %#v", args, got, want)
		}
	}
}

func TestFormatsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := printf{
			before: rapid.String().Draw(t, "before"), after: rapid.String().Draw(t, "after"),
			flags: rapid.StringMatching(`[-+ #0]{0,3}`).Draw(t, "flags"), verb: rapid.SampledFrom([]byte("dxfgsvV")).Draw(t, "verb"),
			width: rapid.IntRange(0, 99).Draw(t, "width"), precision: rapid.IntRange(-1, 99).Draw(t, "precision"),
		}
		quote := strings.NewReplacer("%", "%%", `\`, `\\`, "\n", `\n`).Replace
		text := quote(want.before) + want.goFormat(want.verb) + quote(want.after)
		if got, err := parsePrintf(text); got != want || err != nil {
			t.Fatalf("%q: got %+v, %v", text, got, err)
		}
	})
}

func FuzzFormat(f *testing.F) {
	for _, seed := range []string{`%-8.3s\n`, "%%%#llx", `\x4\777%+08.2e`, "%Y", "%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, format string) {
		got, err := printed("-format", format, "R")
		if p, _ := parsePrintf(format); err == nil && (!strings.HasPrefix(got, p.before) || !strings.HasSuffix(got, p.after)) {
			t.Errorf("%q printed %q, without its own text", format, got)
		}
	})
}

func BenchmarkAutoformat100k(b *testing.B) {
	cluster := classad.NewAd()
	cluster.SetValue("ClusterId", classad.Int(1))
	cluster.SetValue("Cmd", classad.String("/bin/true"))
	ads := make([]*classad.Ad, 100_000)
	for proc := range ads {
		ads[proc] = cluster.Child()
		ads[proc].SetValue("ProcId", classad.Int(int64(proc)))
		ads[proc].SetValue("JobStatus", classad.Int(1))
	}
	for b.Loop() {
		printer, err := printerFor(bufio.NewWriter(io.Discard), "-af", "ClusterId", "ProcId", "JobStatus", "Cmd")
		if err != nil {
			b.Fatal(err)
		}
		for _, ad := range ads {
			printer.Add(ad)
		}
	}
}
