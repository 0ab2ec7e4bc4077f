package stream

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestAnAdWriterWritesTheAdsThatPutAdDoes(t *testing.T) {
	ads := rapid.SampledFrom([]job.Packed{"", "A = 1\n", "A = \"x\\\\y\"\nB = 'a' + 1\n", "C = \"\\000\"\n", "Long = 2\nb = 3\nA_ = 4\nAb = 5\n"})
	rapid.Check(t, func(t *rapid.T) {
		_, from, to := pair(rapid.Bool().Draw(t, "sealed"))
		writer := AdWriter{Stream: from}
		for range 5 {
			shared, own := ads.Draw(t, "shared"), ads.Draw(t, "own")
			writer.Put(shared, own)
			from.PutAd(shared, own)
			_, _ = from.End(), from.Flush()
			got, want := sorted(nil, to.Ad()), sorted(nil, to.Ad())
			same := func(a, b attribute) bool { return strings.EqualFold(a.name, b.name) && a.text == b.text }
			if !slices.EqualFunc(got, want, same) || to.Done() != nil {
				t.Fatalf("got %q, want %q (%v)", got, want, to.Err())
			}
		}
	})
}
