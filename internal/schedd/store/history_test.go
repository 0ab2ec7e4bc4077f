package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/job"
)

func TestHistoryFindsAnOwnersJobs(t *testing.T) {
	f := open(t)
	for i, owner := range []string{"ann", "anna", "bob", "ann", "many"} {
		jobs := 2
		if owner == "many" {
			jobs = mostByOwner + 1
		}
		batch := f.submit(i+1, jobs)
		batch.Clusters[0].Submit = fmt.Sprint(owner, " key", i)
		f.must(f.Commit(now, &Batch{Clusters: batch.Clusters, Archived: batch.Staged}))
	}
	for _, c := range []struct {
		search Search
		want   []string
	}{
		{Search{Owners: []string{"ann"}}, []string{"4.1", "4.0", "1.1", "1.0"}},
		{Search{Owners: []string{"bob"}, IDs: []job.ID{{Cluster: 1}, {Cluster: 3}}, Forwards: true}, []string{"1.0", "3.0", "3.1"}},
		{Search{Owners: []string{"an"}}, nil},
	} {
		var got []string
		for j, err := range f.History(t.Context(), c.search) {
			f.must(err)
			got = append(got, j.ID().String())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.search, got, c.want)
		}
	}
	found := 0
	for j, err := range f.History(t.Context(), Search{Owners: []string{"many"}}) {
		if f.must(err); j.Cluster.ID == 5 {
			found++
		}
	}
	if found != mostByOwner+1 {
		t.Errorf("an owner with %d jobs got %d", mostByOwner+1, found)
	}
}
