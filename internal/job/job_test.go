package job

import (
	"cmp"
	"maps"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
)

func TestParseID(t *testing.T) {
	for text, want := range map[string]ID{"12.3": {12, 3}, "12": {12, AllProcs}, "007.01": {7, 1}} {
		if got, err := ParseID(text); got != want || err != nil {
			t.Errorf("ParseID(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "12.", ".3", "-1", "+1", "1.-1", "1.2.3", "1 ", "alice", "2147483648", "1.2147483648"} {
		if got, err := ParseID(text); err == nil {
			t.Errorf("ParseID(%q) = %v", text, got)
		}
	}
}

func TestIDsSurviveAsTextAndSortAsKeys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.IntRange(0, 1<<31-1)
		a, b := ID{number.Draw(t, "a"), number.Draw(t, "a proc")}, ID{number.Draw(t, "b"), number.Draw(t, "b proc")}
		whole := ID{a.Cluster, AllProcs}
		for _, id := range []ID{a, whole} {
			if parsed, err := ParseID(id.String()); parsed != id || err != nil || FromKey(id.Key()) != id {
				t.Fatalf("%v came back as %v (%v) and %v", id, parsed, err, FromKey(id.Key()))
			}
		}
		if a.Compare(b) != cmp.Compare(a.Key(), b.Key()) {
			t.Fatalf("%v and %v compare wrongly", a, b)
		}
	})
}

func TestLease(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"60": time.Minute, "1": 2 * time.Second, "0": 40 * time.Minute, `"soon"`: 40 * time.Minute, "9223372036854775807": 365 * 24 * time.Hour,
	} {
		if got := Lease(Packed("JobLeaseDuration = " + text + "\n")); got != want {
			t.Errorf("a lease of %s is %v, want %v", text, got, want)
		}
	}
}

func TestCheckNamesTheFault(t *testing.T) {
	for packed, want := range map[Packed]string{
		"A = 1":                 "middle of a line",
		"A = 1\n\n":             "not an attribute name",
		"A=1\n":                 "not an attribute name",
		"1A = 1\n":              "not an attribute name",
		"A = (1\n":              "attribute A",
		"A = \"x\" \"\n":        "attribute A",
		"A = 1\nB = 2\na = 3\n": "set twice",
		Packed("A = \"" + strings.Repeat("x", MaxAdBytes) + "\"\n"): "limit of 16 MiB",
	} {
		if err := packed.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %q", packed, err, want)
		}
	}
}

// Some names begin others, and some differ only in case.
var names = rapid.SampledFrom([]string{"A", "a", "Ab", "AB", "Abc", "B", "_b.1"})

var expressions = rapid.OneOf(
	rapid.Map(rapid.Int64(), func(n int64) *classad.Expr { return classad.Literal(classad.Int(n)) }),
	rapid.Map(rapid.StringOf(rapid.SampledFrom([]rune("A =\"\\\n\r\tñ"))), func(s string) *classad.Expr { return classad.Literal(classad.String(s)) }),
	rapid.Map(rapid.SampledFrom([]string{"A +\n1.5", "[ A = 1;\nB = {2, 3} ]", "TARGET.B =?= undefined", "'odd\\nname'"}), classad.MustParse),
)

// A packed ad, through any changes, holds what a map would.
func TestPackedAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var packed Packed
		want := map[string]string{}
		for range rapid.IntRange(1, 4).Draw(t, "rounds") {
			var changes Changes
			for _, name := range rapid.SliceOfDistinct(names, strings.ToLower).Draw(t, "names") {
				if rapid.Bool().Draw(t, "delete") {
					changes.Delete(name)
					delete(want, strings.ToLower(name))
				} else {
					expr := expressions.Draw(t, "value")
					changes.Expr(name, expr)
					want[strings.ToLower(name)] = expr.String()
				}
			}
			packed = packed.With(&changes)
		}
		dropped := strings.ToLower(names.Draw(t, "filtered out"))
		packed = packed.Filter(func(name string) bool { return strings.ToLower(name) != dropped })
		delete(want, dropped)

		ad, err := packed.Unpack(nil)
		if err = cmp.Or(err, packed.Check()); err != nil {
			t.Fatalf("%q: %v", packed, err)
		}
		got := map[string]string{}
		for name, expr := range ad.All() {
			got[strings.ToLower(name)] = expr.String()
		}
		asked := names.Draw(t, "asked")
		if text, _ := packed.Text(asked); !maps.Equal(got, want) || text != want[strings.ToLower(asked)] {
			t.Fatalf("%q holds %q, with %s = %s; want %q", packed, got, asked, text, want)
		}
	})
}

// What Check lets in can be read in every way, and packed again.
func FuzzPacked(f *testing.F) {
	for _, seed := range []string{"", "A = 1\nb = \"x\"\n", "Requirements = TARGET.Memory > 5 && a.b\n", "A = \"\\n\"\n", "A = [b = {1}]\r\n", "A\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		packed := Packed(text)
		packed.Lookup(classad.NameOf("a"))
		if packed.Check() != nil {
			return
		}
		ad, err := packed.Unpack(nil)
		if err != nil {
			t.Fatal(err)
		}
		for name, text := range packed.All() {
			if got, _ := packed.Text(name); got != text || packed.Lookup(classad.NameOf(name)).String() != ad.Get(name).String() {
				t.Fatalf("%s is %q, %q or %v", name, text, got, ad.Get(name))
			}
		}
		again := Pack(ad.All())
		twice, err := again.Unpack(nil)
		if err = cmp.Or(err, again.Check()); err != nil || Pack(twice.All()) != again {
			t.Fatalf("%q does not survive packing: %v", again, err)
		}
	})
}
