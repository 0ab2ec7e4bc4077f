package job

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSpansAreASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans Spans
		var in [32]bool
		for _, cluster := range rapid.SliceOf(rapid.IntRange(1, 30)).Draw(t, "clusters") {
			spans, in[cluster] = spans.With(cluster), true
		}
		runs := 0
		for cluster, want := range in {
			if spans.Has(cluster) != want {
				t.Fatalf("%v is wrong about %d", spans, cluster)
			} else if want && !in[cluster-1] {
				runs++
			}
		}
		if len(spans) != runs {
			t.Fatalf("%v could be %d spans", spans, runs)
		}
	})
}
