package store

import (
	"slices"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/schedd/logwriter"
)

func TestASubmitsEntriesComeBackWhereItsLastOneIs(t *testing.T) {
	f := open(t)
	batch := f.submit(1, 1)
	for i, e := range []struct {
		cluster int
		events  string
	}{{1, "staged"}, {0, "meanwhile"}, {1, ""}, {0, "later"}} {
		batch.Outbox = append(batch.Outbox, logwriter.Entry{ID: int64(i + 1), Log: logwriter.Log{Path: "log"}, Cluster: e.cluster, Events: []byte(e.events)})
	}
	f.must(f.Commit(now, batch))
	want := []string{"meanwhile to log after 0:0", "staged to log after 0:0", " to log after 0:0", "later to log after 0:0"}
	if got := f.outbox(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
