package classad

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

// typical returns a running job's ad or a machine's, as the tools print it. The two match.
func typical(t testing.TB, kind string) (text []byte, _ *Ad) {
	text, err := os.ReadFile("testdata/" + kind + ".old")
	if err != nil {
		t.Fatal(err)
	}
	return text, readOld(t, text)
}

func readOld(t testing.TB, text []byte) *Ad {
	for ad, err := range Read(bytes.NewReader(text), Old) {
		if err != nil {
			t.Fatal(err)
		}
		return ad
	}
	t.Fatal("there is no ad")
	return nil
}

// matching returns a function that asks both sides' Requirements and Rank. Between them those compare strings and numbers,
// and call stringListMember, regexp, member and max.
func matching(t testing.TB) func() {
	_, cluster := typical(t, "job")
	_, machine := typical(t, "machine")
	job, requirements, rank := cluster.Child(), NameOf("Requirements"), NameOf("Rank")
	job.SetValue("ProcId", Int(7))
	sides := map[int64]Env{9064: {My: job, Target: machine}, 10: {My: machine, Target: job}}
	return func() {
		for want, env := range sides {
			if got, _ := env.Attr(rank).AsInt(); got != want || !env.Attr(requirements).IsTrue() {
				t.Fatalf("Requirements is %v, and Rank is %d where %d is right", env.Attr(requirements), got, want)
			}
		}
	}
}

func TestATypicalMatchAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(100, matching(t)); allocations > 0 && !raceDetector {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkMatch(b *testing.B) {
	match := matching(b)
	b.ReportAllocs()
	for b.Loop() {
		match()
	}
}

func BenchmarkParse(b *testing.B) {
	run := func(name string, size int, parse func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(size))
			for b.Loop() {
				parse(b)
			}
		})
	}
	_, job := typical(b, "job")
	for _, name := range []string{"QDate", "GlobalJobId", "Requirements"} {
		text := job.Get(name).String()
		run(name, len(text), func(*testing.B) { MustParse(text) })
	}
	for _, kind := range []string{"job", "machine"} {
		old, want := typical(b, kind)
		run(kind+"/old", len(old), func(b *testing.B) {
			if got := readOld(b, old).Len(); got != want.Len() {
				b.Fatalf("%d attributes", got)
			}
		})
		text := want.String()
		run(kind+"/new", len(text), func(b *testing.B) {
			if got, err := ParseAd(text); err != nil || got.Len() != want.Len() {
				b.Fatalf("%d attributes: %v", got.Len(), err)
			}
		})
	}
}

func BenchmarkPrint(b *testing.B) {
	for _, kind := range []string{"job", "machine"} {
		want, ad := typical(b, kind)
		b.Run(kind+"/old", func(b *testing.B) {
			var text bytes.Buffer
			w := NewWriter(&text, Old)
			b.ReportAllocs()
			for b.Loop() {
				if text.Reset(); w.Write(ad) != nil || !bytes.Equal(text.Bytes(), want) {
					b.Fatalf("it prints as %s", &text)
				}
			}
		})
		b.Run(kind+"/new", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if text := ad.String(); strings.Count(text, ";") != ad.Len()-1 {
					b.Fatalf("it prints as %s", text)
				}
			}
		})
	}
}
