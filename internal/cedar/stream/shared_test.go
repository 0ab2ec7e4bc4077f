package stream

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestAnAdWriterWritesWhatPutAdDoes(t *testing.T) {
	ads := rapid.SampledFrom([]job.Packed{"", "A = 1\n", "A = \"x\\\\y\"\nB = 'a' + 1\n", "C = \"\\000\"\n"})
	rapid.Check(t, func(t *rapid.T) {
		_, from, to := pair(rapid.Bool().Draw(t, "sealed"))
		writer := AdWriter{Stream: from}
		for range 5 {
			shared, own := ads.Draw(t, "shared"), ads.Draw(t, "own")
			writer.Put(shared, own)
			from.PutAd(shared, own)
			_, _ = from.End(), from.Flush()
			if got, want := to.Ad(), to.Ad(); got != want || to.Done() != nil {
				t.Fatalf("got %q, want %q (%v)", got, want, to.Err())
			}
		}
	})
}
